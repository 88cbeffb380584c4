"""From a date's jobs, the answers and the request to what is reused, run, kept and removed.

Nothing that is finished is removed unless somebody asks.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from recruiter.contract import Failure, limits
from recruiter.contract.errors import JobError, failure, some
from recruiter.planning import answers, graph, refusals
from recruiter.planning.answers import Lines, has_left, offer_of
from recruiter.planning.holdings import DateJob, DateSubsystem, Holdings
from recruiter.planning.layout import LeftOut, choose, lay_out
from recruiter.planning.redo import Redo
from recruiter.store.records import PlannedSubsystem, Run


@dataclass
class Revision:
    """It changes the holdings and the lines that it is given."""

    run: Run
    lines: Lines
    holdings: Holdings
    unasked: set[str] = field(default_factory=set)
    """Subsystems to leave as they stand, besides those that `only` leaves out."""
    kept: list[tuple[DateSubsystem, DateJob]] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    not_taken: list[str] = field(default_factory=list)
    held: dict[str, Failure] = field(default_factory=dict)
    """The subsystems that cannot be redone until somebody gives `unlisted`."""
    earlier: set[str] = field(default_factory=set)
    """The subsystems that had jobs before this run."""
    left_out: LeftOut = field(init=False)
    _shrunk: set[str] = field(default_factory=set)
    _lost: set[str] = field(default_factory=set)
    """The subsystems that have had a job removed, and those that have had a result removed."""

    def carry_out(self, redo: Redo) -> None:
        run, lines, holdings = self.run, self.lines, self.holdings
        subsystems = holdings.subsystems
        for name, own in list(subsystems.items()):
            if _joins_anew(own, offer_of(lines.get(name), run)) or (name in redo.whole and not own.jobs):
                del subsystems[name]
        self.earlier = set(subsystems)
        drafts = answers.drafts(run, lines, holdings, redo.whole)
        self.left_out = left_out = choose(drafts, lines, run.options, self.unasked)
        self._forget_those_that_never_apply(drafts)
        layout = lay_out(drafts, lines, run.options, left_out, self.earlier)
        newcomers = [s for s in layout.subsystems if s.name not in self.earlier and s.name not in left_out]
        renamed = refusals.renames(lines, holdings, newcomers)

        holdings.subsystems = subsystems = {
            s.name: DateSubsystem(s, subsystems[s.name].jobs) if s.name in subsystems else DateSubsystem.offered(s)
            for s in layout.subsystems
        }
        unfinished = {name for name, own in subsystems.items() if not all(job.success for job in own.jobs)}
        self.kept += redo.mark(run, lines, holdings, layout.subsystems)
        refusals.check_renames(run, renamed, holdings)
        self._note_departures()

        for name in graph.in_order({name: own.planned.settings for name, own in subsystems.items()}):
            own = subsystems[name]
            self._decline_with_needs(own.planned, subsystems)
            line = lines.get(name)
            if name not in self.earlier and not offer_of(line, run):
                own.jobs = []
            elif name in left_out or (line and line.status in ("silent", "error")):
                self.kept += [(own, job) for job in own.jobs if job.to_be_redone]
            elif offer := offer_of(line, run):
                self._take(own, offer, unfinished=name in unfinished)
            else:
                self._withdraw(own, replaced=name in renamed or any(holdings.rivals(name)))
            if not own.jobs and not offer_of(line, run) and (name not in self.earlier or name in self._shrunk):
                del subsystems[name]
        self._spread_removals(layout.subsystems)

    def _note_departures(self) -> None:
        for name, own in self.holdings.subsystems.items():
            peers = own.planned.peers
            if not has_left(self.lines.get(name)):
                peers = None
            elif self.run.options.unlisted == "keep":
                peers = sorted(self.holdings.subsystems)
            elif peers is None:
                peers = sorted(self.earlier)
            own.planned = own.planned.model_copy(update={"peers": peers})

    def _forget_those_that_never_apply(self, drafts: dict[str, PlannedSubsystem]) -> None:
        """They decline by their needs. One was planned only if the need was unheard then, and it never began."""
        for name in graph.in_order({name: draft.settings for name, draft in drafts.items()}):
            if not drafts[name].has_run and self._decline_with_needs(drafts[name], drafts):
                del drafts[name]
                self.earlier.discard(name)

    def _decline_with_needs(self, planned: PlannedSubsystem, on_date: Collection[str]) -> bool:
        """Whether it does. A need that declines and has jobs on the date still feeds its dependants."""
        line = self.lines.get(planned.name)
        if not (line and line.status == "applied"):
            return False
        for need in planned.settings.needs:
            declined = need in self.lines and self.lines[need].status == "declined"
            if declined and need not in on_date and need not in self.left_out:
                answers.overrule(self.lines, planned.name, "declined", f"It needs {need}, which declined")
                return True
        return False

    def _withdraw(self, own: DateSubsystem, *, replaced: bool = False) -> None:
        """For a subsystem that declines, has left or has no shards. What is still unfinished after this fails."""
        own.planned = own.planned.model_copy(update={"to_replan": False})
        if self.run.unlisted == "drop":
            self._remove(own, lambda job: replaced or not job.finished)
        else:  # A correction that has failed is given up only on request.
            self._keep(own, lambda job: job.to_be_redone and (not job.tried or self.run.unlisted == "keep"))

    def _take(self, own: DateSubsystem, offer: PlannedSubsystem, *, unfinished: bool) -> None:
        if not own.finished:
            refusals.check_move(self.run, own.planned, offer)
        if own.name not in self.earlier:
            own.planned = own.planned.model_copy(update={"to_replan": False})
            return
        if self.run.unlisted == "drop":  # It gives up the results that the shards replaced.
            own.planned = own.planned.model_copy(update={"reshaped": False})
        offered = DateSubsystem.offered(offer)
        if not offered.jobs and own.successes:
            self._withdraw(own)
            return
        listed = {job.key for job in offered.jobs}
        for job in own.jobs:
            job.kept = job.kept and (job.key not in listed or own.planned.settings.run_once)
        if own.planned.to_replan:
            self._replan(own, offered)
            return
        if own.keyed and self.run.unlisted == "drop":
            self._remove(own, lambda job: not job.finished and job.key not in listed)
        new = _new_jobs(own, offered)
        if own.keyed and offered.keyed and (unfinished or own.planned.replanned):
            own.jobs += new
        elif new:
            self._pass_over(offered, new)

    def _replan(self, own: DateSubsystem, offered: DateSubsystem) -> None:
        before, now = own.planned.settings, offered.planned.settings
        changes: dict[str, object] = {"to_replan": False, "replanned": True}
        if own.keyed and offered.keyed:
            if not self._take_keys(own, offered):
                return
        elif any(job.finished for job in own.jobs):  # With RunOnce, they may not be replaced.
            now = before
        elif own.keyed and self.run.unlisted != "drop" and own.successes:
            self._hold(own, own.jobs, "Give unlisted: drop to replace them with its shards, which now have no keys")
            return
        elif (before.shards, before.params, own.planned.indexes) != (now.shards, now.params, None):
            changes["reshaped"] = own.planned.reshaped or (bool(own.successes) and self.run.unlisted != "drop")
            self._replace(own, offered)
        settings = before.model_copy(update={"shards": now.shards, "params": now.params})
        own.planned = own.planned.model_copy(update=changes | {"settings": settings})

    def _take_keys(self, own: DateSubsystem, offered: DateSubsystem) -> bool:
        """False if it is held."""
        listed = {job.key for job in offered.jobs}
        if self.run.unlisted == "drop":
            self._remove(own, lambda job: not job.finished and job.key not in listed)
        elif self.run.unlisted == "keep":
            self._keep(own, lambda job: job.to_be_redone and job.key not in listed)
        elif unlisted := [job for job in own.jobs if job.to_be_redone and job.key not in listed]:
            self._hold(own, unlisted, "Give unlisted: keep to keep their results, or unlisted: drop to remove them")
            return False
        had = {job.key: job for job in own.jobs}
        for job in offered.jobs:
            if job.key in had and not had[job.key].finished:
                had[job.key].listed_as = job.listed_as
        own.jobs = [had.pop(job.key, job) for job in offered.jobs] + list(had.values())
        return True

    def _replace(self, own: DateSubsystem, offered: DateSubsystem) -> None:
        """Other shards divide the work in another way, so no result of the old ones can stand in for a new one."""
        replaced = 0 if own.keyed or offered.keyed else len(offered.jobs)
        self._remove(own, lambda job: job.index >= replaced)
        for old in own.jobs:
            new = offered.jobs[old.index]
            new.generation, new.first_started_at = old.generation, old.first_started_at
        own.jobs = offered.jobs

    def _hold(self, own: DateSubsystem, jobs: list[DateJob], choices: str) -> None:
        keys = some([limits.clip(str(job.key), 60) for job in jobs], separator=", ")
        message = f"{own.name} no longer lists keys that it has on this date: {keys}. {choices}"
        self.held[own.name] = failure(JobError.KEYS_UNLISTED, message, subsystems=[own.name])

    def _pass_over(self, offered: DateSubsystem, new: list[DateJob]) -> None:
        name = offered.name
        self.not_taken += map(offered.name_of, new)
        shards = some([job.key or str(job.index) for job in new], separator=", ")
        reason = f"It now has shards that this date lacks: {shards}. Only `rerun` or a redo takes them in"
        answers.overrule(self.lines, name, "applied", reason)

    def _keep(self, own: DateSubsystem, chosen: Callable[[DateJob], bool]) -> None:
        for job in filter(chosen, own.jobs):
            job.keep()
            self.kept.append((own, job))

    def _remove(self, own: DateSubsystem, chosen: Callable[[DateJob], bool]) -> None:
        if removed := list(filter(chosen, own.jobs)):
            self.removed += map(own.name_of, removed)
            self._shrunk.add(own.name)
            if any(job.success for job in removed):
                self._lost.add(own.name)
            own.jobs = [job for job in own.jobs if not chosen(job)]

    def _spread_removals(self, before: list[PlannedSubsystem]) -> None:
        """By the graph that still has the subsystems which were removed."""
        if self._lost:
            remaining = self.holdings.subsystems
            self.holdings.subsystems = {s.name: remaining.get(s.name) or DateSubsystem(s, []) for s in before}
            self.holdings.spread_staleness(self._lost)
            self.holdings.subsystems = remaining


def _joins_anew(own: DateSubsystem, offer: PlannedSubsystem | None) -> bool:
    """It had no shards, or it has moved before it began, and one account's shards and params are not for another."""
    if not offer:
        return False
    return not own.jobs or (offer.account != own.planned.account and not own.planned.has_run)


def _new_jobs(own: DateSubsystem, offered: DateSubsystem) -> list[DateJob]:
    had = {job.key or job.index for job in own.jobs}
    return [job for job in offered.jobs if (job.key or job.index) not in had]
