"""AWS's time. Deadlines are set by AWS's clock, and this server's may be wrong or may jump."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime


class Clock:
    def __init__(self, date_header: str) -> None:
        """Start from a reply that has just arrived. Its Date gives the second; the local clock may place us in it."""
        second = parsedate_to_datetime(date_header)
        self._start = min(max(datetime.now(UTC), second), second + timedelta(seconds=1))
        self._started = time.monotonic()

    def now(self) -> datetime:
        return self._start + timedelta(seconds=time.monotonic() - self._started)
