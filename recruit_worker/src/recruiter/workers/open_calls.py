"""The calls that an ended execution left open, read from its history. Stopping a machine does not stop a function."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from recruiter.workers.task_errors import Caught

Event = Mapping[str, Any]
LAST_EVENTS = ("ExecutionSucceeded", "ExecutionFailed", "ExecutionAborted", "ExecutionTimedOut")


class OpenCall(NamedTuple):
    kind: Literal["function", "execution", "job"]
    """A job is another service's, such as a container, which Step Functions stops without waiting for its end."""
    target: str | None
    """None if the history does not say which."""
    began_at: datetime


def open_calls(history: Iterable[Event]) -> list[OpenCall]:
    """A task's events each name the one before, which tells the tasks of parallel branches apart."""
    calls: dict[int, OpenCall] = {}  # by the id of each one's latest event
    map_runs: list[OpenCall] = []
    for event in history:
        kind, at = event["type"], event["timestamp"]
        details = details_of(event)
        if kind == "MapRunStarted":  # Its children's histories are out of reach, and may hold anything.
            map_runs.append(OpenCall("execution", None, at))
        elif kind == "MapRunSucceeded":
            del map_runs[-1:]
        elif call := scheduled(kind, details, at):
            calls[event["id"]] = call
        elif (before := event.get("previousEventId")) in calls and _leaves_open(kind, details):
            call = calls.pop(before)
            if kind == "TaskSubmitted" and call.kind == "execution":
                call = call._replace(target=_field(details, "output", "ExecutionArn"))
            calls[event["id"]] = call._replace(began_at=at) if kind.endswith("Started") else call
        elif before in calls and kind.endswith(("Succeeded", "Failed")) and kind.startswith(("Task", "Lambda")):
            del calls[before]
    return [*calls.values(), *map_runs]


def details_of(event: Event) -> Event:
    kind = event["type"]
    details: Event = event.get(f"{kind[0].lower()}{kind[1:]}EventDetails", {})
    return details


def scheduled(kind: str, details: Event, at: datetime) -> OpenCall | None:
    if kind == "LambdaFunctionScheduled":
        return OpenCall("function", details["resource"], at)
    if kind != "TaskScheduled":
        return None
    if details["resourceType"].endswith("lambda") and details["resource"].startswith("invoke"):
        return OpenCall("function", _field(details, "parameters", "FunctionName"), at)
    if details["resource"].startswith(("startExecution.sync", "startSyncExecution")):
        return OpenCall("execution", None, at)
    return OpenCall("job", None, at) if details["resource"].endswith(".sync") else None


def _leaves_open(kind: str, details: Event) -> bool:
    if kind in ("TaskFailed", "LambdaFunctionFailed"):
        return Caught(Error=details.get("error") or "", Cause=details.get("cause")).function_may_be_running
    return kind in ("TaskStarted", "LambdaFunctionStarted", "TaskSubmitted")


def _field(details: Event, document: str, name: str) -> str | None:
    value: str | None = json.loads(details.get(document) or "{}").get(name)
    return value
