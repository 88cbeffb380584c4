"""Announce: send the one `Run Ended` event.

Not a state: EventBridge calls it when an execution ends, since a stopped execution runs no further state.
"""

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from recruiter.contract import Summary
from recruiter.executions import Execution
from recruiter.records import Ended
from recruiter.rules.summary import summarise
from recruiter.steps.context import Recruiter, Reply, now

MOST_NAMES = 1000  # An event holds 256 KB.


def announce(recruiter: Recruiter, event: Execution) -> Reply:
    ledger = recruiter.ledger(event.run_id)
    run = ledger.run()
    if not (run and run.belongs_to(event.execution_arn, event.started_at)):
        return _send(recruiter, event, summarise(event.unrecorded(), recruiter.settings.name, None))

    ledger.store.write_once(ledger.keys.record("ended"), Ended(ended_at=event.ended_at or now()))
    if ledger.summary():
        return {"announced": "before"}
    if report := ledger.report():
        summary = summarise(report, recruiter.settings.name, ledger.report_uri)
    else:
        summary = summarise(event.explain(ledger.stopped(run, event.ended_at)), recruiter.settings.name, None)
    reply = _send(recruiter, event, summary)
    ledger.store.write_once(ledger.keys.record("summary"), summary)  # Last: better two alerts than none.
    return reply


def _send(recruiter: Recruiter, event: Execution, summary: Summary) -> Reply:
    names = {field: getattr(summary, field)[:MOST_NAMES] for field in ("succeeded", "failed", "absent")}
    detail = summary.model_copy(update=names)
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
    metrics.add_metric("RunSeconds", MetricUnit.Seconds, ((event.ended_at or now()) - event.started_at).total_seconds())
    metrics.flush_metrics()
    return {"announced": summary.status}
