"""From a date's jobs, the answers and the request to what is reused, run, kept and removed.

Nothing that is finished is removed unless somebody asks.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from recruiter.contract.errors import some
from recruiter.contract.recruiting import NOT_LISTED
from recruiter.planning import answers, graph, refusals
from recruiter.planning.answers import Lines, has_left, offer_of
from recruiter.planning.changes import Changes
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
    listed: Collection[str] = ()
    """Those whose offers hold the keys of their `ForEach` already."""
    not_taken: list[str] = field(default_factory=list)
    earlier: set[str] = field(default_factory=set)
    """The subsystems that had jobs before this run."""
    left_out: LeftOut = field(init=False)
    _unlisted: set[str] = field(init=False)
    """Those that had yet to read a list when the last run ended."""

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.run)

    def carry_out(self, redo: Redo) -> None:
        run, lines, holdings = self.run, self.lines, self.holdings
        self._forget_stand_ins()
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
        for own in subsystems.values():
            if own.name not in self.earlier:
                self._extend(own)
        self.changes.kept += redo.mark(run, lines, holdings)
        refusals.check_renames(run, renamed, holdings)
        self._note_departures()

        for name in graph.in_order({name: own.planned.settings for name, own in subsystems.items()}):
            own = subsystems[name]
            self._decline_with_needs(own.planned, subsystems)
            line = lines.get(name)
            if name not in self.earlier and not offer_of(line, run):
                own.jobs = []
            elif name in left_out or (line and line.status in ("silent", "error")):
                self.changes.kept += [(own, job) for job in own.jobs if job.to_be_redone]
                self._extend(own)
            elif (offer := offer_of(line, run)) and own.planned.settings.for_each:
                self._follow(own, offer)
            elif offer:
                self._take(own, offer, unfinished=name in unfinished)
            else:
                self._withdraw(own, replaced=name in renamed or any(holdings.rivals(name)))
                if own.planned.settings.listed_in and self._keys_for(own):
                    own.planned = own.planned.model_copy(update={"missed_list": True})
            if not own.jobs and not offer_of(line, run) and (name not in self.earlier or name in self.changes.shrunk):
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
        for need in planned.settings.required:
            declined = need in self.lines and self.lines[need].status == "declined"
            if declined and need not in on_date and need not in self.left_out:
                answers.overrule(self.lines, planned.name, "declined", f"It needs {need}, which declined")
                return True
        return False

    def _withdraw(self, own: DateSubsystem, *, replaced: bool = False) -> None:
        """For a subsystem that declines, has left or has no shards. What is still unfinished after this fails."""
        own.planned = own.planned.model_copy(update={"to_replan": False})
        if self.run.unlisted == "drop":
            self.changes.remove(own, lambda job: replaced or not job.finished)
        else:  # A correction that has failed is given up only on request.
            self.changes.keep(own, lambda job: job.to_be_redone and (not job.tried or self.run.unlisted == "keep"))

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
        listed = offered.keys
        own.unkeep(offered)
        if own.planned.to_replan:
            self.changes.replan(own, offered)
            return
        if own.keyed and self.run.unlisted == "drop":
            self.changes.remove(own, lambda job: not job.finished and job.key not in listed)
        new = _new_jobs(own, offered)
        if own.keyed and offered.keyed and (unfinished or own.planned.replanned):
            own.jobs += new
        elif new:
            self._pass_over(offered, new)

    def _follow(self, own: DateSubsystem, offer: PlannedSubsystem) -> None:
        if not own.finished:
            refusals.check_move(self.run, own.planned, offer)
        offered = own.offer_of_list(offer.settings.shards) if own.name in self.listed else self._keys_for(own)
        if not offered:
            return
        if own.planned.to_replan:
            settings = offered.planned.settings.model_copy(update={"params": offer.settings.params})
            offered.planned = offered.planned.model_copy(update={"settings": settings})
        if offered.planned.awaits_list != own.name or not own.keyed:
            self.changes.follow(own, offered)
        elif own.planned.to_replan:
            self.changes.replan(own, offered)
        own.extend(offered)

    def _extend(self, own: DateSubsystem) -> None:
        """Even a `ForEach` that does not run gets its source's new keys, so that their lack is seen."""
        if offered := self._keys_for(own):
            own.extend(offered)

    def _keys_for(self, own: DateSubsystem) -> DateSubsystem | None:
        """What a `ForEach` is offered. One over a list has its own keys and a stand-in, unless nothing can change."""
        settings = own.planned.settings
        if not (source := self.holdings.subsystems.get(settings.source or "")):
            return None
        if not settings.listed_in:
            return own.offer(source)
        if own.finished and source.finished and own.name not in self._unlisted and source.name not in self.changes.lost:
            return None
        had = [job.listed_as for job in own.jobs if job.listed_as and job.key != NOT_LISTED]
        return own.offer_of_list([*had, NOT_LISTED], awaits_list=own.name)

    def _forget_stand_ins(self) -> None:
        subsystems = self.holdings.subsystems
        self._unlisted = {
            name for name, own in subsystems.items() if own.planned.awaits_list or own.planned.missed_list
        }
        for name in self._unlisted:
            own = subsystems[name]
            own.planned = own.planned.model_copy(update={"awaits_list": None, "missed_list": False})
            own.jobs = [job for job in own.jobs if job.key != NOT_LISTED]
            if not own.jobs:
                del subsystems[name]

    def _pass_over(self, offered: DateSubsystem, new: list[DateJob]) -> None:
        name = offered.name
        self.not_taken += map(offered.name_of, new)
        shards = some([str(job.job_key) for job in new], separator=", ")
        reason = f"It now has shards that this date lacks: {shards}. Only `rerun` or a redo takes them in"
        answers.overrule(self.lines, name, "applied", reason)

    def _spread_removals(self, before: list[PlannedSubsystem]) -> None:
        """By the graph that still has the subsystems which were removed."""
        if self.changes.lost:
            remaining = self.holdings.subsystems
            self.holdings.subsystems = {s.name: remaining.get(s.name) or DateSubsystem(s, []) for s in before}
            self.holdings.spread_staleness(self.changes.lost)
            self.holdings.subsystems = remaining


def _joins_anew(own: DateSubsystem, offer: PlannedSubsystem | None) -> bool:
    """It had no shards, or before it began it took another `ForEach`, or moved to an account that they are not for."""
    if not offer:
        return False
    changed = (offer.account, offer.settings.for_each) != (own.planned.account, own.planned.settings.for_each)
    if not own.jobs:  # A `ForEach` stays, so that its lack of its source's new keys is seen.
        return changed or not own.planned.settings.for_each
    return changed and not own.planned.has_run


def _new_jobs(own: DateSubsystem, offered: DateSubsystem) -> list[DateJob]:
    had = own.keys
    return [job for job in offered.jobs if job.job_key not in had]
