"""Which faults of Recruit's own steps may pass. The definition waits those out, and soon gives up on any other."""

import re

from botocore.exceptions import ClientError, ConnectionError, HTTPClientError, IncompleteReadError

_BUSY = "Throttl|LimitExceeded|ThroughputExceeded|SlowDown|TooMany|Timeout"
_CONTENDED = "Conflict|PreconditionFailed"
_NOT_YET_THERE = "NoSuchKey|NoSuchVersion"  # For 15 minutes after a bucket is made, S3 may say so of any object.


class PassingFault(Exception):
    """The definition knows it by this name."""


def may_pass(error: Exception) -> bool:
    if not isinstance(error, ClientError):
        return isinstance(error, ConnectionError | HTTPClientError | IncompleteReadError)
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
    code = error.response.get("Error", {}).get("Code", "")
    return status >= 500 or status == 429 or bool(re.search(f"{_BUSY}|{_CONTENDED}|{_NOT_YET_THERE}", code))
