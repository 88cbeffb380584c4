"""The lanes of one round at the board: taking turns, doing chores, and waking each other."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, lru_cache, partial

from recruiter.aws import Aws
from recruiter.parallel import in_parallel
from recruiter.planning.readiness import tally
from recruiter.scheduling.assignment import Assignment, Ticket
from recruiter.scheduling.boards import BoardTable
from recruiter.scheduling.dispatch import CHORES, Board, Dispatch, Seat
from recruiter.scheduling.follow_up import catch_up
from recruiter.scheduling.lanes import WORN_EVENTS, Lane
from recruiter.store import attempts
from recruiter.store.ledger import Ledger
from recruiter.store.records import Plan, PlannedSubsystem, Previous, Run, Tally, UnknownOutcome

WOKEN_AT_ONCE = 256  # Each of those wakes more.
PAUSE_READS_A_SECOND = 10  # by all of a run's lanes
INSPECTORS = 40  # how many sleepers ask after the other lanes at a timeout, since DescribeExecution is scarce


@dataclass(frozen=True)
class Scheduler:
    """The lanes of one round."""

    aws: Aws
    board_table: Callable[[Run, int], BoardTable]
    read_pauses: Callable[[], Collection[str]]
    run_id: str
    number: int

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.aws.store, self.run_id)

    @cached_property
    def dispatch(self) -> Dispatch:
        return Dispatch(self.ledger.round(self.number))

    @cached_property
    def table(self) -> BoardTable:
        return self.board_table(self.dispatch.round.run, self.number)

    @cached_property
    def previous(self) -> Callable[[int], Previous]:
        return lru_cache(maxsize=64)(self.ledger.previous)

    def assignment(self, ticket: Ticket) -> Assignment:
        subsystem = self._subsystems[ticket.subsystem]
        doubt = self._doubts.get(subsystem.job_id(ticket.shard))
        return Assignment(self.aws, self.dispatch.round.run, subsystem, ticket, doubt)

    def is_paused(self, subsystem: str) -> bool:
        """Parameter Store takes few requests, so the more lanes a run has, the less often each of them asks."""
        record = self.dispatch.round
        lanes = min(self.dispatch.places, sum(map(len, record.todo.values())))
        waited = self.aws.clock.now() - (record.run.began_at or record.run.started_at)
        period = waited // timedelta(seconds=max(1, lanes / PAUSE_READS_A_SECOND))
        return period > 0 and not record.run.options.invoke and subsystem in self._paused(period)

    @cached_property
    def _paused(self) -> Callable[[int], Collection[str]]:
        return lru_cache(maxsize=1)(lambda _period: self.read_pauses())

    def move_on(self, lane: Lane, *, timed_out: bool) -> Lane | None:
        """Leave the last seat, do any chores, and take a job, a rest or leave. None if a twin of the lane is ahead."""
        assert lane.seat
        dispatch, turn, worn = self.dispatch, lane.seat.turn + 1, lane.events >= WORN_EVENTS
        if lane.unrivalled and not worn:
            board = self.table.move(dispatch.carry_on(lane.number, lane.seat))
        else:
            board = self.table.read()
        while (seat := board.seats[lane.number]).turn < turn or (seat.turn == turn and seat.doing in CHORES):
            board = self.table.move(dispatch.choose(board, lane.number, turn, self._do(seat), worn=worn))
        if seat.turn > turn:
            return None
        rank = board.rank(lane.number) if seat.doing == "idle" else 0
        if seat.doing == "idle" and timed_out and rank < INSPECTORS and self._deserted(board):
            board = self.table.halt()
        self.wake(board)
        working = seat.doing == "job"
        unrivalled = working and dispatch.unrivalled(board, seat.subject)
        return lane.changed(seat=seat, unrivalled=unrivalled, rank=rank, naps=0 if working else lane.naps + timed_out)

    def wake(self, board: Board) -> None:
        """A lane stores its token and then looks at the board. We have moved, and now look for tokens."""
        if wanted := min(self.dispatch.to_wake(board), WOKEN_AT_ONCE):
            sleepers = self.table.sleepers()
            while wanted and (batch := list(itertools.islice(sleepers, wanted))):
                wanted -= sum(in_parallel(partial(self.aws.rouse, self.table), batch))

    @cached_property
    def _subsystems(self) -> dict[str, PlannedSubsystem]:
        return {subsystem.name: subsystem for subsystem in self.dispatch.subsystems}

    @cached_property
    def _doubts(self) -> dict[str, UnknownOutcome]:
        return {doubt.job_id: doubt for doubt in self.dispatch.round.plan.doubts}

    @cached_property
    def _plan(self) -> Plan:
        """With the settled jobs, which only chores need."""
        plan = self.ledger.plan()
        assert plan
        return plan

    def _do(self, seat: Seat) -> Tally | None:
        if seat.doing == "gather":
            self.ledger.record_previous(self._plan, seat.subject)
        if seat.doing != "close":
            return None
        subsystem, ledger = self.dispatch.subsystems[seat.subject], self.ledger
        claims = ledger.read_claims(ledger.list_claims([subsystem]))
        catch_up(self.aws, self.dispatch.round.run, self._plan, claims, self.aws.clock.now())
        return tally(ledger.close(subsystem.name, list(attempts.jobs(self._plan, [subsystem], {}, claims))))

    def _deserted(self, board: Board) -> bool:
        """Whether every lane that holds anything is dead. Being wrong about that costs only another round."""
        if self.dispatch.to_wake(board):
            return False
        holders = (lane for lane, seat in board.seats.items() if seat.doing in ("job", *CHORES))
        executions = map(self.aws.describe, filter(None, map(self.table.execution_of, holders)))
        return not any(execution is None or execution["status"] == "RUNNING" for execution in executions)
