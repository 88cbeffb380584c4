"""Shards with keys, from hand-written answers and from real deciders."""

import json
import shutil

import pytest

from tests.rig.account import ROOT, eventually
from tests.rig.runs import Recruiter
from tests.rig.subsystems import ALWAYS, in_turn, peak


def ids(run):
    return {job["shard_key"]: job["job_id"] for job in run.report["jobs"]}


def ran(report):
    return [(job["subsystem"], job["shard_key"]) for job in report["jobs"] if not job["reused"]]


def test_a_job_has_its_key_and_params_and_a_failure_is_named_by_its_key(rig, cast):
    run = rig.play(**cast(a={"shards": [{"key": "緑茶/1", "params": {"seats": 3}}, "acme"], "fail": {1: ALWAYS}}))
    assert run.ending == "Recruit.JobsFailed"
    assert {call.who[1]: call.job["shard"] for call in rig.calls(run)} == {
        0: {"index": 0, "count": 2, "key": "緑茶/1", "params": {"seats": 3}},
        1: {"index": 1, "count": 2, "key": "acme", "params": {}},
    }
    assert [job["shard_key"] for job in run.report["jobs"]] == ["緑茶/1", "acme"]
    assert "a/acme" in run.execution["cause"]


def test_a_resume_keeps_each_keys_job_and_takes_in_a_new_key(rig, cast):
    failed = rig.play(**cast(a={"shards": ["acme", {"key": "globex", "params": 1}], "fail": {1: ALWAYS}}))
    run = rig.resume(failed, **cast(a={"shards": [{"key": "globex", "params": 2}, "initech", "acme"]}))
    assert (run.ending, ids(run).items() > ids(failed).items()) == ("succeeded", True)
    called = sorted((call.job["shard"]["key"], call.job["job_id"]) for call in rig.calls(run))
    assert called == [(key, ids(run)[key]) for key in ("globex", "initech")]


def test_a_key_that_is_given_twice_is_that_subsystems_error(rig):
    run = rig.play(a=rig.function(shards=["acme", {"key": "acme"}]), b=rig.function())
    assert (run.answers["a"], rig.called(run)) == ("error", [("b", 0)])
    assert "acme" in run.subsystem("a")["reason"]


def test_entry_worker_sends_its_needs_its_cap_and_its_deciders_keys(rig):
    terms = {"Needs": "a, ghost?", "MaxConcurrency": "2", "DeciderArn": rig.outputs["Decider"]}
    keys = ["acme", "globex", "initech", "sakura"]
    with rig.enlisted("billing", "lambda", rig.outputs["PatientFunction"], **terms):
        run = rig.play(
            {"max_concurrency": 8},
            a=rig.function(),
            b=rig.function(held=True),
            c=rig.function(needs=["a"], shards=4),
            billing={"act": {"held": True}},
            decision={"apply": True, "shards": keys},
        )
        idle = rig.play(a=rig.function(), decision={"apply": True, "shards": 0})
        eventually(lambda: len(rig.calls_of(run, "billing")) >= 2)
        rig.await_ends(run, "c", 4)
        rig.release(run, "billing", "b")
        assert (run.ending, idle.ending) == ("succeeded", "succeeded")
    calls = rig.calls_of(run, "billing")
    assert (sorted(call.job["shard"]["key"] for call in calls), peak(calls)) == (keys, 2)
    assert in_turn(rig.calls_of(run, "a"), calls)
    assert [list(call.job["previous"]) for call in calls] == [["a"]] * 4
    assert (idle.answers["billing"], rig.called(idle)) == ("applied", [("a", 0)])


@pytest.fixture
def recruiter(account):
    return Recruiter.deploy(account, "tenants")


def test_the_sample_bills_each_tenant_and_redoes_one(account, recruiter):
    sample = "subsystems/tenants", f"{recruiter.name}-sample"
    account.deploy(*sample, Recruiter=recruiter.name, BrokenTenant="acme")
    broken = recruiter.start()
    others = ["succeeded"] * 3
    assert broken.statuses == {
        "extract": ["succeeded", *others],
        "rate": ["failed", *others],
        "invoice": ["skipped", *others],
    }
    assert "rate/acme" in broken.execution["cause"]
    assert "rate/acme" in recruiter.recruit("status", broken.id).stdout

    account.deploy(*sample, Recruiter=recruiter.name, BrokenTenant="none")
    run = recruiter.start({"recruit": {"resume": broken.id}})
    assert ran(run.report) == [("rate", "acme"), ("invoice", "acme")]
    assert run.job("invoice")["result"]["invoice"] == "acme owes $480"

    again = json.loads(recruiter.recruit("resume", run.id, "--rerun", "extract/globex", "--json").stdout)
    assert again["status"] == "succeeded"
    assert ran(again) == [("extract", "globex"), ("rate", "globex"), ("invoice", "globex")]


def test_the_sample_plans_a_thousand_tenants(account, recruiter, tmp_path):
    for nested in ("entry_worker", "export_bucket"):
        shutil.copytree(ROOT / nested, tmp_path / nested)
    sample = shutil.copytree(ROOT / "subsystems/tenants", tmp_path / "subsystems/tenants")
    tenants = {f"tenant-{number:04}": {"seats": number, "price": 9} for number in range(1000)}
    with (sample / "src/extract.py").open("a") as source:
        source.write(f"\nTENANTS = {tenants}\n")
    account.deploy(sample, f"{recruiter.name}-sample", Recruiter=recruiter.name)
    run = recruiter.start({"recruit": {"dry_run": True}})
    assert run.ending == "planned"
    assert [job["shard_key"] for job in run.report["jobs"]] == [*tenants] * 3
    assert recruiter.keys(f"runs/{run.id}/attempts/") == []
