"""Every team upgrades when it likes, so each part of an earlier release must work with each part of today."""

import json
import subprocess
import sys

import pytest

from tests import released
from tests.rig.account import eventually
from tests.rig.subsystems import ALWAYS, Rig


def errors(job):
    return [attempt["error"] and attempt["error"]["type"] for attempt in job["history"]]


@pytest.fixture(params=["0.1.0", "0.2.0"])
def version(request):
    return request.param


def test_an_earlier_entry_worker_applies_and_declines(rig, releases, version):
    old = releases[version]
    terms = {"ApplyWhen": "old", "Stage": "2", "Shards": "2", "MaxAttempts": "2"}
    with rig.enlisted("veteran", "lambda", rig.outputs["Function"], old / "entry_worker", **terms):
        roles = {"a": rig.function(), "b": rig.function(needs=["veteran?"]), "veteran": {"act": {"fail": {1: 1}}}}
        run, without = rig.play(given={"old": True}, **roles), rig.play(**roles)
        assert (run.ending, without.ending) == ("succeeded", "succeeded")
    assert rig.called(run) == [("a", 0), ("b", 0), ("veteran", 0), ("veteran", 1), ("veteran", 1)]
    assert rig.calls(run)[-1].job["previous"] == {"veteran": [run.job("veteran", n)["result"] for n in (0, 1)]}
    assert (without.answers["veteran"], rig.called(without)) == ("declined", [("a", 0), ("b", 0)])


def test_an_earlier_agent_runs_retries_and_times_out(rig, releases, version):
    old = releases[version]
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
    assert job["shard"].get("key") == {"0.1.0": None, "0.2.0": "acme"}[version]


@pytest.fixture
def old_rig(account, releases, version, tmp_path):
    """Today's subsystems and agent, around an earlier Integration."""
    rig = Rig(account, tmp_path, "old", source=releases[version] / "integration")
    with rig.agent(slots=4):
        yield rig


def ran_on(run):
    """By what its functions wrote, since they might have imported today's package instead of their own."""
    if run.recruiter.keys(f"runs/{run.id}/stages/1/start.json"):
        return "0.1.0"
    return "today's" if "kind" in json.loads(run.recruiter.read(f"runs/{run.id}/run.json")) else "0.2.0"


def test_todays_entry_worker_and_agent_work_for_an_earlier_recruiter(old_rig, version):
    rig = old_rig
    run = rig.start(
        {"chain": True}, rig.script(decision={"apply": True, "shards": 2}, second={"act": {"fail": {1: 1}}})
    )
    roles = {
        "a": rig.command(fail={0: 1}, max_attempts=2),
        "b": rig.command(hang={0: 1}, max_attempts=2, timeout_seconds=12),
    }
    commands = rig.start({}, rig.script(**roles))
    assert run.statuses == {"first": ["succeeded"] * 2, "second": ["succeeded"] * 3, "third": ["succeeded"]}
    assert rig.calls(run)[-1].job["previous"] == {"second": [run.job("second", n)["result"] for n in range(3)]}
    assert (commands.ending, commands.answers["third"]) == ("succeeded", "declined")
    assert [errors(commands.job(name)) for name in "ab"] == [["CommandFailed", None], ["TimedOut", None]]
    assert ran_on(run) == version


def every_kind(rig, **script):
    kinds = {"a": rig.function, "b": rig.machine, "c": rig.command}
    return {name: kind(shards=2, **script) for name, kind in kinds.items()} | {"d": rig.function(stage=2)}


@pytest.mark.parametrize("version", ["0.1.0"])
def test_a_run_of_0_1_0_is_resumed_after_the_upgrade_with_nothing_run_twice(account, old_rig):
    rig = old_rig
    failed = rig.start({}, rig.script(**every_kind(rig, fail={0: 1})))
    assert (failed.ending, ran_on(failed)) == ("Recruit.JobsFailed", "0.1.0")

    account.deploy("integration", rig.name, RecruiterName=rig.name)
    run = rig.resume(failed, **every_kind(rig))
    assert (run.ending, rig.called(run)) == ("succeeded", [(name, 0) for name in "abcd"])
    assert [job["job_id"] for job in run.report["jobs"]] == [job["job_id"] for job in failed.report["jobs"]]
    previous = rig.calls(run)[-1].job["previous"]
    assert [[result["in"] for result in previous[name]] for name in "abc"] == [[run.id, failed.id]] * 3


@pytest.mark.parametrize("version", ["0.2.0"])
def test_an_upgrade_from_0_2_0_loses_nothing_of_a_run_that_is_going_and_its_dates_go_on(account, old_rig):
    rig = old_rig

    def billing(amount, **script):
        return rig.function(shards=["acme", "globex"], rows={"invoices": amount}, **script)

    done = rig.play(a=billing(1), b=rig.function(rows={"usage": 1}))
    failed = rig.play(a=billing(1, fail={1: 1}))
    assert (done.ending, failed.ending) == ("succeeded", "Recruit.JobsFailed")
    caught = rig.play({"max_concurrency": 6}, **every_kind(rig, held=[0], rows={"usage": 5}))
    for name in "abc":
        caught.record(name, "outcome", shard=1)
    eventually(lambda: len(rig.calls(caught)) == 6)
    assert ran_on(caught) == "0.2.0"

    account.deploy("integration", rig.name, RecruiterName=rig.name)
    rig.release(caught, *"abc")
    assert caught.ending == "succeeded"
    calls = rig.calls(caught)
    assert sorted(call.job["job_id"] for call in calls) == sorted(job["job_id"] for job in caught.report["jobs"])
    assert [[result["in"] for result in calls[-1].job["previous"][name]] for name in "abc"] == [[caught.id] * 2] * 3
    assert rig.published("usage", caught.day) == [("a", 5), ("a", 5), ("b", 5), ("b", 5)]
    assert [rig.state(run.day) for run in (done, failed, caught)] == ["complete", "failed", "complete"]

    healthy = {"a": billing(2), "b": rig.function(rows={"usage": 2})}
    idle = rig.play({"date": done.day}, **healthy)
    assert (rig.called(idle), ran_on(idle)) == ([], "today's")
    corrected = rig.play({"date": done.day, "rerun": ["a/acme"]}, **healthy)
    finished = rig.play({"date": failed.day}, a=billing(2))
    assert (rig.called(corrected), rig.called(finished)) == ([("a", 0)], [("a", 1)])
    assert finished.job("a", 1)["job_id"] == failed.job("a", 1)["job_id"]
    assert rig.published("invoices", done.day) == [("acme", 2), ("globex", 1)]
    assert rig.published("usage", done.day) == [("b", 1)]
    assert rig.published("invoices", failed.day) == [("acme", 1), ("globex", 2)]
