"""Announce: send the one `Run Ended` event.

Not a state: EventBridge calls it when an execution ends, since a stopped execution runs no further state.
"""

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from pydantic import AwareDatetime, Field

from recruiter.contract import Model, Report, Summary
from recruiter.errors import RunError, failure
from recruiter.ledger import Ledger
from recruiter.records import Ended
from recruiter.rules.summary import summarise
from recruiter.steps.context import Recruiter, Reply

MOST_NAMES = 1000  # An event holds 256 KB.


class Event(Model):
    """The detail of a `Step Functions Execution Status Change`."""

    run_id: str = Field(alias="name")
    execution_arn: str = Field(alias="executionArn")
    status: str
    started_at: AwareDatetime = Field(alias="startDate")
    ended_at: AwareDatetime = Field(alias="stopDate")
    error: str | None = None


def announce(recruiter: Recruiter, event: Event) -> Reply:
    ledger = Ledger(recruiter.store, event.run_id)
    run = ledger.run()
    if not (run and run.belongs_to(event.execution_arn, event.started_at)):
        bare = Report(
            run_id=event.run_id, status="stopped", input={}, started_at=event.started_at, ended_at=event.ended_at
        )
        return _send(recruiter, event, summarise(_as_it_ended(bare, event), recruiter.settings.name, None))

    ledger.store.write_once(ledger.keys.record("ended"), Ended(ended_at=event.ended_at))
    if ledger.store.find(ledger.keys.record("summary"), Summary):
        return {"announced": "before"}
    if report := ledger.report():
        summary = summarise(report, recruiter.settings.name, ledger.report_uri)
    else:
        summary = summarise(_as_it_ended(ledger.stopped(run, event.ended_at), event), recruiter.settings.name, None)
    reply = _send(recruiter, event, summary)
    ledger.store.write_once(ledger.keys.record("summary"), summary)  # Last: better two alerts than none.
    return reply


def _as_it_ended(stopped: Report, event: Event) -> Report:
    """An execution that left no report was not always stopped by somebody."""
    if event.status == "ABORTED":
        return stopped
    kind = RunError.TIMED_OUT if event.status == "TIMED_OUT" else event.error or RunError.CRASHED
    return stopped.model_copy(update={"status": "failed", "error": failure(kind, "")})


def _send(recruiter: Recruiter, event: Event, summary: Summary) -> Reply:
    detail = summary.model_copy(update={"failed": summary.failed[:MOST_NAMES], "absent": summary.absent[:MOST_NAMES]})
    reply = recruiter.events.put_events(
        Entries=[
            {
                "Source": "recruit",
                "DetailType": "Run Ended",
                "Resources": [event.execution_arn],
                "Detail": detail.model_dump_json(),
            }
        ]
    )
    if reply["FailedEntryCount"]:
        raise RuntimeError(f"EventBridge did not take the event: {reply['Entries'][0].get('ErrorCode')}")

    metrics = EphemeralMetrics(namespace="Recruit", service=recruiter.settings.name)
    metrics.add_metric(f"Runs{summary.status.title()}", MetricUnit.Count, 1)
    metrics.add_metric("SubsystemsFailed", MetricUnit.Count, len(summary.failed))
    metrics.add_metric("SubsystemsAbsent", MetricUnit.Count, len(summary.absent))
    metrics.add_metric("RunSeconds", MetricUnit.Seconds, (event.ended_at - event.started_at).total_seconds())
    metrics.flush_metrics()
    return {"announced": summary.status}
