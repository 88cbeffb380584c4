"""Who waits for whom. A subsystem with needs waits for those, and any other for every subsystem of a lower stage."""

import contextlib
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter

from recruiter.contract import JobSettings
from recruiter.contract.errors import some
from recruiter.store.records import JobKey, PlannedSubsystem

Declared = Mapping[str, JobSettings]


def stages(declared: Declared) -> dict[str, int]:
    """Each counts as being in its own stage or the highest of its needs', whichever is higher."""
    dependants = defaultdict(list)
    for name, settings in declared.items():
        for need in settings.needed:
            dependants[need].append(name)
    found: dict[str, int] = {}
    for highest in sorted(declared, key=lambda name: -declared[name].stage):
        reached = [highest]
        while reached:
            if (name := reached.pop()) not in found:
                found[name] = declared[highest].stage
                reached += dependants[name]
    return found


def in_order(declared: Declared) -> list[str]:
    """Each after its needs, and otherwise by name. There must be no cycle."""
    sorter = TopologicalSorter({name: set(declared[name].needed) & declared.keys() for name in declared})
    sorter.prepare()
    ordered = []
    while ready := sorted(sorter.get_ready()):
        ordered += ready
        sorter.done(*ready)
    return ordered


def cycles(declared: Declared) -> dict[str, str]:
    """For each member of a cycle, its shortest one, spelt out."""
    with contextlib.suppress(CycleError):
        in_order(declared)
        return {}
    return {name: some(way, 30, " needs ") for name in sorted(declared) if (way := _way_back(name, declared))}


def _way_back(start: str, declared: Declared) -> list[str] | None:
    came_from: dict[str, str] = {}
    queue = deque([start])
    while queue and start not in came_from:
        for need in declared[name := queue.popleft()].needed:
            if need in declared and need not in came_from:
                came_from[need] = name
                queue.append(need)
    if start not in came_from:
        return None
    way = [start, came_from[start]]
    while way[-1] != start:
        way.append(came_from[way[-1]])
    return way[::-1]


def with_what_they_wait_for(names: Iterable[str], declared: Declared, stage_of: Mapping[str, int]) -> set[str]:
    """`declared` has those who applied, and `stage_of` everyone."""
    found, reached, below = set(), list(names), 1
    while reached:
        if (name := reached.pop()) in found:
            continue
        found.add(name)
        if settings := declared.get(name):
            reached += settings.needed
            if not settings.waits and settings.stage > below:
                below = settings.stage
                reached += [other for other, stage in stage_of.items() if stage < below]
    return found


def with_inputs_among(
    subsystems: Sequence[PlannedSubsystem], sources: Mapping[str, Collection[JobKey]]
) -> Iterator[tuple[PlannedSubsystem, Callable[[JobKey], bool]]]:
    """Each in a plan's order, and which of its jobs wait directly for a source. The caller may add to the sources."""

    def has_input(follows: Sequence[str], whole: bool, key: JobKey) -> bool:
        return whole or any(key in sources[name] for name in follows)

    below = False
    for _, group in itertools.groupby(subsystems, key=lambda subsystem: subsystem.stage):
        stage = list(group)
        for subsystem in stage:
            whole = below if subsystem.needs is None else any(need in sources for need in subsystem.whole_needs)
            yield subsystem, partial(has_input, [name for name in subsystem.follows if name in sources], whole)
        below = below or any(subsystem.name in sources for subsystem in stage)


class Waiters:
    """Who waits for each planned subsystem, directly or not. Sets are bits, since a barrier makes millions of pairs."""

    def __init__(self, subsystems: Sequence[PlannedSubsystem], *, by_key: bool = True) -> None:
        """Without `by_key`, only those who wait for all of its jobs."""
        self._bit = {subsystem.name: 1 << place for place, subsystem in enumerate(subsystems)}
        self._of: dict[str, int] = defaultdict(int)
        behind_barrier = 0
        for _, stage in itertools.groupby(reversed(subsystems), key=lambda subsystem: subsystem.stage):
            above = behind_barrier
            for subsystem in stage:
                self._of[subsystem.name] |= above
                with_own = self._bit[subsystem.name] | self._of[subsystem.name]
                for need in subsystem.needs or () if by_key else subsystem.whole_needs:
                    self._of[need] |= with_own
                if subsystem.needs is None:
                    behind_barrier |= with_own

    def bits(self, names: Iterable[str]) -> int:
        return sum(self._bit[name] for name in names)

    def of(self, name: str) -> int:
        return self._of[name]

    def of_any(self, names: Collection[str]) -> set[str]:
        bits = 0
        for name in names:
            bits |= self._of[name]
        return {name for name, bit in self._bit.items() if bits & bit}

    def first_among(self, name: str, bits: int) -> str | None:
        """One of these that waits for it."""
        found = self._of[name] & bits
        return next(other for other, bit in self._bit.items() if found & bit) if found else None
