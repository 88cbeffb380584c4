"""Write Report: every run ends here, however it went."""

import contextlib
import json
from collections import Counter
from datetime import date
from typing import Any, Literal

from pydantic import Field, ValidationError

from recruiter.contract import Aggregate, Failure, Model, Report, limits
from recruiter.contract.errors import REFUSALS, Refusal, RunError, failure
from recruiter.reporting.snapshot import Snapshot
from recruiter.steps import publishing
from recruiter.steps.context import Context, RunEvent
from recruiter.steps.upgrade import UPGRADED
from recruiter.store import results
from recruiter.store.bucket import Store
from recruiter.store.ledger import Ledger
from recruiter.store.records import Run
from recruiter.store.results import Results
from recruiter.workers.task_errors import Caught


class Arrival(Model):
    """The machine's state on reaching this step. At most one of these is set."""

    refusal: Failure | None = None
    crash: str | None = Field(default=None, alias="Error")
    crash_cause: str | None = Field(default=None, alias="Cause")
    aggregator_reply: dict[str, Any] | None = None
    aggregator_error: Caught | None = None

    @property
    def error(self) -> Failure | None:
        if self.crash:
            return failure(RunError.CRASHED, str(Caught(Error=self.crash, Cause=self.crash_cause).as_failure()))
        return self.refusal


class Event(RunEvent):
    state: Arrival


class Output(Model):
    """Of the execution."""

    status: str
    run_id: str
    run_date: date
    published: bool
    report_uri: str
    jobs: dict[str, int]
    results: Results | None


class ToSucceed(Model):
    next: Literal["succeed"] = "succeed"
    output: Output


class ToFail(Model):
    next: Literal["fail"] = "fail"
    error: str
    cause: str


def write_report(context: Context, event: Event) -> ToSucceed | ToFail:
    ledger = context.ledger(event.run_id)
    try:
        event.refuse_redrive()
    except Refusal as refusal:
        return _failed(refusal.failure, _how_to_resume(event.run_id))
    run = ledger.run()
    if event.state.error and not (run and run.belongs_to(event.execution_arn, event.started_at)):
        return _failed(event.state.error)
    assert run

    report = publishing.compare_columns(context, _compose(context, ledger, run, event.state))
    report = ledger.record_report(publishing.decide(context, run, report))
    publishing.carry_out(context, run, report)
    if report.error and not run.options.invoke:  # A failed execution would set off the alarm.
        resumable = report.error.type not in REFUSALS and not run.options.dry_run
        return _failed(report.error, f"Report: {ledger.report_uri}", *[_how_to_resume(run.run_id)] * resumable)
    jobs = results.by_subsystem((node.subsystem for node in report.graph), report.jobs)
    output = Output(
        status=report.status,
        run_id=run.run_id,
        run_date=run.run_date,
        published=report.published,
        report_uri=ledger.report_uri,
        jobs=Counter(job.status for job in report.jobs),
        results=results.gather(context.store, jobs, limits.OUTPUT_RESULTS_BYTES),
    )
    return ToSucceed(output=output)


def _compose(context: Context, ledger: Ledger, run: Run, state: Arrival) -> Report:
    snapshot, aggregate, error = Snapshot.take(ledger, run), _aggregate(context.store, state), state.error
    if aggregate and (cause := aggregate.error):
        error = failure(RunError.AGGREGATION_FAILED, str(cause), subsystems=cause.subsystems)
    elif not (error or snapshot.verdict):  # An execution of the first release had got as far as its aggregator.
        error = UPGRADED
    report = snapshot.ended(context.clock.now(), error)
    return report.changed(jobs=results.inline(context.store, report.jobs), aggregate=aggregate)


def _aggregate(store: Store, state: Arrival) -> Aggregate | None:
    if caught := state.aggregator_error:
        with contextlib.suppress(ValidationError):  # An aggregator may say whose fault it is, as Integration's does.
            told = Failure.model_validate_json(caught.raised or "")
            return Aggregate(error=told.changed(message=limits.clip(told.message)))
        return Aggregate(error=caught.as_failure())
    if state.aggregator_reply is None:
        return None
    listed = returned = state.aggregator_reply.get("Payload")
    manifest_uri = None
    if isinstance(returned, dict) and str(returned.get("manifest_uri")).startswith(store.uri("tables/")):
        listed = json.loads(store.get(store.key(manifest_uri := returned["manifest_uri"])))
    try:
        return Aggregate(tables=listed["tables"], manifest_uri=manifest_uri)  # type: ignore[index]
    except (ValidationError, TypeError, KeyError):
        return Aggregate(result=returned)


def _how_to_resume(run_id: str) -> str:
    return f"To finish the run, start a new execution with {limits.encode({'recruit': {'resume': run_id}}).decode()}"


def _failed(error: Failure, *advice: str) -> ToFail:
    return ToFail(error=error.type, cause=". ".join([error.message.rstrip("."), *advice]))
