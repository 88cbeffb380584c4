"""From answers to a graph: who is in the run, in what order, and what becomes of those whose needs are not there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from recruiter.contract import ABSENT, JobSettings, Options, Subsystem, limits
from recruiter.planning import graph
from recruiter.store.records import Absent, PlannedSubsystem, RosterLine


@dataclass(frozen=True)
class Layout:
    subsystems: list[PlannedSubsystem]
    """With `stage` and `needs` worked out, and in a plan's order."""
    rulings: list[Subsystem]
    absent: list[Absent]
    unchosen: set[str]
    """By `only` or `skip`."""
    stages: set[int]
    """Those of the subsystems that declined or were skipped, which `previous` does not reach across."""


def lay_out(
    drafts: Mapping[str, PlannedSubsystem], roster: Mapping[str, RosterLine], options: Options, earlier: Collection[str]
) -> Layout:
    """`earlier` were in the plan that is resumed, and stay in it even if unchosen, so that none is forgotten.

    One that has run keeps its place whatever others now answer, since its results must not be lost.
    """
    lines = {name: line.public() for name, line in roster.items()}
    declared = {name: draft.settings for name, draft in drafts.items()}
    others = {name: line.settings or JobSettings() for name, line in roster.items() if name not in drafts}
    stage = graph.stages(others | declared)
    chosen = graph.with_what_they_wait_for(options.only, declared, stage) if options.only else stage.keys()
    unchosen = (stage.keys() - chosen) | set(options.skip)

    def rule(name: str, status: str, reason: str) -> None:
        line = lines.get(name) or Subsystem(name=name, status="missing")
        lines[name] = line.changed(status=status, reason=limits.clip(reason), code=None)

    for name, way in graph.cycles(declared).items():
        if not drafts[name].has_run:
            rule(name, "error", f"Its needs form a cycle: {way}")
            del declared[name]
    spellings = {name.lower(): name for name in lines}
    for name, settings in list(declared.items()):  # An optional need that is misspelt would be passed over for ever.
        meant = [spellings[need.lower()] for need in settings.needed if need not in lines and need.lower() in spellings]
        if meant and not drafts[name].has_run:
            rule(name, "error", f"Its needs spell {meant[0]} in another letter case")
            del declared[name]
    for name in unchosen - (declared.keys() & {*options.skip, *earlier}):
        rule(
            name,
            "skipped",
            "It is paused, or recruit.skip names it" if name in options.skip else "recruit.only leaves it out",
        )
        declared.pop(name, None)

    planned: dict[str, PlannedSubsystem] = {}
    for name in graph.in_order(declared):
        settings = declared[name]
        # A need that is not planned is declined, not subscribed, or a failure that the dependant must not run without.
        status = {
            need: lines[need].status if need in lines else "missing" for need in settings.needed if need not in planned
        }
        required = [need for need in status if need in settings.needs]
        if (declined := [need for need in required if status[need] == "declined"]) and not drafts[name].has_run:
            rule(name, "declined", f"It needs {declined[0]}, which declined")
            continue
        for need in (need for need in required if status[need] == "missing" and name not in unchosen):
            rule(need, "missing", f"{name} needs it, but it is not subscribed")
            stage[need] = min(stage.get(need, stage[name]), stage[name])
        needs = [
            need for need in settings.needed if need in required or status.get(need) not in ("declined", "missing")
        ]
        planned[name] = drafts[name].changed(stage=stage[name], needs=needs if settings.needs else None)

    # In a resume, one who is still absent does not hold back a stage that has begun already.
    begun = max((s.stage for s in planned.values() if s.has_run and s.needs is None), default=1)
    outside = [line for name, line in sorted(lines.items()) if name not in planned]
    return Layout(
        subsystems=sorted(planned.values(), key=lambda subsystem: subsystem.stage),
        rulings=[line for name, line in lines.items() if name not in roster or line != roster[name].public()],
        absent=[
            Absent(**dict(line), stage=max(stage[line.name], begun))
            for line in outside
            if line.status in ABSENT or (line.status == "declined" and line.name in options.expect)
        ],
        unchosen=unchosen,
        stages={stage.get(line.name, 1) for line in outside if line.status in ("declined", "skipped")},
    )
