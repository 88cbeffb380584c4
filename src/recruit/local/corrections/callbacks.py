"""Task tokens: heartbeats, and the death of a token."""

import contextvars
import threading
import time
from datetime import datetime
from typing import Any

from ministack.core.responses import error_response_json
from ministack.services import stepfunctions as sfn

from recruit.local.corrections.executions import current, until_stopped
from recruit.local.corrections.registry import Json, Stock, corrects


@corrects("dead_tokens", sfn, "_send_task_success", "_send_task_failure", "_send_task_heartbeat")
def refuse_dead_token(stock: Stock, request: Json) -> Any:
    task = sfn._task_tokens.get(request.get("taskToken"))
    if task is None or task["event"].is_set():
        return error_response_json("TaskTimedOut", "Provided task does not exist anymore", 400)
    return stock(request)


@corrects("dead_tokens", sfn, "_invoke_with_callback")
def die_with_execution(stock: Stock, resource: str, parameters: Json, token: str, state: Json) -> Any:
    with until_stopped(current.get(), lambda: sfn._send_task_failure({"taskToken": token, "error": "States.Runtime"})):
        return stock(resource, parameters, token, state)


@corrects("heartbeats", sfn, "_invoke_with_callback")
def expect_heartbeats(stock: Stock, resource: str, parameters: Json, token: str, state: Json) -> Any:
    if "HeartbeatSeconds" not in state:
        return stock(resource, parameters, token, state)
    if state["HeartbeatSeconds"] >= state.get("TimeoutSeconds", float("inf")):
        raise sfn._ExecutionError("States.Runtime", "HeartbeatSeconds must be smaller than TimeoutSeconds")
    done = threading.Event()

    def watch() -> None:
        due = time.time() + state["HeartbeatSeconds"]
        while not done.wait(due - time.time()):
            if beat := (sfn._task_tokens.get(token) or {}).get("heartbeat"):
                due = datetime.fromisoformat(beat).timestamp() + state["HeartbeatSeconds"]
            if time.time() >= due:
                sfn._send_task_failure({"taskToken": token, "error": "States.Timeout"})
                return

    threading.Thread(target=contextvars.copy_context().run, args=(watch,), daemon=True).start()
    try:
        return stock(resource, parameters, token, state)
    finally:
        done.set()
