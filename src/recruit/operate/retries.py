"""The states of a run that Step Functions is retrying. Only their executions' histories know of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from botocore.exceptions import ClientError

from recruit.operate.deployment import Deployment
from recruiter.api import Caught, Event, details_of, in_parallel, out_of_reach
from recruiter.contract import Failure

LANES_READ = 5  # What fails a step in one lane usually fails it in all.
EVENTS_READ = 1000  # It is more than one state's retries can add.
_FAILED = ("TaskFailed", "TaskStartFailed", "TaskSubmitFailed", "LambdaFunctionFailed", "LambdaFunctionStartFailed")


@dataclass(frozen=True)
class Retry:
    state: str
    failures: int
    error: Failure
    """The latest."""


def retries_of(deployment: Deployment, execution_arn: str) -> list[Retry]:
    """One for each state. There are none for a caller who may not read the histories."""

    def look(arn: str) -> Retry | None:
        page = deployment.states.get_execution_history(
            executionArn=arn, reverseOrder=True, maxResults=EVENTS_READ, includeExecutionData=False
        )
        return being_retried(page["events"])

    try:
        found = list(in_parallel(look, [execution_arn, *_lanes(deployment, execution_arn)]))
    except ClientError as error:
        if out_of_reach(error):
            return []
        raise
    return list({retry.state: retry for retry in found if retry}.values())


def being_retried(newest_first: Iterable[Event]) -> Retry | None:
    failures: list[Event] = []
    for event in newest_first:
        if event["type"] in _FAILED:
            failures.append(details_of(event))
        elif event["type"].endswith("StateExited"):
            break
        elif event["type"].endswith("StateEntered"):
            if not failures:
                break
            latest = Caught(Error=failures[0].get("error", ""), Cause=failures[0].get("cause"))
            return Retry(event["stateEnteredEventDetails"]["name"], len(failures), latest.as_failure())
    return None


def _lanes(deployment: Deployment, execution_arn: str) -> Iterator[str]:
    states = deployment.states
    for page in states.get_paginator("list_map_runs").paginate(executionArn=execution_arn):
        for arn in (each["mapRunArn"] for each in page["mapRuns"] if not each.get("stopDate")):
            running = states.list_executions(mapRunArn=arn, statusFilter="RUNNING", maxResults=LANES_READ)
            yield from (child["executionArn"] for child in running["executions"])
