"""Every date and side run of one recruiter, and what a run does to them."""

import copy
from dataclasses import dataclass, field, replace

from tests.histories.model import redoing, tables
from tests.histories.model.date import NOT_ASKED, Date
from tests.histories.model.facts import APPLIES, LEFT_OUT, Answer, Violation
from tests.histories.model.request import Refused, split, understand
from tests.histories.model.roll import call_roll
from tests.histories.model.working import Adopting, Working


@dataclass
class Recruiter:
    dates: dict = field(default_factory=dict)
    """By day, and side runs by the name of their first run."""
    requests: dict = field(default_factory=dict)
    slots_taken: set = field(default_factory=set)
    last_fed: dict = field(default_factory=dict)
    """For each team, the greatest day on which it succeeded, and its tables then."""

    def state(self, day):
        return self.dates[day].state if day in self.dates else "missing"

    def follow(self, run, doubt):
        try:
            self._follow(run, doubt)
        except Refused:
            if run.log:
                raise Violation("a run that should do nothing called a worker", run.log[0]) from None

    def _follow(self, run, doubt):
        def stopped_by_now():
            if run.stopped and not run.log and doubt.either():
                raise Refused

        stopped_by_now()
        request = understand(run, self.requests, self.dates)
        if not request.dry_run:
            self.requests[run.name] = request
        stopped_by_now()
        if request.dry_run or request.slot in self.slots_taken:
            raise Refused
        if request.slot:
            self.slots_taken.add(request.slot)
        stopped_by_now()
        if run.stopped and doubt.either():  # The stop came too late to matter.
            run = replace(run, stopped=False)
        found, roll = self._work(request, run, doubt)
        if not request.side:
            self._publish(request.day, roll, run, doubt)
        elif request.publish and not run.stopped:
            self._adopt(found, roll, request, run, doubt)

    def _work(self, request, run, doubt):
        found = copy.deepcopy(self.dates.get(request.side or request.day)) or Date(request.input)
        anew = request.redo and not request.only
        if found.input != request.input and not anew and found.state not in ("complete", "stale"):
            raise Refused
        roll = call_roll(found, request, run)
        for name in [*request.only, *request.skip, *request.tolerate]:
            if name not in roll.says and (len(name) > 1 or doubt.either()):
                raise Refused
        applied = [name for name in roll.chosen if roll.says[name] == APPLIES]
        paused = [name for name in roll.chosen if roll.says[name] == LEFT_OUT]
        if not (applied or found.parts) and (not paused or doubt.either()):
            raise Refused

        found.input = request.input
        found.slots += [request.slot] if request.slot else []
        Working(found, request, roll, run, self._plan(found, request, roll, run, doubt), doubt).go_through()
        return found, roll

    def _plan(self, found, request, roll, run, doubt):
        redoing.mark(found, request, roll)
        place = request.side or request.day
        if place not in self.dates:
            found.standing = dict.fromkeys(roll.says.keys() - roll.chosen, NOT_ASKED)
        self.dates[place], found.stopped = found, run.stopped
        self._settle_departures(found, request, run)
        stuck = redoing.reshape(found, request, roll, doubt)
        for part in found.parts.values():
            part.known |= found.parts.keys() - found.gone
        return stuck

    def _settle_departures(self, found, request, run):
        found.gone = found.parts.keys() - run.answers.keys()
        for old, new in tables.may_replace(found) if request.unlisted else ():
            found.parts[new].known.add(old)
            if request.unlisted == "drop":
                for job in found.parts[old].jobs.values():
                    job.ask_again()

    def _publish(self, day, roll, run, doubt):
        found = self.dates[day]
        for name, part in found.parts.items():
            if part.successes and self.last_fed.get(name, (day,))[0] <= day:
                self.last_fed[name] = day, part.tables
        seen = run.published.get(day, {})
        last_fed = {name: fed for name, (_, fed) in self.last_fed.items()}
        tables.publish(
            found, roll.offers, last_fed, lambda table: not run.stopped or seen.get(table) != found.published.get(table)
        )

    def _adopt(self, side, side_roll, request, run, doubt):
        blocking = tables.blockers(side, side_roll.offers)
        ready = {name: part for name, part in side.parts.items() if part.successes and name not in blocking}
        if not ready:
            return
        redo = replace(request, side=None, redo=True, only=list(ready), rerun=[], stale=False, skip=[])
        answers = {name: Answer(APPLIES, part.offer) for name, part in ready.items()}
        run = replace(run, answers=run.answers | answers, paused=set(), log=[])
        found = self.dates.get(request.day) or Date(split(run.schedule_input)[0])
        roll = replace(call_roll(found, redo, run), chosen=set(ready))
        roll.says |= dict.fromkeys(ready, APPLIES)
        adopting = Adopting(found, redo, roll, run, self._plan(found, redo, roll, run, doubt), doubt)
        adopting.side = side
        adopting.go_through()
        self._publish(request.day, roll, run, doubt)
