"""Why an attempt failed, and which of AWS's errors are worth waiting out."""

import random
from collections.abc import Iterator

from botocore.exceptions import BotoCoreError, ClientError

from recruiter.api import error_code
from recruiter.contract.errors import JobError

AWS_ERRORS = (BotoCoreError, ClientError)
_PASSING_CODES = {"ExpiredToken", "ExpiredTokenException", "RequestTimeout"}


class Failed(Exception):
    """Ends an attempt. `type` is the error type that the report shows."""

    def __init__(self, type: JobError, message: str, *, retry: bool = True) -> None:
        super().__init__(message)
        self.type = type
        self.retry = retry


def may_pass(error: Exception) -> bool:
    """False when AWS understood the call and refused it."""
    if not isinstance(error, ClientError):
        return True
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    code = error_code(error)
    return status >= 500 or status in (408, 409, 429) or "Throttl" in code or code in _PASSING_CODES


def pauses(longest: float) -> Iterator[float]:
    """Seconds to wait between tries: doubling, with jitter, without end."""
    pause = 0.2
    while True:
        yield min(pause, longest) * random.uniform(0.5, 1)
        pause = min(pause * 2, longest)
