"""Which date a moment stands for."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    offset_days: int = 0
    expire_after_days: int = 0

    def run_date(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date() + timedelta(days=self.offset_days)

    def start_of(self, day: date) -> datetime:
        """The first moment whose date it is."""
        return datetime.combine(day - timedelta(days=self.offset_days), time(), self.zone).astimezone(UTC)
