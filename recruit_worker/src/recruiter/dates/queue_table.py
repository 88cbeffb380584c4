"""The queue of runs that must not overlap. It is one item, so that a run's look and its start are one write."""

from pydantic import TypeAdapter

from recruiter.dates.queue import QueuedRun
from recruiter.store.partition import Partition

_RUNS = TypeAdapter(list[QueuedRun])


class QueueTable(Partition):
    def read(self) -> tuple[list[QueuedRun], int]:
        """With its revision."""
        item = self._get("runs")
        return (_RUNS.validate_json(item["runs"]["S"]), int(item["revision"]["N"])) if item else ([], 0)

    def replace(self, runs: list[QueuedRun], revision: int) -> bool:
        """False if it has changed since that revision."""
        return self._put(
            "runs",
            {"runs": {"S": _RUNS.dump_json(runs).decode()}, "revision": {"N": str(revision + 1)}},
            ConditionExpression="attribute_not_exists(revision) OR revision = :seen",
            ExpressionAttributeValues={":seen": {"N": str(revision)}},
        )
