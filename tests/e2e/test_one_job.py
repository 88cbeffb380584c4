"""`recruit logs` and `recruit invoke`, with each kind of worker."""

import json

import pytest

from tests.rig.account import eventually
from tests.rig.runs import new_id
from tests.rig.subsystems import ANY_RUN


def said(done):
    return [line for line in (done.stdout + done.stderr).splitlines() if "Working on" in line]


def test_a_functions_attempts_have_their_traceback_and_their_own_lines_even_when_reused(rig):
    roles = {"a": rig.function(shards=3, fail={1: 1}, max_attempts=2, speaks=True), "b": rig.function(fail={0: 1})}
    run = rig.play(**roles)
    failed, mended = run.job("a", 1)["history"]
    assert ", in end\n" in failed["error"]["traceback"][-1]
    assert failed["error"]["request_id"] != mended["request_id"]
    status = rig.recruit("status", run.id).stdout
    assert '    | File "' in status
    assert f"recruit logs {run.id} b/0" in status

    first = rig.recruit("logs", run.id, "a/1", "--attempt", 1, "--follow")
    assert said(first) == ["Working on a/1, attempt 1"]
    assert failed["error"]["request_id"] in first.stderr
    resumed = rig.resume(run, **roles)
    assert resumed.job("a", 1)["reused"]
    last = rig.recruit("logs", resumed.id, "a[1]", "--follow")
    assert said(last) == ["Working on a/1, attempt 2"]
    assert f"Run {run.id} made this attempt" in last.stderr


def test_a_machines_logs_name_the_failing_state_and_hold_its_functions_lines(rig):
    run = rig.play(a=rig.machine(fail={0: 1}, speaks=True))
    assert ", in end\n" in run.job("a")["error"]["traceback"][-1]
    done = rig.recruit("logs", run.id, "a", "--follow")
    assert "The execution failed in state End, with Broken: As the script says" in done.stdout
    assert said(done) == ["Working on a/0, attempt 1"]


def test_a_running_command_shows_its_output_and_leaves_the_runs_folder_as_it_was(rig, agent):
    run = rig.play(a=rig.command(held=True, speaks=True))
    rig.await_call(run, "a")
    eventually(lambda: any(f"/{run.id}:output/" in key for key in rig.keys("commands/")))
    assert said(rig.recruit("logs", run.id, "a")) == ["Working on a/0, attempt 1"]
    assert said(rig.recruit("status", run.id)) == ["a[0] | Working on a/0, attempt 1"]
    rig.release(run, "a")
    assert run.ending == "succeeded"
    listed = [key.rpartition("/")[2] for key in rig.keys("commands/") if f"/{run.id}/" in key]
    assert listed == ["1.pickup.json", "1.receipt.json"]


def test_invoke_runs_one_job_on_an_earlier_runs_results_and_leaves_no_other_trace(rig, cast):
    scripts = {"a": {"shards": ["x", "y"], "needs": ["b"], "speaks": True}, "b": {"result": new_id()}, "c": {}}
    earlier = rig.play(given={"tenant": "acme"}, **cast(**scripts))
    assert earlier.ending == "succeeded"
    assert earlier.summary
    folders = "index/", "dates/", "tables/", "nightly/", f"runs/{earlier.id}/", f"results/{earlier.id}/"
    before = [rig.keys(folder) for folder in folders]
    rig.script(ANY_RUN, **cast(**scripts), d={"delay": 15})  # A trial names itself.

    done = rig.recruit("invoke", "a", "--shard", "y")
    assert (done.returncode, said(done)) == (0, ["    | Working on a/1, attempt 1"]), done.stderr
    trial = rig.run(json.loads(done.stdout)["in"])
    [call] = rig.calls(trial)
    assert (call.who, call.job["input"]) == (("a", 1), {"tenant": "acme"})
    assert call.job["previous"] == {"b": [scripts["b"]["result"]]}
    assert trial.answers["d"] == "skipped"
    assert [rig.keys(folder) for folder in folders] == before


@pytest.mark.parametrize("job_type", ["lambda", "state_machine"])
def test_in_the_sandbox_invoke_first_takes_up_an_edit(rig, tmp_path, job_type):
    if not hasattr(rig.account, "sandbox"):
        pytest.skip("Only the sandbox is updated from a folder")
    folder, stack = tmp_path / "edited", f"{rig.name}-edited-{job_type[0]}"
    rig.account.recruit("new", folder, "--recruiter", rig.name, "--job-type", job_type, check=True)
    file, text = {
        "lambda": (folder / "src/worker.py", "def handler(job, context):\n    return 'WORD'"),
        "state_machine": (
            folder / "worker.asl.json",
            json.dumps({"StartAt": "Say", "States": {"Say": {"Type": "Pass", "Result": "WORD", "End": True}}}),
        ),
    }[job_type]

    def invoke():
        done = rig.recruit("invoke", "edited", "--local")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), "Updated Worker" in done.stderr

    file.write_text(text.replace("WORD", "first"))
    rig.account.deploy(folder, stack)
    try:
        file.write_text(text.replace("WORD", "second"))
        assert invoke() == ("second", True)
        file.write_text(text.replace("WORD", "first"))
        rig.account.deploy(folder, stack)
        assert invoke() == ("first", False)
    finally:
        assert rig.account.delete(stack)
