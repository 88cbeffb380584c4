"""Acting as a role of another account."""

import math
import threading
import time
from typing import TYPE_CHECKING, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from recruiter.store.bucket import error_code

if TYPE_CHECKING:
    from mypy_boto3_sts import STSClient

# A session dies with its role, so one that was kept for its whole hour would outlast the mending of a link.
RENEW_SECONDS = 60
USABLE_SECONDS = 45 * 60


class Keys(NamedTuple):
    """Named as a client's arguments."""

    aws_access_key_id: str
    aws_secret_access_key: str
    aws_session_token: str

    def __repr__(self) -> str:
        return f"Keys({self.aws_access_key_id})"


def is_refusal(error: Exception) -> bool:
    """STS says the same of a role that does not exist, does not trust the caller, or is not granted to it."""
    return error_code(error) == "AccessDenied"


class AssumedRole:
    """Gives keys for the caller's own session to make clients with, so that they keep its endpoint and settings."""

    def __init__(self, sts: "STSClient", arn: str, external_id: str) -> None:
        self._sts, self._arn, self._external_id = sts, arn, external_id
        self._lock = threading.Lock()
        self._keys: Keys | None = None
        self._asked_at = self._given_at = -math.inf

    def keys(self, *, fresh: bool = False) -> Keys:
        """Through an outage of STS, the last ones serve for as long as they are valid."""
        with self._lock:
            now = time.monotonic()
            if now > self._given_at + USABLE_SECONDS:
                self._keys = None
            if fresh or not self._keys or now > self._asked_at + RENEW_SECONDS:
                self._asked_at = now
                try:
                    self._keys, self._given_at = self._assume(), now
                except (BotoCoreError, ClientError) as error:
                    if is_refusal(error) or not self._keys:
                        self._keys = None
                        raise
            return self._keys

    def _assume(self) -> Keys:
        reply = self._sts.assume_role(RoleArn=self._arn, RoleSessionName="recruit", ExternalId=self._external_id)
        given = reply["Credentials"]
        return Keys(given["AccessKeyId"], given["SecretAccessKey"], given["SessionToken"])
