"""Stacks come and go by their own deploys."""

import csv
import io
import json

import pytest

from recruit.errors import Problem
from tests.rig.account import ROOT
from tests.rig.runs import Recruiter


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def orders(run):
    return [(row["_subsystem"], row["order_id"], row["date"]) for row in rows(run.table("orders"))]


def shipped(letter, day, tenant=None):
    data = rows((ROOT / f"subsystems/subsystem_{letter}/src/orders.csv").read_text(encoding="utf-8"))
    return [(f"subsystem-{letter}", row["order_id"], day) for row in data if tenant in (None, row["tenant"])]


def join(recruiter, letter, stack=None):
    stack = stack or f"{recruiter.name}-{letter}"
    recruiter.account.deploy(f"subsystems/subsystem_{letter}", stack, Recruiter=recruiter.name)
    return stack


@pytest.fixture(scope="module")
def shared_demo(account):
    name = account.unique("demo")
    account.deploy(".", name, RecruiterName=name)
    return Recruiter(account, name)


@pytest.fixture
def demo(shared_demo):
    return shared_demo.afresh()


def test_subsystems_join_and_leave_while_integration_is_never_updated(account, demo):
    recruiter = Recruiter.deploy(account, "alone")
    events = account["cloudformation"].describe_stack_events(StackName=recruiter.name)["StackEvents"]
    day = {"recruit": {"date": "2026-04-01"}}

    empty = recruiter.start()
    assert empty.ending == "Recruit.TooFewApplicants"
    assert "Nobody is subscribed" in empty.execution["cause"]
    assert recruiter.start({"recruit": {"min_applicants": 0}}).ending == "succeeded"

    a = join(recruiter, "a")
    assert orders(recruiter.start(day)) == shipped("a", "2026-04-01")
    join(recruiter, "b")
    assert orders(recruiter.start(day)) == shipped("a", "2026-04-01") + shipped("b", "2026-04-01")
    assert account.delete(a)
    run = recruiter.start({"recruit": {"date": "2026-04-02"}})
    assert run.answers == {"subsystem-b": "applied"}
    assert orders(run) == shipped("b", "2026-04-02")
    assert account["cloudformation"].describe_stack_events(StackName=recruiter.name)["StackEvents"] == events

    listing = recruiter.recruit("runs")
    assert "subsystem-a is gone" in listing.stdout
    assert list(json.loads(recruiter.recruit("runs", "--json").stdout)["gone"]) == ["subsystem-a"]
    assert demo.keys(f"answers/{run.id}/") == [], "The other recruiter's subsystems heard nothing"

    assert account.delete(f"{recruiter.name}-b")
    assert account.delete(recruiter.name)
    kept = account.recruit("status", run.id, "--bucket", recruiter.bucket, "--json")
    assert json.loads(kept.stdout) == run.report, "The bucket outlives its stack"


@pytest.mark.quick
def test_an_empty_input_merges_exactly_both_exports(demo):
    run = demo.start(text="{}")
    today = run.report["started_at"][:10]
    assert orders(run) == shipped("a", today) + shipped("b", today)
    assert {row["item"] for row in rows(run.table("orders"))} >= {"緑茶", "Rope, 30 m", '27" monitor'}
    output = json.loads(run.execution["output"])
    assert json.loads(demo.read(output["report_uri"])) == run.report
    assert output["results"] == {job["subsystem"]: [job["result"]] for job in run.report["jobs"]}
    assert json.loads(demo.read("tables/latest.json"))["run_id"] == run.id


@pytest.mark.quick
def test_a_sample_declines_a_tenant_that_it_does_not_serve(demo):
    run = demo.start({"tenant": "globex", "recruit": {"date": "2026-04-02"}})
    assert run.answers == {"subsystem-a": "applied", "subsystem-b": "declined"}
    assert "contains(['acme', 'sakura'], tenant)" in run.subsystem("subsystem-b")["reason"]
    assert orders(run) == shipped("a", "2026-04-02", "globex")


def test_runs_at_the_same_time_do_not_mix(demo):
    runs = {day: demo.start({"recruit": {"date": day}}) for day in ("2026-05-01", "2026-05-02", "2026-05-03")}
    for day, run in runs.items():
        assert orders(run) == shipped("a", day) + shipped("b", day)


@pytest.mark.parametrize("name", ["dry-run", "one-day", "one-tenant", "strict"])
def test_the_sample_events_run(demo, name):
    done = demo.recruit("run", "--input", f"@{ROOT}/events/{name}.json", "--json")
    assert json.loads(done.stdout)["status"] == ("planned" if name == "dry-run" else "succeeded")
    assert done.returncode == 0


def test_a_second_subsystem_of_the_same_name_does_not_deploy(demo):
    with pytest.raises(Problem, match=r"already\s+exists"):  # SAM wraps its lines.
        join(demo, "a", f"{demo.name}-twin")
    assert demo.start().answers == {"subsystem-a": "applied", "subsystem-b": "applied"}


def test_the_topic_cannot_be_taken_from_under_its_subscribers(account):
    recruiter = Recruiter.deploy(account, "guarded")
    join(recruiter, "a")
    assert not account.delete(recruiter.name)
    assert account["sns"].list_subscriptions_by_topic(TopicArn=recruiter.topic_arn)["Subscriptions"]
