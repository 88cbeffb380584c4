"""Which lane does what. A lane is a child of the Map, which runs one job after another.

The board says what each lane is doing and how far each subsystem has got. It only keeps lanes out of each other's way:
a job runs at most once by its claim in the bucket, and whatever the board loses is found there by the next round.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from recruiter.planning.graph import Waiters
from recruiter.planning.readiness import readiness
from recruiter.store.records import PlannedSubsystem, Round, Tally

Activity = Literal["away", "idle", "job", "close", "gather"]
CHORES = ("close", "gather")


class Seat(NamedTuple):
    """What a lane is doing. It ends each turn with a job, idle or away, after any number of chores."""

    turn: int
    doing: Activity
    subject: int = 0
    """The subsystem, by its place in the plan. To `gather`, the place in `Plan.sources`."""
    position: int = 0
    """The job, by its place in the subsystem's `Round.todo`."""


@dataclass(frozen=True)
class Board:
    seats: Mapping[int, Seat] = field(default_factory=dict)
    handed: Mapping[int, int] = field(default_factory=dict)
    """How many of each subsystem's jobs have been handed out."""
    busy: Mapping[int, int] = field(default_factory=dict)
    """How many lanes hold one of its jobs. A dead lane keeps its place, since its worker may be running."""
    closed: Mapping[int, Tally | None] = field(default_factory=dict)
    """None while a lane is at it, as in `gathered`."""
    gathered: Mapping[int, bool | None] = field(default_factory=dict)
    halted: bool = False
    """Lanes take nothing more."""

    def rank(self, lane: int) -> int:
        """How many idle lanes come before it."""
        return sum(other < lane and seat.doing == "idle" for other, seat in self.seats.items())

    def without(self, lane: int, tally: Tally | None) -> "Board":
        """As it will be once the lane has left its seat. `tally` is what its `close` found."""
        seat = self.seats[lane]
        board = replace(self, seats={**self.seats, lane: Seat(seat.turn, "away")})
        if seat.doing == "job":
            return replace(board, busy={**self.busy, seat.subject: self.busy[seat.subject] - 1})
        if seat.doing == "close":
            return replace(board, closed={**self.closed, seat.subject: tally})
        return replace(board, gathered={**self.gathered, seat.subject: True}) if seat.doing == "gather" else board

    @property
    def idle(self) -> int:
        return sum(seat.doing == "idle" for seat in self.seats.values())


class Move(NamedTuple):
    """The board takes it only if the lane is still at `leaves`, and what it wants is still free."""

    lane: int
    leaves: Seat
    takes: Seat
    """The board fills in a job's position."""
    tally: Tally | None = None
    jobs: int = 0
    """For a job: how many the subsystem has, how many of them may run at once, and how many of the run's."""
    cap: int = 0
    places: int = 0


class Offer(NamedTuple):
    doing: Activity
    subject: int
    lanes: int = 1
    cap: int = 0


