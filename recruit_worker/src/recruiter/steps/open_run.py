"""Open Run: check the input, take the run id and the slot, and note who must answer."""

from typing import Any

from recruiter.contract import Skipped
from recruiter.contract.errors import Refusal, RunError
from recruiter.dates import nightly, request
from recruiter.steps import beginning, resume
from recruiter.steps.beginning import ToPublish
from recruiter.steps.context import Context, RunEvent, ToReport
from recruiter.steps.take_turn import ToQueue, take_turn
from recruiter.store.records import Run, Verdict


class Event(RunEvent):
    input: Any


def open_run(context: Context, event: Event) -> ToPublish | ToQueue | ToReport:
    event.refuse_redrive()
    ledger, orders = context.ledger(event.run_id), context.standing_orders.read()
    run = Run(
        run_id=event.run_id,
        execution_arn=event.execution_arn,
        started_at=event.started_at,
        first_started_at=event.started_at,
        options=request.salvage(event.input),
    )
    try:
        payload, options = request.parse(event.input)
        run = run.changed(input=payload, options=options)
        if options.standing:
            payload, options = request.as_standing(payload, options, orders.schedule_input)
        day = options.date or context.calendar.run_date(options.scheduled_at or event.started_at)
        run = run.changed(input=payload, options=options, day=day)
        if options.resume:
            run = resume.admit(context, run, options.resume)
        run = run.changed(
            standing_input=run.standing_input or request.is_standing(run.input, orders.schedule_input),
            overlap=nightly.overlap(run.options, context.settings.schedule_overlap),
        )
        if not run.queued:
            run = run.begun(beginning.turn(context, orders).changed(began_at=run.started_at))
    except Refusal as refusal:
        run = run.changed(refusal=refusal.failure)

    run = ledger.open(run)
    if not run.belongs_to(event.execution_arn, event.started_at):
        raise Refusal(
            RunError.RUN_ID_TAKEN,
            f"The bucket holds a run {run.run_id} from {run.started_at:%Y-%m-%d}. Give the execution another name",
        )
    if run.refusal:
        return ToReport(refusal=run.refusal)
    slot = None if run.options.dry_run else run.options.scheduled_at
    if slot and (holder := context.nights.claim_slot(slot, run.run_id)) != run.run_id:
        skipped = Skipped(code="SlotTaken", message=f"Run {holder} has this slot", run_id=holder)
        ledger.record_verdict(Verdict(status="skipped", skipped=skipped))
        return ToReport()
    if not nightly.why_not_meant_to_publish(run, context.calendar):
        context.nights.index(run)
    return take_turn(context, RunEvent(**dict(event))) if run.queued else beginning.to_publish(context, run)
