"""A report boiled down, so that it reads the same at 10,000 jobs as at two. The terminal and the page share it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from recruiter.contract import JobReport, Report, Subsystem
from recruiter.errors import some

OVER = ("succeeded", "failed", "discarded", "skipped", "stopped")
_ORDER = ("succeeded", "reused", "running", "queued", "pending", "failed", "discarded", "stopped", "skipped")


@dataclass(frozen=True)
class Line:
    """A subsystem: its answer and its jobs. In a resume, one that has left may have only jobs."""

    name: str
    answer: Subsystem | None
    jobs: list[JobReport]

    @property
    def stage(self) -> int | None:
        return self.jobs[0].stage if self.jobs else None

    @property
    def attempts(self) -> int:
        return sum(job.attempts for job in self.jobs)

    @property
    def took(self) -> str:
        ran = [job for job in self.jobs if not job.reused]
        starts = [job.started_at for job in ran if job.started_at]
        ends = [job.ended_at for job in ran if job.started_at and job.ended_at]
        return span(min(starts), max(ends)) if ends else ""


@dataclass(frozen=True)
class Trouble:
    """A subsystem's jobs that went wrong in the same way. The first stands for them all."""

    jobs: list[JobReport]

    @property
    def first(self) -> JobReport:
        return self.jobs[0]

    @property
    def shards(self) -> str:
        """Such as `0-3, 7`."""
        ranges = []
        for _, run in itertools.groupby(enumerate(self.jobs), key=lambda pair: pair[1].shard - pair[0]):
            low, *rest = (job.shard for _, job in run)
            ranges.append(f"{low}-{rest[-1]}" if rest else str(low))
        return some(ranges, separator=", ")


def lines(report: Report) -> list[Line]:
    """In order of stage, then name. Those with no jobs come last."""
    jobs = defaultdict(list)
    for job in report.jobs:
        jobs[job.subsystem].append(job)
    answers = {subsystem.name: subsystem for subsystem in report.subsystems}
    found = [Line(name, answers.get(name), jobs.get(name, [])) for name in answers.keys() | jobs.keys()]
    return sorted(found, key=lambda line: (line.stage is None, line.stage, line.name))


def stages(report: Report) -> dict[int, list[JobReport]]:
    return {stage: list(jobs) for stage, jobs in itertools.groupby(report.jobs, key=lambda job: job.stage)}


def tally(jobs: Iterable[JobReport]) -> dict[str, int]:
    counts = Counter("reused" if job.reused else job.status for job in jobs)
    return {status: counts[status] for status in _ORDER if counts[status]}


def troubles(jobs: Sequence[JobReport]) -> list[Trouble]:
    """What is broken now, and then what a retry has mended."""
    groups = defaultdict(list)
    for job in jobs:
        errors = [error for error in (*(attempt.error for attempt in job.history), job.error) if error]
        if (errors and not job.reused) or job.status == "stopped":
            groups[job.subsystem, job.status, *map(str, errors)].append(job)
    return sorted(map(Trouble, groups.values()), key=lambda trouble: trouble.first.status == "succeeded")


def span(start: datetime, end: datetime | None) -> str:
    return duration(((end or datetime.now(UTC)) - start).total_seconds())


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
