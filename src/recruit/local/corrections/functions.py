"""Lambda: what a function's result, exception or throttling looks like to its caller."""

import json
import time
from contextvars import ContextVar
from typing import Any

from ministack.core import lambda_runtime
from ministack.services import lambda_svc, sns
from ministack.services import stepfunctions as sfn

from recruit.local.corrections.registry import Json, Stock, corrects

_RAISED = "__raised_in_sandbox__"
_STOCK_REPLY = '{"status": "error", "error": str(e), "trace": traceback.format_exc()}'
_REPLY = f'{{"status": "ok", "result": {{"{_RAISED}": [type(e).__name__, str(e), traceback.format_exc()]}}}}'
_asynchronous: ContextVar[bool] = ContextVar("asynchronous", default=False)


@corrects("exception_names", lambda_runtime, "_detect_runtime_binary")
def report_exception_class(stock: Stock, runtime: str) -> tuple[str, str]:
    """Sent as a result, which also keeps the process warm, as on AWS."""
    binary, script = stock(runtime)
    return binary, script.replace(_STOCK_REPLY, _REPLY)


@corrects("exception_names", lambda_svc, "_execute_function_warm")
def name_error_by_class(stock: Stock, *arguments: Any) -> Any:
    reply = stock(*arguments)
    if not (isinstance(reply["body"], dict) and _RAISED in reply["body"]):
        return reply
    name, message, trace = reply["body"][_RAISED]
    return {"body": {"errorType": name, "errorMessage": message}, "error": True, "log": f"{reply['log']}\n{trace}"}


@corrects("lambda_tasks", sfn, "_call_lambda")
def call_function(stock: Stock, reference: str, event: Any) -> Any:
    """Throttling has its own error name, and a result that is a string stays one, even if it looks like JSON."""
    function, config, _ = lambda_svc._get_func_record_for_ref(reference)
    if not (function and config):
        return stock(reference, event)
    reply = lambda_svc._execute_function_with_config_scope(
        lambda_svc._execution_record_for_config(function, config), event
    )
    if reply.get("throttle"):
        raise sfn._ExecutionError("Lambda.TooManyRequestsException", "Rate Exceeded.")
    if reply.get("error"):
        raise sfn._ExecutionError(reply["body"].get("errorType", "Lambda.Unknown"), json.dumps(reply["body"]))
    return reply["body"]


@corrects("asynchronous_retries", sns, "_deliver_to_lambda")
def deliver_asynchronously(stock: Stock, *arguments: Any) -> None:
    _asynchronous.set(True)  # Each delivery has a thread, and a context, of its own.
    stock(*arguments)


@corrects("asynchronous_retries", lambda_svc, "_execute_function_with_config_scope")
def retry_asynchronous_event(stock: Stock, function: Json, event: Any) -> Any:
    """A throttled event is tried again for hours; a failed one after one minute, and after two more."""
    after_errors, after_throttle = [60, 120], 1
    while (reply := stock(function, event)).get("error") and _asynchronous.get():
        if reply.get("throttle"):
            time.sleep(after_throttle)
            after_throttle = min(after_throttle * 2, 300)
        elif after_errors:
            time.sleep(after_errors.pop(0))
        else:
            break
        arn = function["config"]["FunctionArn"]
        function = lambda_svc._execution_record_for_config(
            lambda_svc._get_func_record_for_ref(arn)[0], function["config"]
        )
    return reply
