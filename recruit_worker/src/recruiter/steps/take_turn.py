"""Take Turn: begin a run that must not overlap others, once none is in its way."""

from datetime import timedelta
from typing import Literal

from recruiter.contract import Model, Skipped, limits
from recruiter.contract.errors import Refusal, RunError
from recruiter.dates.queue import QueuedRun, in_the_way
from recruiter.steps import beginning
from recruiter.steps.beginning import ToPublish
from recruiter.steps.context import Context, RunEvent, ToReport
from recruiter.store.records import Verdict

SHORTEST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 30, 1800
JUST_STARTED = timedelta(minutes=1)  # Step Functions may not know such an execution yet.


class ToQueue(Model):
    next: Literal["queue"] = "queue"
    behind: str
    wait_seconds: int


def take_turn(context: Context, event: RunEvent) -> ToPublish | ToQueue | ToReport:
    ledger, run = event.load(context)
    if ledger.verdict():  # It was skipped, and the reply was lost.
        return ToReport()
    ahead = _join(context, QueuedRun.of(run), waits=run.overlap == "wait")
    if ahead is None:
        if run.options.backfill:  # The next may belong to it too.
            wake_next(context)
        if run.queued:
            run = run.begun(ledger.record_turn(beginning.turn(context, context.standing_orders.read())))
        return beginning.to_publish(context, run)
    if run.overlap == "skip":
        skipped = Skipped(code="Overlap", message=f"Run {ahead.run_id} had not ended", run_id=ahead.run_id)
        ledger.record_verdict(Verdict(status="skipped", skipped=skipped))
        return ToReport()
    waited = round((context.clock.now() - run.started_at).total_seconds())
    if waited >= limits.QUEUED_SECONDS:
        rule = f"A run may wait {limits.QUEUED_SECONDS // 3600} hours for its turn, and {ahead.run_id} has not ended"
        raise Refusal(RunError.WAITED_TOO_LONG, rule)
    seconds = min(max(waited, SHORTEST_WAIT_SECONDS), LONGEST_WAIT_SECONDS, limits.QUEUED_SECONDS - waited)
    return ToQueue(behind=ahead.run_id, wait_seconds=seconds)


def leave_queue(context: Context, run_id: str) -> None:
    """For a run that has ended. Without this, the next finds that out for itself, at its timeout."""
    table = context.queue_table()
    while True:
        runs, revision = table.read()
        others = [other for other in runs if other.run_id != run_id]
        if others == runs or table.replace(others, revision):
            return wake_next(context)


def wake_next(context: Context) -> None:
    table = context.queue_table()
    any(context.rouse(table, sleeper) for sleeper in table.sleepers())


def _join(context: Context, own: QueuedRun, *, waits: bool) -> QueuedRun | None:
    """Returns the run that is in its way. If none is, it is now going."""
    table = context.queue_table()
    while True:
        runs, revision = table.read()
        if own.changed(going=True) in runs:
            return None
        ahead, gone = None, {own.run_id}
        for other in in_the_way(own, runs):
            if _is_running(context, other):
                ahead = other
                break
            gone.add(other.run_id)
        others = [other for other in runs if other.run_id not in gone]
        if ahead and waits and own not in runs and len(others) >= limits.QUEUED_RUNS:
            raise Refusal(RunError.WAITED_TOO_LONG, f"{len(others):,} runs are waiting already, behind {ahead.run_id}")
        wanted = others if ahead and not waits else [*others, own.changed(going=ahead is None)]
        if set(wanted) == set(runs) or table.replace(wanted, revision):
            return ahead


def _is_running(context: Context, other: QueuedRun) -> bool:
    execution = context.describe(other.execution_arn)
    return execution["status"] == "RUNNING" if execution else context.clock.now() < other.started_at + JUST_STARTED
