"""Events, alerts, the schedule and an aggregator of one's own."""

import contextlib
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.rig.account import eventually
from tests.rig.inbox import Inbox
from tests.rig.runs import Recruiter, Run
from tests.rig.subsystems import Rig


@pytest.fixture(scope="module")
def shared_watched(account, tmp_path_factory):
    """A rig with alerts on, and what it sends to EventBridge and to the alert topic."""
    rig = Rig(account, tmp_path_factory.mktemp("watched"), "watched", AlertEmail="on-call@example.com")
    events, alerts, rule = Inbox(account, "events"), Inbox(account, "alerts"), account.unique("run-ended")
    with contextlib.ExitStack() as undo:
        for inbox in (events, alerts):
            undo.callback(account["sqs"].delete_queue, QueueUrl=inbox.url)
        pattern = {"source": ["recruit"], "detail-type": ["Run Ended"], "detail": {"recruiter": [rig.name]}}
        account["events"].put_rule(Name=rule, EventPattern=json.dumps(pattern))
        undo.callback(account["events"].delete_rule, Name=rule)
        account["events"].put_targets(Rule=rule, Targets=[{"Id": "inbox", "Arn": events.arn}])
        undo.callback(account["events"].remove_targets, Rule=rule, Ids=["inbox"])
        account["sns"].subscribe(TopicArn=account.physical(rig.name, "AlertTopic"), Protocol="sqs", Endpoint=alerts.arn)
        yield rig, events, alerts


@pytest.fixture
def watched(shared_watched):
    rig, *inboxes = shared_watched
    return rig.afresh(), *inboxes


def told(watched, run):
    """Waits for the detail of the run's event, and the text of its alert."""
    _, events, alerts = watched
    return (
        eventually(lambda: [event["detail"] for event in events.read() if event["detail"]["run_id"] == run.id])[0],
        eventually(lambda: [alert["Message"] for alert in alerts.read() if run.id in alert["Message"]])[0],
    )


def test_every_run_ends_with_one_event_and_all_but_good_ones_with_an_alert(watched):
    rig, events, alerts = watched
    good = rig.play(a=rig.function())
    assert good.ending == "succeeded"
    failed = rig.play(a=rig.function(fail={0: 1}), b={"raw": "{"}, c=rig.function())
    partial = rig.play(a=rig.function(fail={0: 1}, on_failure="discard"))
    assert failed.execution
    assert partial.execution
    late = rig.play({"timeout_seconds": 8}, a=rig.machine(hang={0: 1}))
    refused = rig.start(text="[]")
    stopped = rig.play(a=rig.machine(hang={0: 1}))
    rig.await_call(stopped, "a")
    stopped.stop()

    expected = [
        (good.id, "succeeded", None, [], []),
        (failed.id, "failed", "Recruit.JobsFailed", ["a"], ["b"]),
        (partial.id, "partial", None, ["a"], []),
        (late.id, "failed", "Recruit.TimedOut", ["a"], []),
        (refused.id, "failed", "Recruit.InvalidInput", [], []),
        (stopped.id, "stopped", None, ["a"], []),
    ]
    ours = {run_id for run_id, *_ in expected}
    for run in (failed, partial, late, refused, stopped):
        told(watched, run)
    details = [event["detail"] for event in events.read() if event["detail"]["run_id"] in ours]
    fields = ("run_id", "status", "error", "failed", "absent")
    assert sorted(tuple(detail[field] for field in fields) for detail in details) == sorted(expected)
    texts = [alert["Message"] for alert in alerts.read()]
    assert [sum(f"recruit status {run_id}" in text for text in texts) for run_id, *_ in expected] == [0, 1, 1, 1, 1, 1]


def test_the_alert_names_an_expected_one_that_declined_and_one_that_a_run_has_made_stale(watched):
    rig, *_ = watched
    event, alert = told(watched, rig.play({"expect": ["b"]}, a=rig.function()))
    assert (event["absent"], "Absent: b." in alert) == (["b"], True)
    joined = rig.resume(rig.play(c=rig.function(stage=2)), b=rig.function(), c=rig.function(stage=2))
    assert (joined.ending, rig.called(joined)) == ("succeeded", [("b", 0)])
    event, alert = told(watched, joined)
    assert (event["made_stale"], "Now stale: c." in alert) == (["c"], True)


def test_the_event_and_the_alert_name_a_job_by_its_key(watched):
    rig, *_ = watched
    with rig.enlisted("billing", "lambda", rig.outputs["Function"], DeciderArn=rig.outputs["Decider"]):
        run = rig.play(decision={"apply": True, "shards": ["globex", "acme"]}, billing={"act": {"fail": {1: 1}}})
        event, alert = told(watched, run)
    assert (event["failed"], event["failed_jobs"]) == (["billing"], ["billing/acme"])
    assert "Failed: billing/acme." in alert


def test_a_schedule_starts_a_run_in_its_time_zone(account):
    run_input = json.dumps({"nightly": True, "recruit": {"min_applicants": 0}})
    schedule = {"Schedule": "cron(* * * * ? *)", "ScheduleTimeZone": "Asia/Tokyo", "ScheduleInput": run_input}
    recruiter = Recruiter.deploy(account, "scheduled", **schedule)
    deployed = account["scheduler"].get_schedule(
        Name=f"recruit-{recruiter.name}", GroupName=f"recruit-{recruiter.name}"
    )
    assert deployed["ScheduleExpressionTimezone"] == "Asia/Tokyo"
    states = account["stepfunctions"]
    started = eventually(lambda: states.list_executions(stateMachineArn=recruiter.machine_arn)["executions"])[0]
    run = Run(recruiter, started["name"], started["executionArn"])
    report = run.report
    assert (report["status"], report["input"]) == ("succeeded", {"nightly": True})
    slot = json.loads(run.execution["input"])["recruit"]["scheduled_at"]
    assert report["run_date"] == str(datetime.fromisoformat(slot).astimezone(ZoneInfo("Asia/Tokyo")).date())
    assert account.delete(recruiter.name)


def test_the_example_aggregator_replaces_ours(account):
    name = account.unique("totals")
    account.deploy("examples/own_aggregator", name, RecruiterName=name)
    account.deploy("subsystems/subsystem_a", f"{name}-a", Recruiter=name)
    report = Recruiter(account, name).start().report
    assert report["aggregate"]["result"] == {"date": report["run_date"], "total": 5, "by_subsystem": {"subsystem-a": 5}}