@dataclass(frozen=True)
class Dispatch:
    round: Round

    @property
    def subsystems(self) -> list[PlannedSubsystem]:
        return self.round.plan.subsystems

    @property
    def places(self) -> int:
        return self.round.run.options.max_concurrency

    def todo(self, subject: int) -> list[int]:
        return self.round.todo.get(self.subsystems[subject].name, [])

    @cached_property
    def _waiters(self) -> Waiters:
        return Waiters(self.subsystems)

    def opening(self) -> Board:
        """The board as the Map starts, each lane with its first job if there is one. Subsystems take turns."""
        ready = self._survey(Board())[0]
        sources = {self.subsystems[subject].previous for subject in ready}
        board = Board(gathered={source: True for source in sources if source is not None})
        widths = [[offer.subject] * offer.lanes for offer in self._look(board)[0]]
        firsts = (
            Seat(0, "job", subject, position)
            for position, subjects in enumerate(itertools.zip_longest(*widths))
            for subject in subjects
            if subject is not None
        )
        seats = list(itertools.islice(firsts, self.places))
        handed = {subject: 0 for subject in range(len(self.subsystems)) if self.todo(subject)}
        handed |= {seat.subject: seat.position + 1 for seat in seats}
        if len(seats) < sum(map(len, self.round.todo.values())):
            seats += [Seat(0, "idle")] * (self._width() - len(seats))
        return replace(board, seats=dict(enumerate(seats)), handed=handed, busy=handed)

    def choose(self, board: Board, lane: int, turn: int, tally: Tally | None, *, worn: bool) -> Move:
        leaves = board.seats[lane]
        offers, remaining = self._look(board := board.without(lane, tally))
        if worn or not remaining:
            return Move(lane, leaves, Seat(turn, "away"), tally)
        if offers:  # Chores first, since others wait for them. Then the subsystem that has the fewest lanes.
            offer = min(offers, key=lambda offer: (offer.doing == "job", board.busy.get(offer.subject, 0)))
            jobs = len(self.todo(offer.subject)) if offer.doing == "job" else 0
            return Move(lane, leaves, Seat(turn, offer.doing, offer.subject), tally, jobs, offer.cap, self.places)
        spare = leaves.doing != "idle" and board.idle >= remaining  # Sleepers stay, so enough of them always do.
        return Move(lane, leaves, Seat(turn, "away" if spare else "idle"), tally)

    def carry_on(self, lane: int, seat: Seat) -> Move:
        """To the next job of the same subsystem. No look at the board is needed for that if it is `unrivalled`."""
        return Move(lane, seat, Seat(seat.turn + 1, "job", seat.subject), jobs=len(self.todo(seat.subject)))

    def unrivalled(self, board: Board, subject: int) -> bool:
        """Whether all other jobs that are still to be handed out wait for it. Once true, that stays so."""
        return not self._rivals(subject, self._bits(self._survey(board)[1]))

    def to_wake(self, board: Board) -> int:
        """How many idle lanes have something to do, if only to end."""
        if not board.idle:
            return 0
        offers, remaining = self._look(board)
        return min(board.idle, sum(offer.lanes for offer in offers)) if remaining else board.idle

    def _survey(self, board: Board) -> tuple[list[int], dict[int, int]]:
        """The subsystems that are ready, and how many jobs each that may yet run has left to hand out."""
        closed = {self.subsystems[subject].name: tally for subject, tally in board.closed.items() if tally}
        found = readiness(self.round.plan, self.round.run.options, self.round.tallies | closed)
        states = [found[subsystem.name].state for subsystem in self.subsystems]
        left = {
            subject: jobs
            for subject, state in enumerate(states)
            if state in ("waiting", "ready") and (jobs := len(self.todo(subject)) - board.handed.get(subject, 0))
        }
        return [subject for subject, state in enumerate(states) if state == "ready"], {} if board.halted else left

    def _look(self, board: Board) -> tuple[list[Offer], int]:
        ready, left = self._survey(board)
        return list(self._offers(board, ready, left)), sum(left.values())

    def _offers(self, board: Board, ready: list[int], left: Mapping[int, int]) -> Iterator[Offer]:
        unhanded, free = self._bits(left), self.places - sum(board.busy.values())
        for subject in ready:
            subsystem, busy = self.subsystems[subject], board.busy.get(subject, 0)
            if subject not in left:
                if not busy and subject not in board.closed and self._waiters.of(subsystem.name) & unhanded:
                    yield Offer("close", subject)
            elif subsystem.previous is not None and not board.gathered.get(subsystem.previous):
                if subsystem.previous not in board.gathered:
                    yield Offer("gather", subsystem.previous)
            else:
                # One place is kept from it while others may need one, so that it cannot stall them by being stuck.
                share = self.places - (self.places > 1 and self._rivals(subject, unhanded))
                cap = min(share, subsystem.settings.max_concurrency or share)
                if (lanes := min(left[subject], cap - busy, free)) > 0:
                    yield Offer("job", subject, lanes, cap)

    def _bits(self, subjects: Mapping[int, int]) -> int:
        return sum(1 << subject for subject in subjects)

    def _rivals(self, subject: int, unhanded: int) -> bool:
        return bool(unhanded & ~(1 << subject) & ~self._waiters.of(self.subsystems[subject].name))

    def _width(self) -> int:
        """The most jobs that could run at once, or a few more: subsystems that wait for each other share lanes."""
        chains: list[tuple[str, int]] = []  # the last subsystem of each, and its lanes
        for subject, subsystem in enumerate(self.subsystems):
            if lanes := min(len(self.todo(subject)), subsystem.settings.max_concurrency or self.places):
                before = [chain for chain in chains if self._waiters.of(chain[0]) >> subject & 1]
                if widest := max(before, key=lambda chain: chain[1], default=None):
                    chains.remove(widest)
                chains.append((subsystem.name, max(lanes, widest[1] if widest else 0)))
                if sum(lanes for _, lanes in chains) >= self.places:
                    return self.places
        return sum(lanes for _, lanes in chains)


def nap_seconds(naps: int, rank: int) -> int:
    """A timeout only repairs a lost signal or notices dead lanes, so a few sleepers keep watch for the others."""
    seconds: int = 20 * 4 ** min(naps, 9) * max(1, rank - 3) ** 3
    return min(seconds, 3 * 3600 if rank else 1800)
