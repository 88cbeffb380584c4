"""What is tried again, and for how long."""

from collections.abc import Iterable

from recruiter.faults import PassingFault
from recruiter.workers.task_errors import NEVER_STARTED
from statemachine.language import State

BROKEN_CALL = [
    "Lambda.ServiceException",
    "Lambda.AWSLambdaException",
    "Lambda.SdkClientException",
    "Lambda.ClientExecutionTimeoutException",
]


def never_started(service: str) -> list[str]:
    return sorted(name for name in NEVER_STARTED if name.startswith(f"{service}."))


def _retry(errors: Iterable[str], times: int, first: int = 1, rate: float = 2, longest: int | None = None) -> State:
    capped = {"MaxDelaySeconds": longest} if longest else {}
    pauses = {"IntervalSeconds": first, "BackoffRate": rate, **capped}
    return {"ErrorEquals": list(errors), **pauses, "MaxAttempts": times, "JitterStrategy": "FULL"}


def never(*errors: str) -> State:
    return {"ErrorEquals": list(errors), "MaxAttempts": 0}


def briefly(*errors: str) -> State:
    return _retry(errors, 3, first=2)


def through_an_outage(*errors: str) -> State:
    """For longer than the 15 minutes in which a new bucket may deny that it has an object."""
    return _retry(errors, 40, longest=60)


def worker_not_started(service: str) -> State:
    """A few times only. After that, Record Failure puts the job off."""
    return _retry(never_started(service), 4, rate=1.5)


FUNCTION_NOT_STARTED = _retry(never_started("Lambda"), 120, rate=1.5, longest=30)
# `Lambda.AWSLambdaException` is left out, since it also stands for a denied call.
OUTAGE = [PassingFault.__name__, *(name for name in BROKEN_CALL if name != "Lambda.AWSLambdaException")]
# Half a minute is enough for a new grant to take effect, or for a function that died to be replaced.
ANY_OTHER = {"ErrorEquals": ["States.ALL"], "IntervalSeconds": 1, "BackoffRate": 2, "MaxAttempts": 5}
OWN_STEP = [FUNCTION_NOT_STARTED, through_an_outage(*OUTAGE), ANY_OTHER]
OWN_WAIT = [never("States.Timeout"), *OWN_STEP]
