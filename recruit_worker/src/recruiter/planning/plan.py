"""Which jobs a run has, and which of them it must start. A first run is a resume of nothing."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from recruiter.arns import Arn
from recruiter.contract import JobReport, Subsystem, limits
from recruiter.contract.errors import JobError, Reason, Refusal, RunError, failure, some
from recruiter.planning import rerun
from recruiter.planning.graph import Waiters
from recruiter.planning.layout import Layout, lay_out
from recruiter.planning.verdict import describe
from recruiter.store.records import Plan, PlannedSubsystem, Roster, RosterLine, Run, UnknownOutcome


@dataclass(frozen=True)
class Past:
    """Where the earlier run stopped."""

    plan: Plan = field(default_factory=lambda: Plan(subsystems=[]))
    jobs: Sequence[JobReport] = ()
    doubts: Sequence[UnknownOutcome] = ()
    names: Collection[str] = ()
    """All that its roll call or its options had."""


class TooFewApplicants(Refusal):
    def __init__(self, message: str, rulings: list[Subsystem]) -> None:
        super().__init__(RunError.TOO_FEW_APPLICANTS, message)
        self.rulings = rulings


def make_plan(run: Run, roster: Roster, past: Past) -> Plan:
    lines = {line.name: line for line in roster.subsystems}
    offers = {name: offer for name, line in lines.items() if (offer := offer_of(line, run))}
    begun = {job.subsystem for job in past.jobs if job.history}
    earlier = {s.name: s.changed(has_run=s.has_run or s.name in begun) for s in past.plan.subsystems}
    _check_names(run, lines, past)

    whole, single = rerun.parse(run.options.rerun, offers | earlier)
    asked = whole | single.keys()
    # A job that never succeeded keeps its id, since an attempt may have done half of its work under that.
    succeeded = {(job.subsystem, job.shard) for job in past.jobs if job.status == "succeeded"}
    single = {name: {shard for shard in shards if (name, shard) in succeeded} for name, shards in single.items()}
    moved = {name for name in offers.keys() & earlier.keys() if offers[name].account != earlier[name].account}
    redone = set(whole) | {name for name in moved if not earlier[name].has_run}
    while True:  # One that is redone takes its new place, and so others may come to wait for it.
        drafts = dict(_drafts(run, lines, offers, earlier, redone, single))
        layout = lay_out(drafts, lines, run.options, earlier.keys())
        waiters = Waiters(layout.subsystems)
        if (waiting := waiters.of_any(asked) & earlier.keys()) <= redone:
            break
        redone |= waiting
    rerun.check(asked, lines, layout)
    _check_renames(lines, offers, [s for s in earlier.values() if s.name not in redone], layout, past)
    _check_moves([(earlier[name], offers[name]) for name in sorted(moved - redone - layout.unchosen)])

    ran = waiters.bits(s.name for s in layout.subsystems if s.has_run)
    subsystems = [s.changed(final=s.name not in asked and bool(waiters.of(s.name) & ran)) for s in layout.subsystems]
    _check_size(run, lines, layout)
    jobs = {job.job_id: job for job in past.jobs}
    settled = [job for s in subsystems for job in _settled(s, jobs, lines.get(s.name), s.name in layout.unchosen)]
    subsystems, sources = _with_sources(subsystems, layout, past.plan)
    unfinished = {s.job_id(shard) for s in subsystems for shard in s.shards} if past.doubts else set()
    unfinished -= {job.job_id for job in settled if job.status == "succeeded"}
    unheard = {s.name for s in subsystems if s.name in lines and lines[s.name].status in ("silent", "error")}
    done = {s.name for s in subsystems if s.has_run}  # Their jobs tell whether anything is missing.
    return Plan(
        subsystems=subsystems,
        sources=sources,
        rulings=[*_new_shards(lines, offers, subsystems), *layout.rulings],
        absent=layout.absent,
        excused=sorted((unheard - layout.unchosen) | (set(run.options.skip) - done)),
        settled=settled,
        doubts=[doubt for doubt in past.doubts if doubt.job_id in unfinished],
    )


def offer_of(line: RosterLine, run: Run) -> PlannedSubsystem | None:
    if not (line.settings and line.arn and line.job_type):
        return None
    return PlannedSubsystem(
        name=line.name,
        arn=line.arn,
        job_type=line.job_type,
        settings=line.settings,
        generation=run.fingerprint,
        account=line.account,
    )


def _drafts(
    run: Run,
    lines: Mapping[str, RosterLine],
    offers: Mapping[str, PlannedSubsystem],
    earlier: Mapping[str, PlannedSubsystem],
    redone: Collection[str],
    single: Mapping[str, Collection[int]],
) -> Iterator[tuple[str, PlannedSubsystem]]:
    """A mended worker and its retry rules take effect at once. The jobs themselves change only when redone."""
    for name in {**offers, **earlier}:
        offer, old = offers.get(name), earlier.get(name)
        if old and name not in redone:
            kept = ("stage", "shards", "params", *["needs"] * old.has_run)
            worker = offer if offer and offer.account == old.account else old
            settings = worker.settings.changed(**{setting: getattr(old.settings, setting) for setting in kept})
            shards = old.redone | dict.fromkeys(single.get(name, ()), run.fingerprint)
            yield name, old.changed(arn=worker.arn, job_type=worker.job_type, settings=settings, redone=shards)
        elif offer:
            yield name, offer
        elif (
            old and name in lines and lines[name].status not in ("declined", "missing")
        ):  # Those end as in a fresh run.
            yield name, old.changed(generation=run.fingerprint, redone={}, has_run=False)


def _new_shards(
    lines: Mapping[str, RosterLine], offers: Mapping[str, PlannedSubsystem], subsystems: Iterable[PlannedSubsystem]
) -> Iterator[Subsystem]:
    """A resume keeps the shards that were planned, and says so if that leaves any out."""
    for planned in subsystems:
        offer = offers.get(planned.name, planned)
        if offer.settings.shards != planned.settings.shards:
            known = {planned.key(shard) or str(shard) for shard in planned.shards}
            if new := [key for shard in offer.shards if (key := offer.key(shard) or str(shard)) not in known]:
                cure = f"To take them in, resume with rerun: {planned.name}"
                reason = f"It now has shards that this run lacks: {some(new, separator=', ')}. {cure}"
                yield lines[planned.name].public().changed(reason=limits.clip(reason))


def _settled(
    subsystem: PlannedSubsystem, jobs: Mapping[str, JobReport], line: RosterLine | None, unchosen: bool
) -> Iterator[JobReport]:
    name = subsystem.name
    too_late = failure(JobError.STAGE_FINAL, f"What waits for it has run. To run it, resume with rerun: {name}")
    left_out = failure(JobError.LEFT_OUT, "A pause, or the run's `skip` or `only`, leaves it out")
    now = describe(line) if line else f"{name} is not subscribed"
    withdrawn = failure(JobError.NO_LONGER_APPLIES, f"This job is unfinished, but {now}")
    for shard in subsystem.shards:
        job = jobs.get(subsystem.job_id(shard))
        if job and job.status == "succeeded":
            yield job.changed(reused=True, stage=subsystem.stage)
        elif unchosen:
            yield subsystem.job(shard, "skipped", left_out)
        elif subsystem.final:
            yield job if job and job.status in ("failed", "discarded") else subsystem.job(shard, "skipped", too_late)
        elif not (line and line.status == "applied"):
            yield subsystem.job(shard, "failed", withdrawn)


def _with_sources(
    subsystems: Sequence[PlannedSubsystem], layout: Layout, earlier: Plan
) -> tuple[list[PlannedSubsystem], list[list[str]]]:
    """Whose results each is handed. A stage that has begun is handed the same ones again, whoever has joined since."""
    by_stage: dict[int, list[str]] = {stage: [] for stage in (0, *layout.stages, *(s.stage for s in subsystems))}
    for subsystem in (s for s in subsystems if s.has_run or s.name not in layout.unchosen):
        by_stage[subsystem.stage].append(subsystem.name)
    preceding = {stage: tuple(by_stage[before]) for before, stage in itertools.pairwise(sorted(by_stage))}
    planned = {subsystem.name for subsystem in subsystems}
    begun = {s.stage: s.previous for s in subsystems if s.has_run and s.needs is None and s.previous is not None}
    for stage, source in begun.items():
        preceding[stage] = tuple(name for name in earlier.sources[source] if name in planned)
    places: dict[tuple[str | None, tuple[str, ...]], int] = {}  # Each account gets a copy that only it can read.

    def place(subsystem: PlannedSubsystem) -> int | None:
        if subsystem.needs is None and subsystem.stage == 1:
            return None
        names = preceding[subsystem.stage] if subsystem.needs is None else tuple(subsystem.needs)
        return places.setdefault((subsystem.account, names), len(places))

    return [s.changed(previous=place(s)) for s in subsystems], [list(names) for _, names in places]


def _check_names(run: Run, lines: Mapping[str, RosterLine], past: Past) -> None:
    options = run.options
    had = {*lines, *run.paused, *past.names, *(subsystem.name for subsystem in past.plan.subsystems)}
    needed = {need for line in lines.values() if line.settings for need in line.settings.needed}
    for option, known in (("only", had), ("skip", had | needed), ("tolerate", had | needed)):
        given = getattr(options, option)
        if unknown := [name for name in (given if isinstance(given, list) else ()) if name not in known]:
            rule = f"must name one of {some(sorted(lines), 30, ', ')}" if lines else "names nobody who is subscribed"
            message = f"recruit.{option}: {rule} (got {', '.join(unknown)})"
            raise Refusal(RunError.INVALID_INPUT, message, reason=Reason.UNKNOWN_NAME, subsystems=unknown)


def _check_renames(
    lines: Mapping[str, RosterLine],
    offers: Mapping[str, PlannedSubsystem],
    kept: Sequence[PlannedSubsystem],
    layout: Layout,
    past: Past,
) -> None:
    gone = {s.arn: s.name for s in kept if s.name not in lines or lines[s.name].status == "missing"}
    known = {*past.names, *(subsystem.name for subsystem in past.plan.subsystems), *layout.unchosen}
    for name, offer in offers.items():
        if name not in known and (old := gone.get(offer.arn)):
            raise Refusal(
                RunError.RESUME_REFUSED,
                f"{name} is new and has the worker of {old}, which has gone, so its work would be done and counted "
                f"twice. Give it its old name until this run is finished, or resume with skip: {name}",
                reason=Reason.RENAMED,
                subsystems=[name, old],
            )


def _check_moves(moves: Sequence[tuple[PlannedSubsystem, PlannedSubsystem]]) -> None:
    for old, new in moves:
        before, now = (Arn.parse(each.arn).account for each in (old, new))
        raise Refusal(
            RunError.RESUME_REFUSED,
            f"{old.name} ran in account {before} and now applies from {now}, and two accounts' work is never merged "
            f"under one name. Resume with rerun: {old.name} to redo it all there, or with skip: {old.name}",
            reason=Reason.MOVED,
            subsystems=[old.name],
        )


def _check_size(run: Run, lines: Mapping[str, Subsystem], layout: Layout) -> None:
    subsystems = layout.subsystems
    if len(subsystems) < run.options.min_applicants:
        final = {**lines, **{line.name: line for line in layout.rulings}}
        others = some([describe(line) for line in final.values() if line.status != "applied"])
        why = others or ("Nobody else is subscribed" if lines else "Nobody is subscribed")
        message = f"{len(subsystems)} applied, and min_applicants is {run.options.min_applicants}. {why}"
        raise TooFewApplicants(message, layout.rulings)
    attempts = sum(len(subsystem.shards) * subsystem.settings.max_attempts for subsystem in subsystems)
    for what, count, most in (
        ("stages", len({subsystem.stage for subsystem in subsystems}), limits.STAGES),
        ("jobs", sum(len(subsystem.shards) for subsystem in subsystems), limits.JOBS),
        ("attempts (jobs times MaxAttempts)", attempts, limits.ATTEMPTS_PER_RUN),
    ):
        if count > most:
            raise Refusal(RunError.PLAN_TOO_LARGE, f"A run may have at most {most:,} {what}; this one has {count:,}")
