import json
from pathlib import Path

import pytest

from recruiter.rules.task_errors import NEVER_STARTED, Caught

DEFINITION = json.loads((Path(__file__).parents[2] / "statemachine/recruit.asl.json").read_text())
CHILD = DEFINITION["States"]["Call Workers"]["ItemProcessor"]["States"]
WORKER_STATES = {"Invoke Lambda": "Lambda.", "Invoke State Machine": "StepFunctions.", "Run Command": "SQS."}
MEANINGS = ("never_started", "timed_out", "too_large", "function_may_be_running", "unreachable")


def test_the_worker_states_are_those_that_a_job_type_leads_to():
    assert {choice["Next"] for choice in CHILD["Choice Job Type"]["Choices"]} == set(WORKER_STATES)
    assert all(name.startswith(tuple(WORKER_STATES.values())) for name in NEVER_STARTED)


@pytest.mark.parametrize(("state", "service"), WORKER_STATES.items())
def test_a_worker_state_retries_exactly_the_errors_that_prove_the_worker_never_started(state, service):
    retriers = CHILD[state]["Retry"]
    retried = {name for retrier in retriers for name in retrier["ErrorEquals"]}
    assert retried == {name for name in NEVER_STARTED if name.startswith(service)}
    assert all(retrier["JitterStrategy"] == "FULL" for retrier in retriers)


@pytest.mark.parametrize(
    ("name", "cause", "meanings"),
    [
        ("Lambda.TooManyRequestsException", "Rate Exceeded. (Status Code: 429)", ["never_started"]),
        ("StepFunctions.AWSStepFunctionsException", "Error Code: ThrottlingException", ["never_started"]),
        ("Lambda.ServiceException", None, ["function_may_be_running"]),
        ("Lambda.AWSLambdaException", "(Service: AWSLambda; Status Code: 503)", ["function_may_be_running"]),
        ("States.Timeout", None, ["timed_out", "function_may_be_running"]),
        ("States.HeartbeatTimeout", None, ["timed_out", "function_may_be_running"]),
        ("States.DataLimitExceeded", None, ["too_large"]),
        ("Function.ResponseSizeTooLarge", None, ["too_large"]),
        ("Lambda.ResourceNotFoundException", None, ["unreachable"]),
        ("Lambda.AWSLambdaException", "is not authorized to perform: lambda:InvokeFunction", ["unreachable"]),
        ("SQS.QueueDoesNotExistException", None, ["unreachable"]),
        ("Sandbox.Timedout", "Task timed out after 3.00 seconds", []),
    ],
)
def test_what_a_services_error_means(name, cause, meanings):
    caught = Caught(Error=name, Cause=cause)
    assert [meaning for meaning in MEANINGS if getattr(caught, meaning)] == meanings


@pytest.mark.parametrize("name", ["ClientError", "TooManyRequestsException", "States.TaskFailed"])
def test_trouble_that_a_running_worker_met_is_its_own_failure(name):
    message = "AccessDenied (Error Code: ThrottlingException; Status Code: 503)"
    caught = Caught(Error=name, Cause=json.dumps({"errorMessage": message}))
    assert [meaning for meaning in MEANINGS if getattr(caught, meaning)] == []


@pytest.mark.parametrize(
    ("cause", "message"),
    [
        ('{"errorMessage": "在庫なし", "stackTrace": []}', "在庫なし"),
        ('{"errorMessage": "\\ud800"}', "\\ud800"),
        ('{"other": 1}', '{"other": 1}'),
        ("[1]", "[1]"),
        ("plain text", "plain text"),
        (None, ""),
        pytest.param("x" * 30_000, "x" * 1999 + "…", id="long"),
    ],
)
def test_a_failure_shows_the_exceptions_message_or_else_the_cause(cause, message):
    failure = Caught(Error="KeyError", Cause=cause).as_failure()
    assert (failure.type, failure.message) == ("KeyError", message)
