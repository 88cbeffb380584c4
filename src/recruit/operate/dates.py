"""How each due date stands, as the command and the pages show it."""

from datetime import date

from pydantic import computed_field

from recruit.operate.deployment import Deployment
from recruiter.api import DateStatus, request

MOST = 3660  # dates that one command takes
_AS_A_RUN = {"complete": "succeeded", "missing": "no run"}


class Night(DateStatus):
    input_changed: bool = False
    """Whether it is unfinished or stale, and began under another `ScheduleInput`, so that a backfill is refused."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> str:
        """Its state, in the words of a run."""
        return _AS_A_RUN.get(self.state, self.state)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def published(self) -> bool:
        return super().published

    @property
    def complete(self) -> bool:
        return self.state == "complete"


def night(status: DateStatus, schedule_input: str | None) -> Night:
    changed = False
    lacks_work = status.state in ("failed", "stopped", "partial", "stale")
    if lacks_work and status.input is not None and schedule_input is not None:
        changed = not request.is_standing(status.input, schedule_input)
    return Night(**dict(status), input_changed=changed)


def nights(deployment: Deployment, first: date | None, last: date | None, most: int) -> list[Night]:
    """The oldest first. By default they end with the newest that is due, so a schedule that has stopped leaves gaps."""
    overview, orders = deployment.overview(), deployment.orders()
    if not (last or orders):  # Nothing has come due since the stack was deleted.
        last = max(deployment.dates.runs(), default=None)
    if first:
        earliest = (last or overview.due.today).toordinal() - MOST + 1
        found = overview.between(date.fromordinal(max(first.toordinal(), earliest)), last or date.max)
    else:
        found = overview.last(min(most, MOST), last)
    return [night(status, orders.schedule_input if orders else None) for status in found]
