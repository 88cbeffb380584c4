"""What the waits of a plan meant for a run: the chain that decided its length, and when each subsystem starts."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from recruit.views import digest
from recruiter.api import Edges, Point, waits
from recruiter.contract import Report
from recruiter.contract.errors import some


def critical_path(edges: Edges, lines: Iterable[digest.Line]) -> list[Point]:
    """The subsystem that ended last, behind whichever of its waits ended last, and so on back to the start."""
    own: dict[Point, datetime] = {line.name: line.ended_at for line in lines if line.ended_at}
    ends: dict[Point, datetime] = {}
    for point, awaited in edges.items():  # One that ran nothing ends with the last of its waits.
        if end := own.get(point) or max((ends[other] for other in awaited if other in ends), default=None):
            ends[point] = end
    path, candidates = [], [point for point in edges if point in own]
    while candidates:
        path.append(max(candidates, key=ends.__getitem__))
        candidates = [point for point in edges[path[-1]] if point in ends]
    return path[::-1]


def in_words(report: Report) -> Iterator[tuple[str, str]]:
    """Each planned subsystem, and when it starts."""
    held = {job.subsystem for job in report.jobs} - {job.subsystem for job in report.jobs if not job.error}
    for node, names in waits.awaited(report.graph):
        if not names:
            yield node.subsystem, "does not run" if node.subsystem in held else "starts at once"
        elif node.needs:
            yield node.subsystem, f"waits for {', '.join(names)}"
        else:
            yield node.subsystem, f"waits for every subsystem below stage {node.stage} ({some(list(names), 5, ', ')})"
