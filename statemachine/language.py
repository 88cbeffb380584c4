"""The few shapes of the States language that the definition is made of."""

from typing import Any

State = dict[str, Any]
States = dict[str, State]

RUN_FUNCTION = "${RunFunctionArn}"
JOB_FUNCTION = "${JobFunctionArn}"


def service(action: str) -> str:
    return "arn:${Partition}:states:::" + action


def task(comment: str | None, resource: str, parameters: State, **rest: Any) -> State:
    described = {"Comment": comment} if comment else {}
    return {"Type": "Task", **described, "Resource": resource, "Parameters": parameters, **rest}


def choice(routes: dict[str, str], otherwise: str, by: str = "$.next") -> State:
    rules = [{"Variable": by, "StringEquals": word, "Next": state} for word, state in routes.items()]
    return {"Type": "Choice", "Choices": rules, "Default": otherwise}


def wait(then: str) -> State:
    return {"Type": "Wait", "SecondsPath": "$.wait_seconds", "Next": then}


def catch(then: str, *errors: str, **rest: Any) -> State:
    return {"ErrorEquals": list(errors or ["States.ALL"]), **rest, "Next": then}


def catch_even_too_large(then: str, result_path: str) -> list[State]:
    """AWS's documentation says that `States.ALL` does not match the first."""
    return [catch(then, "States.DataLimitExceeded", ResultPath=result_path), catch(then, ResultPath=result_path)]


def distributed_map(comment: str, label: str, items_key: str, states: States, **rest: Any) -> State:
    """Its children record their outcomes in the bucket, so it tolerates every failure and drops its own output."""
    return {
        "Type": "Map",
        "Comment": f"{comment} So the Map tolerates every failure, and its own output is dropped.",
        "Label": label,
        "ItemReader": {
            "Resource": service("s3:getObject"),
            "ReaderConfig": {"InputType": "JSON"},
            "Parameters": {"Bucket": "${Bucket}", "Key.$": items_key},
        },
        "ToleratedFailurePercentage": 100,
        "ItemProcessor": {
            "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
            "StartAt": next(iter(states)),
            "States": states,
        },
        "ResultWriter": {
            "Resource": service("s3:putObject"),
            "Parameters": {"Bucket": "${Bucket}", "Prefix": "map-runs"},
        },
        "ResultPath": None,
        **rest,
    }
