"""Who waits for whom in a report. A stage's barrier is one point, so that there are no more edges than needs."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from recruiter.contract import Node

Point = str | int
"""A subsystem, or the barrier before the stage of that number."""
Edges = Mapping[Point, list[Point]]
"""What each waits for directly. Each comes after those."""


def edges(graph: Sequence[Node]) -> Edges:
    """A need that is not in the plan is there too, since it is why its dependant is skipped."""
    found: dict[Point, list[Point]] = {}
    loose: dict[Point, None] = {}  # Nothing waits for these yet.
    for stage, group in itertools.groupby(graph, key=lambda node: node.stage):
        nodes = list(group)
        barrier: list[Point] = []
        if loose and any(node.needs is None for node in nodes):
            found[stage], loose, barrier = list(loose), {}, [stage]
        for node in nodes:
            before: list[Point] = barrier if node.needs is None else [*node.needs]
            for point in before:
                found.setdefault(point, [])
                loose.pop(point, None)
            found[node.subsystem], loose[node.subsystem] = before, None
    return found


def awaited(graph: Sequence[Node]) -> Iterator[tuple[Node, Sequence[str]]]:
    """Each, with the subsystems that it waits for directly."""
    lower: list[str] = []
    for _, group in itertools.groupby(graph, key=lambda node: node.stage):
        nodes = list(group)
        for node in nodes:
            yield node, lower if node.needs is None else node.needs
        lower = [*lower, *(node.subsystem for node in nodes)]
