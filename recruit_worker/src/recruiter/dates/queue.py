"""The runs that must not overlap: which of them are going, and whose turn it is."""

from collections.abc import Iterator, Sequence

from pydantic import AwareDatetime

from recruiter.contract import Model
from recruiter.store.records import Run


class QueuedRun(Model):
    run_id: str
    execution_arn: str
    started_at: AwareDatetime
    due_at: AwareDatetime
    """Its slot, or else its start."""
    backfill: str | None
    going: bool = False

    @classmethod
    def of(cls, run: Run) -> "QueuedRun":
        known = run.model_dump(include={"run_id", "execution_arn", "started_at"})
        return cls(**known, due_at=run.options.scheduled_at or run.started_at, backfill=run.options.backfill)

    @property
    def rank(self) -> str:
        """Sorts the oldest first."""
        return f"{self.due_at.timestamp():017.3f} {self.run_id}"


def in_the_way(own: QueuedRun, queue: Sequence[QueuedRun]) -> Iterator[QueuedRun]:
    """Those that are going, and then the older ones that wait. Runs of one backfill are not in each other's way."""
    for other in sorted(queue, key=lambda other: (not other.going, other.rank)):
        together = other.run_id == own.run_id or (own.backfill and other.backfill == own.backfill)
        if not together and (other.going or other.rank < own.rank):
            yield other
