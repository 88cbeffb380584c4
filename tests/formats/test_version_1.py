"""`v1/` is a bucket as format version 1 wrote it, and every release must read it. Never edit it: add a `v2/`.

It holds a run that was stopped, its resume that failed, and that one's resume that finished.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from aggregator.contract import Manifest
from recruit.operate import history
from recruit.operate.deployment import Deployment
from recruit.operate.observer import Observer
from recruit.views.page import render
from recruiter.contract import Answer, Publication, Report, Summary
from recruiter.contract.commands import Pickup, Receipt
from recruiter.store.records import Ended, Jobs, Link, Outcome, Run, Start
from recruiter.store.version1 import Plan, Roster
from tests.rules.world import World, applies

BUCKET = "v1-nightly-recruiter-76550a52-b6f-bucket-afa202682dd24"
FOLDER = Path(__file__).with_name("v1")
STORED = {file.relative_to(FOLDER).as_posix(): file.read_bytes() for file in FOLDER.rglob("*") if file.is_file()}
MODELS = {
    "answers/*/*": Answer,
    "index/*/*": Link,
    "run.json": Run,
    "roster.json": Roster,
    "plan.json": Plan,
    "*.start.json": Start,
    "*.outcome.json": Outcome,
    "*.pickup.json": Pickup,
    "*.receipt.json": Receipt,
    "stages/*/end.json": Jobs,
    "succeeded.json": Jobs,
    "report.json": Report,
    "ended.json": Ended,
    "summary.json": Summary,
    "successor.json": Link,
    "manifest.json": Manifest,
    "latest.json": Publication,
}
# A stage's first two files only told its Map's children what the plan, the run and the results hold.
BARE = ("stages/*/start.json", "stages/*/jobs.json", "results/*/*", "results/*/*/*", "*.csv")


@pytest.fixture
def world():
    world = World(bucket=BUCKET)
    world.memory.objects |= STORED
    return world


def test_every_record_opens_whole():
    records = [key for key in STORED if not any(map(Path(key).match, BARE))]
    assert len(records) == 68
    for key in records:
        (model,) = (model for pattern, model in MODELS.items() if Path(key).match(pattern))
        record = model.model_validate_json(STORED[key])
        opened = record.model_dump(mode="json", exclude_unset=True)
        if model is Run:  # It writes only the options that differ from the default.
            opened["options"] = record.options.model_dump(exclude_unset=True)
        assert opened == json.loads(STORED[key]), key


def test_the_command_shows_each_run_as_it_was(world):
    deployment = Deployment(world.memory, BUCKET, "nightly")
    reports = {run.run_id: Observer(deployment, run.run_id).report() for run in history.recent(deployment, 10)}
    assert [(report.status, [job.status for job in report.jobs]) for report in reports.values()] == [
        ("partial", ["succeeded", "succeeded", "succeeded", "discarded"]),
        ("failed", ["succeeded", "failed", "skipped", "skipped"]),
        ("stopped", ["succeeded", "stopped", "skipped", "skipped"]),
    ]
    assert "The command exited with 99" in render(reports["finished"])


def test_a_resume_finishes_it_with_the_stored_results(world):
    trace = world.run({"c": applies(stage=2)}, resume="finished")
    assert (trace.report.status, trace.ran) == ("succeeded", [("c", 1)])
    job = trace.calls[0].job
    assert (job.job_id, job.input) == ("c-1-139f99137d454a0c", {"date": "2026-04-01"})
    assert job.previous == json.loads(STORED["results/finished/before-stage-2.json"])


def test_a_stopped_run_is_resumed_under_its_job_ids_and_says_what_it_repeats(world):
    del world.memory.objects["runs/stopped/successor.json"]
    world.states.now = datetime(2027, 6, 1, tzinfo=UTC)  # Step Functions has forgotten the attempt that was open.
    trace = world.run({"a": applies(), "b": applies(), "c": applies(stage=2)}, resume="stopped")
    assert (trace.report.status, trace.ran) == ("succeeded", [("b", 0), ("c", 0), ("c", 1)])
    assert [job.job_id for job in trace.report.jobs] == [
        f"{job}-139f99137d454a0c" for job in ("a-0", "b-0", "c-0", "c-1")
    ]
    assert [job.repeats for job in trace.report.jobs] == [None, "stopped", None, None]
    assert trace.call("c").job.previous["a"] == [json.loads(STORED["results/stopped/a/0.json"])]


def test_a_newcomer_joins_a_stage_that_was_final_and_no_success_runs_again(world):
    trace = world.run({"c": applies(stage=2), "late": applies()}, resume="finished")
    assert (trace.ran, trace.report.stale) == ([("late", 0), ("c", 1)], ["c[0]"])


def test_it_is_a_side_run_whose_resume_leaves_what_was_published(world):
    trace = world.run({"c": applies(stage=2)}, resume="stopped")
    assert (trace.ran, trace.report.side_run) == ([("c", 1)], True)
    assert {key: world.memory.objects[key] for key in STORED} == STORED
