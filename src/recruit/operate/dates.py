"""How each date stands: its official run or, failing that, its newest. It reads one small record a date."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

from recruit.operate import history
from recruit.operate.deployment import Deployment
from recruiter.api import in_parallel
from recruiter.contract import Model

MOST = 3660  # dates that one command takes


class Night(Model):
    run_date: date
    run_id: str | None = None
    status: str = "no run"
    """The run's."""
    published: bool = False
    subsystems: dict[str, str] = {}

    @property
    def complete(self) -> bool:
        return self.published and self.status == "succeeded"


def between(first: date, last: date) -> Iterator[date]:
    return (first + timedelta(days=days) for days in range((last - first).days + 1))


def nights(
    deployment: Deployment,
    first: date | None,
    last: date | None,
    most: int,
    past: Callable[[str], history.PastRun] | None = None,
) -> list[Night]:
    """The oldest first. By default they end today, so that a schedule which has stopped leaves a gap to be seen.

    `past` looks a run up, for a caller that keeps what it has read.
    """
    runs, published = deployment.dates.runs(), set(deployment.nights.published_dates())
    known = runs.keys() | published
    if not (known or first):
        return []
    due = [deployment.calendar().run_date(deployment.clock.now())] if deployment.machine_arn else []
    last = last or max([*known, *due, *filter(None, [first])])
    first = first or max(min(known), last - timedelta(days=min(most, last.toordinal()) - 1))

    def look_up(day: date) -> Night:
        if day in published and (official := deployment.nights.official(day)):
            return Night(
                run_date=day, published=True, **official.model_dump(include={"run_id", "status", "subsystems"})
            )
        if day in runs:
            newest = past(runs[day][0]) if past else history.look_up(deployment, runs[day][0])
            return Night(run_date=day, run_id=newest.run_id, status=newest.status, subsystems=newest.subsystems)
        return Night(run_date=day)

    return list(in_parallel(look_up, list(between(first, last))[-MOST:]))
