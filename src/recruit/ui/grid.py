"""Runs or dates against subsystems, the oldest on the left."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from recruit.operate.dates import Night
from recruit.operate.history import PastRun
from recruit.views import digest
from recruit.views.grid import MARKS, UNKNOWN

_SIGNS = MARKS | {"running": "▸", "queued": "…", "planned": "◇", "discarded": "D"}
_SIGNS |= {"reused": "↺"}


def sign(mark: str) -> str:
    return _SIGNS.get(mark, UNKNOWN)


def meaning(mark: str) -> str:
    return digest.NOTHING_TO_DO if mark == "empty" else mark


@dataclass(frozen=True)
class Column:
    day: date
    run_id: str | None
    mark: str
    """Of the whole."""
    marks: Mapping[str, str]
    """By subsystem."""
    seconds: float | None = None

    @property
    def title(self) -> str:
        took = digest.duration(self.seconds) if self.seconds is not None else None
        return " · ".join(filter(None, (str(self.day), self.run_id, meaning(self.mark), took)))


def day_of(run: PastRun) -> date:
    return run.run_date or run.started_at.date()


def of_runs(newest_first: Sequence[PastRun]) -> list[Column]:
    def seconds(run: PastRun) -> float | None:
        return (run.ended_at - run.started_at).total_seconds() if run.ended_at else None

    return [Column(day_of(run), run.run_id, run.status, run.subsystems, seconds(run)) for run in reversed(newest_first)]


def of_nights(nights: Iterable[Night]) -> list[Column]:
    return [Column(night.run_date, night.run_id, night.status, night.subsystems) for night in nights]


def names(columns: Sequence[Column], containing: str, room: int) -> list[str]:
    """By name. If they do not fit on one page, those that the newest column has in trouble come first."""
    everyone = set[str]().union(*(column.marks for column in columns))
    found = sorted(name for name in everyone if containing.casefold() in name.casefold())
    if len(found) > room:
        newest = next(column.marks for column in reversed(columns) if column.marks)
        found.sort(key=lambda name: digest.rank(newest.get(name, "")))
    return found


def used(columns: Sequence[Column], rows: Sequence[str]) -> list[str]:
    """The marks that the legend explains."""
    marks = {column.mark for column in columns} | {column.marks.get(name) for column in columns for name in rows}
    return [mark for mark in dict.fromkeys([*_SIGNS, *sorted(filter(None, marks))]) if mark in marks]
