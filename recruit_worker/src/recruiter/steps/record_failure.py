"""Record Failure: find out what an error means, make sure that the worker has stopped, and decide what follows."""

import random
from datetime import datetime, timedelta
from typing import Literal

from recruiter.contract import Model, limits
from recruiter.contract.errors import JobError, failure
from recruiter.scheduling.assignment import Assignment, Ticket
from recruiter.scheduling.lanes import OTHER_EVENTS, Again, Lane, ToBackOff
from recruiter.steps.context import Context
from recruiter.store import attempts
from recruiter.store.records import NextAttempt
from recruiter.workers import task_errors
from recruiter.workers.base import Busy, Ending, NotStarted
from recruiter.workers.task_errors import Caught


class Event(Model):
    lane: Lane
    ticket: Ticket
    caught: Caught

    @property
    def run_id(self) -> str:
        return self.lane.run_id


class ToOutwait(Model):
    next: Literal["outwait"] = "outwait"
    lane: Lane
    ticket: Ticket
    call: Caught
    wait_seconds: int
    why: str


def record_failure(context: Context, event: Event) -> ToBackOff | ToOutwait | Again:
    lane, ticket, caught, now = event.lane.older(OTHER_EVENTS), event.ticket, event.caught, context.clock.now()
    work, caught_at = context.scheduler(lane.run_id, lane.round).assignment(ticket), ticket.caught_at or now
    news = _explain(context, work, caught, caught_at)
    if isinstance(news, Busy):
        seconds = news.wait_seconds(caught_at, now)
        return ToOutwait(
            lane=lane, ticket=ticket.changed(caught_at=caught_at), call=caught, wait_seconds=seconds, why=news.why
        )
    if isinstance(news, NotStarted):
        # A queue has been waited at for a heartbeat already. A throttled worker needs a pause.
        failures = min(ticket.deferrals + 1, 5)
        seconds = 0 if caught.timed_out else attempts.back_off_seconds(work.run, failures, now, random.Random())
        deferred = ticket.changed(deferrals=ticket.deferrals + 1, waiting_since=news.waiting_since, caught_at=None)
        return ToBackOff(lane=lane, ticket=deferred, wait_seconds=seconds)

    outcome = work.conclude(news)
    if outcome.status != "retry":
        return Again(
            lane=lane.after(outcome),
            last_job=f"{ticket.job} {outcome.status}" + (f" ({outcome.error})" if outcome.error else ""),
        )
    retry = Ticket.of(work.subsystem, ticket.shard, NextAttempt(claim=ticket.claim + 1, attempt=ticket.attempt + 1))
    seconds = attempts.back_off_seconds(work.run, ticket.attempt, now, random.Random())
    return ToBackOff(lane=lane, ticket=retry, wait_seconds=seconds)


def _explain(context: Context, work: Assignment, caught: Caught, at: datetime) -> Ending | Busy | NotStarted:
    since = work.ticket.waiting_since or at
    if caught.never_started:
        if at < since + timedelta(seconds=limits.THROTTLED_SECONDS):
            return NotStarted(since)
        message = f"The worker could not be started for hours. {caught.as_failure()}"
        return Ending(at, error=failure(JobError.THROTTLED, message))
    if (link := work.worker.link) and caught.not_linked:
        return Ending(at, error=failure(JobError.NOT_LINKED, link.broken))
    if caught.unreachable:
        return Ending(at, error=task_errors.unreachable(caught, work.subsystem.arn, context.settings.name))
    return work.worker.caught(work.claim, caught, at, since)
