"""What a lane carries from state to state, and the lanes that a round starts with."""

from dataclasses import replace
from typing import Literal

from recruiter.contract import Model
from recruiter.scheduling.assignment import Ticket
from recruiter.scheduling.dispatch import Board, Dispatch, Seat
from recruiter.store.records import NextAttempt

# An execution's history holds 25,000 events. A lane counts the most that each of its turns can have added.
CALL_EVENTS, OTHER_EVENTS = 25, 14
WORN_EVENTS = 16_000  # It takes no further job.
SPENT_EVENTS = 21_000  # It leaves its job to the next round. The rest of the room is for retries of its own steps.


class Lane(Model):
    run_id: str
    round: int
    number: int
    seat: Seat | None = None
    """None if every job of the round has a lane from the start, so that there is no board."""
    unrivalled: bool = False
    events: int = 0
    naps: int = 0
    """Timeouts since it last had a job."""
    rank: int = 0
    """Among the lanes that sleep."""

    def older(self, events: int) -> "Lane":
        return self.changed(events=self.events + events)


class Item(Model):
    """Of the Map."""

    lane: Lane
    ticket: Ticket | None = None


class Again(Model):
    """On to the next job."""

    next: Literal["again"] = "again"
    lane: Lane
    last_job: str


class End(Model):
    next: Literal["end"] = "end"
    why: str


def lay_out(dispatch: Dispatch, number: int) -> tuple[Board, list[Item]]:
    """The Map starts a spare lane only when another ends, which is before the work does only if it is worn."""
    board, run_id = dispatch.opening(), dispatch.round.run.run_id
    jobs = sum(map(len, dispatch.round.todo.values()))
    shared = sum(board.handed.values()) < jobs
    turns = sum(len(dispatch.todo(at)) * s.settings.max_attempts for at, s in enumerate(dispatch.subsystems))
    spares = min(jobs, turns * (CALL_EVENTS + OTHER_EVENTS) // WORN_EVENTS) if shared else 0
    seats = [*board.seats.values(), *[Seat(0, "away")] * spares]
    items = [
        Item(
            lane=Lane(run_id=run_id, round=number, number=lane, seat=seat if shared else None),
            ticket=ticket_for(dispatch, seat) if seat.doing == "job" else None,
        )
        for lane, seat in enumerate(seats)
    ]
    return replace(board, seats=dict(enumerate(seats))), items


def ticket_for(dispatch: Dispatch, seat: Seat) -> Ticket:
    subsystem, shard = dispatch.subsystems[seat.subject], dispatch.todo(seat.subject)[seat.position]
    return Ticket.of(subsystem, shard, dispatch.round.begun.get(subsystem.job_id(shard), NextAttempt()))
