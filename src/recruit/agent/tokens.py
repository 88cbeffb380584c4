"""Step Functions takes a task token only from the machine's own account."""

from __future__ import annotations

import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config

from recruiter.api import AssumedRole

if TYPE_CHECKING:
    from mypy_boto3_stepfunctions import SFNClient


class TokenClients:
    def __init__(self, session: boto3.Session, config: Config, queue_arn: str) -> None:
        self._session, self._config, self._lock = session, config, threading.Lock()
        self._client = lru_cache(maxsize=8)(self._make)
        self._role = cache(lambda arn: AssumedRole(self._make("sts"), arn, external_id=queue_arn))

    def __call__(self, role_arn: str | None) -> SFNClient:
        """For the next call on an order's token. Only that takes the order's role: the command never sees it."""
        keys = self._role(role_arn).keys()._asdict() if role_arn else {}
        return self._client("stepfunctions", **keys)  # type: ignore[no-any-return]

    def _make(self, service: str, **keys: str) -> Any:
        with self._lock:  # A session cannot make clients on two threads at once.
            return self._session.client(service, config=self._config, **keys)  # type: ignore[call-overload]
