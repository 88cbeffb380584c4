"""What `rerun` names, and whether that can be redone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from recruiter.contract import Subsystem
from recruiter.contract.errors import Reason, Refusal, RunError, some
from recruiter.planning.layout import Layout
from recruiter.planning.verdict import describe
from recruiter.store.records import PlannedSubsystem


def parse(given: Sequence[str], known: Mapping[str, PlannedSubsystem]) -> tuple[set[str], dict[str, set[int]]]:
    """The subsystems to redo in full, and the shards to redo alone. A key goes before an index that looks the same."""
    if unknown := [target for target in given if target.partition("/")[0] not in known]:
        rule = f"must name one of {some(sorted(known), separator=', ')} (got {', '.join(unknown)})"
        raise _refused(rule, Reason.UNKNOWN_NAME, [target.partition("/")[0] for target in unknown])
    asked = defaultdict(list)
    for target in given:
        name, _, shard = target.partition("/")
        asked[name].append(shard)
    whole = {name for name, shards in asked.items() if "" in shards}
    return whole, {name: _indexes(known[name], shards) for name, shards in asked.items() if name not in whole}


def _indexes(subsystem: PlannedSubsystem, shards: Sequence[str]) -> set[int]:
    try:
        return find_shards(subsystem, shards)
    except LookupError as error:
        raise _refused(str(error), Reason.UNKNOWN_NAME, [subsystem.name]) from error


def find_shards(subsystem: PlannedSubsystem, shards: Sequence[str]) -> set[int]:
    """By key or index."""
    keys = {key: index for index in subsystem.shards if (key := subsystem.key(index))}
    indexes = {str(index): index for index in subsystem.shards} | keys
    if unknown := [shard for shard in shards if shard not in indexes]:
        has = f"the keys {some(list(keys), separator=', ')}" if keys else f"{len(subsystem.shards)} shards, from 0"
        raise LookupError(f"{subsystem.name} has {has} (got {', '.join(unknown)})")
    return {indexes[shard] for shard in shards}


def check(asked: Collection[str], roster: Mapping[str, Subsystem], layout: Layout) -> None:
    """A finished result is given up only to a subsystem that is there to replace it."""
    lines = {**roster, **{line.name: line for line in layout.rulings}}
    for name in sorted(asked):
        if name in layout.unchosen:
            why = f"`skip` or `only` leaves {name} out"
        elif name not in lines:
            why = f"{name} is not subscribed"
        elif lines[name].status != "applied":
            why = describe(lines[name])
        else:
            continue
        raise _refused(f"{why}, so it cannot be redone. Its results stay as they are", Reason.CANNOT_RERUN, [name])


def _refused(rule: str, reason: Reason, subsystems: Collection[str]) -> Refusal:
    return Refusal(RunError.RESUME_REFUSED, f"recruit.rerun: {rule}", reason=reason, subsystems=subsystems)
