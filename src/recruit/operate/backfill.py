"""Running a range of dates. It keeps no state of its own, so it can be interrupted, and given again anywhere.

All that it has done is in the runs' names, which each date's index lists. A name is known before its run starts, so two
backfills that meet at a date start one run between them.
"""

import contextlib
import itertools
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

from pydantic import Field

from recruit.errors import Usage
from recruit.operate import dates, history
from recruit.operate.deployment import Deployment, NameTaken
from recruiter.api import Ledger, in_parallel, request
from recruiter.contract import JsonObject, Model
from recruiter.contract.errors import Refusal

SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.1, 5


class Step(Model):
    """What a date needs."""

    run_date: date
    action: Literal["nothing", "start", "resume", "follow"]
    run_id: str | None = None
    """The run that is complete, to be resumed or to be followed."""
    runs: list[str] = Field(default=[], exclude=True)
    """All that the date has had."""


@dataclass(frozen=True)
class Backfill:
    deployment: Deployment
    first: date
    last: date
    skip: list[str]
    """The standing job's."""
    redo: int = 0
    """Numbers the redos of this range."""

    @classmethod
    def open(cls, deployment: Deployment, first: date, last: date, *, redo: bool) -> Self:
        """A redo goes on with the last one of its range, unless that has completed every date."""
        if last > (tomorrow := deployment.calendar().tomorrow(deployment.clock.now())):
            raise Usage(f"--to must not be later than tomorrow, {tomorrow}, since such a run would not be published")
        try:
            _, options = request.parse_schedule_input(deployment.standing_orders.read().schedule_input)
        except Refusal as refusal:
            raise Usage(str(refusal)) from refusal
        if not redo:
            return cls(deployment, first, last, options.skip)
        pattern = re.compile(rf"redo(\d+)-{first:%Y%m%d}-{last:%Y%m%d}-")
        names = itertools.chain.from_iterable(deployment.dates.runs().values())
        latest = max((int(found[1]) for name in names if (found := pattern.match(name))), default=0)
        begun = cls(deployment, first, last, options.skip, latest)
        unfinished = latest and any(step.action != "nothing" for step in begun.steps())
        return begun if unfinished else cls(deployment, first, last, options.skip, latest + 1)

    @property
    def name(self) -> str:
        return f"{f'redo{self.redo}' if self.redo else 'backfill'}-{self.first:%Y%m%d}-{self.last:%Y%m%d}"

    def steps(self) -> list[Step]:
        return list(in_parallel(self.step, dates.between(self.first, self.last)))

    def step(self, day: date) -> Step:
        nights = self.deployment.nights
        every = counted = nights.runs(day).get(day, [])
        if self.redo:  # Only what has run since this redo reached the date.
            counted = list(itertools.dropwhile(lambda name: not name.startswith(f"{self.name}-"), every[::-1]))[::-1]
        newest = counted and (history.last_resume(self.deployment.store, counted[0]) or counted[0])
        # The execution first: once it has ended, what it publishes is there.
        execution = self.deployment.execution(newest) if newest else None
        official = nights.official(day)
        if official and official.status == "succeeded" and (not self.redo or official.run_id in counted):
            return Step(run_date=day, action="nothing", run_id=official.run_id)
        if newest and execution and execution.running:
            return Step(run_date=day, action="follow", run_id=newest)
        if newest and (run := Ledger(self.deployment.store, newest).run()) and run.standing_input:
            return Step(run_date=day, action="resume", run_id=newest, runs=every)
        return Step(run_date=day, action="start", runs=every)

    def carry_out(self, days: list[date], parallel: int) -> Iterator[tuple[Step, history.PastRun | None]]:
        """Gives each date once when its run has begun, with None, and again when that has ended. Each has one try."""
        waiting, going, pause = deque(days), list[Step](), SHORTEST_POLL_SECONDS
        while waiting or going:
            while waiting and len(going) < parallel:
                step = self._begin(self.step(waiting.popleft()))
                going += [step] * (step.action != "nothing")
                yield step, None
            ended = [step for step in going if self._has_ended(str(step.run_id))]
            for step in ended:
                going.remove(step)
                yield step, history.look_up(self.deployment, str(step.run_id))
            pause = SHORTEST_POLL_SECONDS if ended else min(pause * 1.2, LONGEST_POLL_SECONDS)
            if going and not ended:
                self.deployment.clock.sleep(pause)

    def _begin(self, step: Step) -> Step:
        """Gives the step with the run that is now to be followed."""
        if step.action in ("nothing", "follow"):
            return step
        options: JsonObject = {"standing": True, "date": str(step.run_date)}
        if step.action == "resume":  # Without whatever somebody has told an earlier resume to leave out.
            options = {"resume": step.run_id, "only": [], "skip": [*self.skip], "publish": None}
        prefix = f"{self.name if self.redo else 'backfill'}-{step.run_date:%Y%m%d}"
        names = (f"{prefix}-{number}" for number in itertools.count(len(step.runs) + 1))
        run_id = next(name for name in names if not (name in step.runs or self._is_spent(name)))
        with contextlib.suppress(NameTaken):
            self.deployment.start({"recruit": options | {"backfill": self.name}}, run_id)
        return step.changed(run_id=run_id)

    def _is_spent(self, run_id: str) -> bool:
        """By a run that never reached the date's index, or whose records have expired."""
        execution, run = self.deployment.execution(run_id), Ledger(self.deployment.store, run_id).run()
        return bool(run.refusal if run else execution and not execution.running)

    def _has_ended(self, run_id: str) -> bool:
        execution = self.deployment.execution(run_id)
        return not execution.running if execution else Ledger(self.deployment.store, run_id).ended() is not None
