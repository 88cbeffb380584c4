"""The Amazon States Language: paths, limits and retries."""

import json
import random
from typing import Any

from ministack.core.responses import error_response_json
from ministack.services import stepfunctions as sfn

from recruit.local.corrections.registry import Json, Stock, corrects

PAYLOAD_BYTES = 256 * 1024
_NOT_IN_NAMES = set(' <>{}[]?*"#%\\^|~`$&,;:/')


def _present(path: str, data: Any) -> bool:
    for kind, step in sfn._parse_jsonpath_tokens(path) or []:
        if kind == "wildcard":
            return True
        if not (step in data if isinstance(data, dict) else isinstance(data, list) and step in range(len(data))):
            return False
        data = data[step]
    return True


@corrects("missing_path", sfn, "_resolve_path")
def fail_on_missing_path(stock: Stock, path: str, data: Any) -> Any:
    value = stock(path, data)
    if value is None and not _present(path, data):
        raise sfn._ExecutionError("States.Runtime", f"The JSONPath '{path}' could not be found in the input")
    return value


@corrects("missing_path", sfn, "_evaluate_rule")
def is_present(stock: Stock, rule: Json, data: Any, context: Json | None = None) -> Any:
    if "IsPresent" not in rule:
        return stock(rule, data, context)
    path = rule["Variable"]
    return (_present(path[1:], context) if path.startswith("$$") else _present(path, data)) == rule["IsPresent"]


@corrects("uncatchable_errors", sfn, "_error_matches")
def match_as_documented(stock: Stock, names: list[str], error: str) -> Any:
    if error == "States.DataLimitExceeded":
        return error in names
    return error != "States.Runtime" and stock(names, error)


@corrects("redrive_count", sfn, "_resolve_ctx_path")
def never_redriven(stock: Stock, path: str, context: Json) -> Any:
    context.get("Execution", {}).setdefault("RedriveCount", 0)
    return stock(path, context)


@corrects("path_fields", sfn, "_execute_task", "_execute_map")
def resolve_path_fields(stock: Stock, state: Json, data: Any, execution: Json, context: Json) -> Any:
    resolved = {
        field: sfn._resolve_path_or_ctx(state[f"{field}Path"], sfn._apply_input_path(state, data, context), context)
        for field in ("TimeoutSeconds", "HeartbeatSeconds", "MaxConcurrency")
        if f"{field}Path" in state
    }
    return stock(state | resolved, data, execution, context)


def _within_limit(value: Any) -> Any:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    if len(text.encode(errors="replace")) > PAYLOAD_BYTES:
        raise sfn._ExecutionError("States.DataLimitExceeded", "The size exceeds the maximum number of bytes")
    return value


@corrects("payload_limit", sfn, "_invoke_resource", "_invoke_with_callback")
def limit_task(stock: Stock, resource: str, parameters: Any, *rest: Any) -> Any:
    return _within_limit(stock(resource, _within_limit(parameters), *rest))


@corrects("payload_limit", sfn, "_apply_output_path")
def limit_state(stock: Stock, *arguments: Any) -> Any:
    return _within_limit(stock(*arguments))


@corrects("execution_names", sfn, "_start_execution")
def refuse_invalid_name(stock: Stock, request: Json) -> Any:
    name = request.get("name", "")
    if len(name) > 80 or _NOT_IN_NAMES.intersection(name) or not name.isprintable():
        return error_response_json("InvalidName", f"Invalid Name: '{name}'", 400)
    return stock(request)


@corrects("retry_delays", sfn, "_find_matching_retrier")
def cap_and_jitter(stock: Stock, retriers: list[Json], error: str, counts: dict[int, int]) -> Any:
    retrier, index = stock(retriers, error, counts)
    if retrier is None:
        return retrier, index
    delay = retrier.get("IntervalSeconds", 1) * retrier.get("BackoffRate", 2) ** counts.get(index, 0)
    delay = min(delay, retrier.get("MaxDelaySeconds", delay))
    if retrier.get("JitterStrategy") == "FULL":
        delay = random.uniform(0, delay)
    return retrier | {"IntervalSeconds": delay, "BackoffRate": 1}, index
