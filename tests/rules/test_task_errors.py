import json

import pytest

from recruiter.workers.task_errors import Caught

MEANINGS = ("never_started", "timed_out", "too_large", "function_may_be_running", "unreachable")


def from_lambda(code, status, message="The function cannot be invoked now."):
    """A whole Cause, as Step Functions words an error of Lambda's API."""
    return (
        f"{message} (Service: AWSLambda; Status Code: {status}; Error Code: {code}; Request ID: 5e0e1e7c; Proxy: null)"
    )


@pytest.mark.parametrize("generic", [False, True], ids=["its own name", "a generic name"])
@pytest.mark.parametrize(
    ("code", "status", "meanings"),
    [
        ("CodeArtifactUserPendingException", 500, ["never_started"]),
        ("ResourceNotReadyException", 502, ["never_started"]),
        ("ENINotReadyException", 502, ["never_started"]),
        ("EC2ThrottledException", 502, ["never_started"]),
        ("ResourceConflictException", 409, ["never_started"]),
        ("TooManyRequestsException", 429, ["never_started"]),
        ("KMSAccessDeniedException", 502, []),
        ("InvalidSubnetIDException", 502, []),
        ("ServiceException", 500, ["function_may_be_running"]),
        ("SomethingNewException", 503, ["function_may_be_running"]),
        ("AccessDeniedException", 403, ["unreachable"]),
    ],
)
def test_lambdas_errors_go_by_their_code_whatever_their_status(code, status, meanings, generic):
    caught = Caught(Error="Lambda.AWSLambdaException" if generic else f"Lambda.{code}", Cause=from_lambda(code, status))
    assert [meaning for meaning in MEANINGS if getattr(caught, meaning)] == meanings


@pytest.mark.parametrize(
    ("name", "cause", "meanings"),
    [
        ("Lambda.TooManyRequestsException", "Rate Exceeded. (Status Code: 429)", ["never_started"]),
        ("StepFunctions.AWSStepFunctionsException", "Error Code: ThrottlingException", ["never_started"]),
        ("Lambda.ServiceException", from_lambda("null", 503, "null"), ["function_may_be_running"]),
        (
            "Lambda.ResourceNotReadyException",
            "Not ready (Service: Lambda, Status Code: 502, Request ID: 1)",
            ["never_started"],
        ),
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


@pytest.mark.parametrize(
    "name",
    ["ClientError", "TooManyRequestsException", "States.TaskFailed", "Lambda.ServiceException", "States.Timeout"],
)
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
        ('{"errorType": "KeyError", "errorMessage": "cut \\"sh\\u00', 'cut "sh'),
        ("[1]", "[1]"),
        ("plain text", "plain text"),
        (None, ""),
        pytest.param("x" * 30_000, "x" * 1999 + "…", id="long"),
    ],
)
def test_a_failure_shows_the_exceptions_message_or_else_the_cause(cause, message):
    failure = Caught(Error="KeyError", Cause=cause).as_failure()
    assert (failure.type, failure.message, failure.code) == ("KeyError", message, None)
