"""The slots for which the schedule should have started a run."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from aws_croniter import AwsCroniter
from pydantic import AwareDatetime

from recruiter.contract import Model
from recruiter.dates.calendar import Calendar

GRACE = timedelta(minutes=15)
SLOTS_CHECKED = 7
_MINUTE = timedelta(minutes=1)


class Schedule(Model):
    """As the stack declares it, whatever has become of it in Scheduler."""

    expression: str
    time_zone: str
    date_offset_days: int = 0
    expire_after_days: int = 0
    since: AwareDatetime
    """When any of these last changed."""

    @property
    def calendar(self) -> Calendar:
        return Calendar(ZoneInfo(self.time_zone), self.date_offset_days)

    @property
    def rate(self) -> timedelta | None:
        match _parts(self):
            case "rate", [count, unit] if count.isdecimal() and unit.removesuffix("S") in ("MINUTE", "HOUR", "DAY"):
                return timedelta(**{f"{unit.lower().removesuffix('s')}s": int(count)})
        return None


class Due(NamedTuple):
    """Scheduler should have given one slot from `start` up to `end`. `at` stands for it."""

    at: datetime
    start: datetime
    end: datetime


def due(schedule: Schedule, now: datetime) -> list[Due]:
    """The last few that are overdue, newest first, and none whose record may have expired.

    Raises ValueError for an expression that it cannot read.
    """
    kept = timedelta(days=schedule.expire_after_days)
    earliest, latest = max(schedule.since, now - kept) if kept else schedule.since, now - GRACE
    begun = itertools.takewhile(lambda slot: slot.start >= earliest, backwards(schedule, latest))
    return list(itertools.islice((slot for slot in begun if slot.end <= latest), SLOTS_CHECKED))


def backwards(schedule: Schedule, moment: datetime) -> Iterator[Due]:
    zone = schedule.calendar.zone
    match _parts(schedule):
        case "cron", fields:
            cron = AwsCroniter(" ".join(fields))
            clock = moment.astimezone(zone).replace(tzinfo=UTC)  # It knows only UTC, so it is given the wall clock.
            while clock := cron.get_prev(clock)[0]:
                yield _on_the_clock(clock, zone)
        case "at", [clock_time]:
            yield _on_the_clock(datetime.fromisoformat(clock_time), zone)
        case _ if length := schedule.rate:
            # Scheduler does not say where it counts from, but any stretch of this length has a slot.
            for number in range((moment - schedule.since) // length, 0, -1):
                end = schedule.since.astimezone(UTC) + number * length
                yield Due((end - _MINUTE / 2).replace(microsecond=0), end - length, end)
        case _:
            raise ValueError("It is not cron(), rate() or at()")


def _parts(schedule: Schedule) -> tuple[str, list[str]]:
    kind, _, terms = schedule.expression.strip().removesuffix(")").partition("(")
    return kind, terms.upper().split()


def _on_the_clock(clock: datetime, zone: ZoneInfo) -> Due:
    """A time that comes twice fires once. One that the clocks jump over does not fire, but its night is still due."""
    first, second = (clock.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return Due(first, first, max(first, second) + _MINUTE)
