"""Every team upgrades when it likes, so each part of 0.1.0 must work with each part of today."""

import json
import subprocess
import sys

import pytest

from tests import released
from tests.rig.account import eventually
from tests.rig.subsystems import ALWAYS, Rig


def errors(job):
    return [attempt["error"] and attempt["error"]["type"] for attempt in job["history"]]


@pytest.mark.quick
def test_the_entry_worker_of_0_1_0_applies_and_declines(rig, old):
    terms = {"ApplyWhen": "old", "Stage": "2", "Shards": "2", "MaxAttempts": "2"}
    with rig.enlisted("veteran", "lambda", rig.outputs["Function"], old / "entry_worker", **terms):
        roles = {"a": rig.function(), "b": rig.function(needs=["veteran?"]), "veteran": {"act": {"fail": {1: 1}}}}
        run, without = rig.play(given={"old": True}, **roles), rig.play(**roles)
        assert (run.ending, without.ending) == ("succeeded", "succeeded")
    assert rig.called(run) == [("a", 0), ("b", 0), ("veteran", 0), ("veteran", 1), ("veteran", 1)]
    assert rig.calls(run)[-1].job["previous"] == {"veteran": [run.job("veteran", n)["result"] for n in (0, 1)]}
    assert (without.answers["veteran"], rig.called(without)) == ("declined", [("a", 0), ("b", 0)])


def test_the_agent_of_0_1_0_runs_retries_and_times_out(rig, old):
    env = released.environment(old)
    ask = [sys.executable, "-c", "import recruit, recruiter; print(recruit.__file__, recruiter.__file__)"]
    assert subprocess.check_output(ask, env=rig.account.env | env, text=True).count(str(old)) == 2
    with rig.agent(env=env, slots=4):
        run = rig.play(
            a=rig.command(fail={0: 1}, max_attempts=2),
            b=rig.command(hang={0: 1}, max_attempts=2, timeout_seconds=12),
            c=rig.command(needs=["a"], shards=["acme"]),
            d=rig.command(fail={0: ALWAYS}, exit=9, max_attempts=3, on_failure="discard"),
        )
        assert run.ending == "partial"
    assert rig.called(run) == [("a", 0), ("a", 0), ("b", 0), ("b", 0), ("c", 0), ("d", 0)]
    assert [errors(run.job(name)) for name in "ab"] == [["CommandFailed", None], ["TimedOut", None]]
    job = rig.calls_of(run, "c")[0].job
    assert job["previous"] == {"a": [run.job("a")["result"]]}
    assert job["shard"] == {"index": 0, "count": 1}, "That agent hands on no key"


@pytest.fixture
def old_rig(account, old, tmp_path_factory):
    """Today's subsystems and agent, around the Integration of 0.1.0."""
    rig = Rig(account, tmp_path_factory.mktemp("old-rig"), "old", source=old / "integration")
    with rig.agent(slots=4):
        yield rig


def ran_on_0_1_0(run):
    """Only that release's functions write this, so they did not import today's package instead of their own."""
    return run.recruiter.keys(f"runs/{run.id}/stages/1/start.json") != []


def test_todays_entry_worker_and_agent_work_for_the_recruiter_of_0_1_0(old_rig):
    rig = old_rig
    run = rig.play(given={"chain": True}, decision={"apply": True, "shards": 2}, second={"act": {"fail": {1: 1}}})
    commands = rig.play(
        a=rig.command(fail={0: 1}, max_attempts=2), b=rig.command(hang={0: 1}, max_attempts=2, timeout_seconds=12)
    )
    assert run.statuses == {"first": ["succeeded"] * 2, "second": ["succeeded"] * 3, "third": ["succeeded"]}
    assert rig.calls(run)[-1].job["previous"] == {"second": [run.job("second", n)["result"] for n in range(3)]}
    assert (commands.ending, commands.answers["third"]) == ("succeeded", "declined")
    assert [errors(commands.job(name)) for name in "ab"] == [["CommandFailed", None], ["TimedOut", None]]
    assert ran_on_0_1_0(run)


def test_a_run_that_the_upgrade_catches_is_resumed_with_nothing_run_twice(account, old_rig):
    rig = old_rig

    def roles(**script):
        kinds = {"a": rig.function, "b": rig.machine, "c": rig.command}
        return {name: kind(shards=2, **script) for name, kind in kinds.items()} | {"d": rig.function(stage=2)}

    caught = rig.play({"max_concurrency": 6}, **roles(held=[0]))
    for name in "abc":
        caught.record(name, "outcome", shard=1)
    eventually(lambda: len(rig.calls(caught)) == 6)
    assert ran_on_0_1_0(caught)
    planned = json.loads(account.recruit("status", caught.id, "--bucket", rig.bucket, "--json").stdout)["jobs"]

    account.deploy("integration", rig.name, RecruiterName=rig.name)
    rig.release(caught, *"abc")
    assert caught.ending == "Recruit.Upgraded"
    assert f'"resume":"{caught.id}"' in caught.execution["cause"]

    run = rig.resume_stopped(caught, **roles())
    assert (run.ending, rig.called(run)) == ("succeeded", [("d", 0)])
    assert [job["job_id"] for job in run.report["jobs"]] == [job["job_id"] for job in planned]
    calls = rig.calls(caught, run)
    assert sorted(call.job["job_id"] for call in calls) == sorted(job["job_id"] for job in planned)
    assert calls[-1].job["previous"] == {
        name: [{"by": f"{name}/{shard}", "in": caught.id} for shard in (0, 1)] for name in "abc"
    }
