"""`v2/` is a bucket as format version 2 wrote it, and every release must read it. Never edit it: add a `v3/`.

It holds a scheduled run that was stopped, its resume that failed, and that one's resume that was published.
"""

import json
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import unquote

import pytest

from aggregator.contract import Manifest
from recruit.operate import history, tables
from recruit.operate.deployment import Deployment
from recruit.operate.observer import Observer
from recruiter.contract import Answer, Publication, Report, Summary
from recruiter.contract.commands import Output, Pickup, Receipt
from recruiter.store import records
from tests.rules.estate import Estate
from tests.rules.world import applies

BUCKET = "v2-nightly-recruiter-9692f6df-cb8-bucket-6569297beac9f"
FOLDER = Path(__file__).with_name("v2")
# Windows allows no colon in a file's name.
STORED = {
    unquote(file.relative_to(FOLDER).as_posix()): file.read_bytes() for file in FOLDER.rglob("*") if file.is_file()
}
MODELS = {
    "answers/*/*": Answer,
    "index/*/*": records.Link,
    "nightly/dates/*/*/*": records.Link,
    "nightly/slots/*": records.Link,
    "subscribed.json": records.Subscribed,
    "run.json": records.Run,
    "turn.json": records.Turn,
    "roster.json": records.Roster,
    "plan.json": records.Plan,
    "rounds/*/start.json": records.Round,
    "previous/*.json": records.Previous,
    "*.start.json": records.Start,
    "*.outcome.json": records.Outcome,
    "*.pickup.json": Pickup,
    "*.receipt.json": Receipt,
    "*.output.json": Output,
    "subsystems/*.json": records.Jobs,
    "succeeded.json": records.Jobs,
    "verdict.json": records.Verdict,
    "report.json": Report,
    "ended.json": records.Ended,
    "summary.json": Summary,
    "successor.json": records.Link,
    "manifest.json": Manifest,
    "tables/dates/*": Publication,
    "latest.json": Publication,
}
BARE = ("lanes.json", "results/*/*", "results/*/*/*", "receipts/*/*/*/*", "*.csv", "*.parquet")
TENANTS = {"a": applies(shards=["globex", "acme"]), "b": applies(needs=["a"]), "c": applies(needs=["b"], shards=2)}


@pytest.fixture
def world():
    world = Estate(bucket=BUCKET)
    world.exports = lambda job: ()
    world.memory.objects |= STORED
    world.states.now = datetime(2027, 6, 1, tzinfo=UTC)  # Step Functions has forgotten them.
    return world


def migrated(stored):
    """Format 3 names a planned subsystem's job ids in another way, and nothing in it is final."""
    if "generation" in stored:
        assert (stored.pop("redone"), stored.pop("only_shard", None)) == ({}, None)
        del stored["final"]
        stored |= {"minted_by": stored.pop("generation"), "identities": {}, "indexes": None}
    if "tallies" in stored:  # It also counts the jobs that were held back.
        stored["tallies"] = {name: [*counts, 0] for name, counts in stored["tallies"].items()}
    return stored


@pytest.mark.parametrize("pattern", MODELS)
def test_every_record_opens_whole(pattern):
    keys = [key for key in STORED if Path(key).match(pattern)]
    opened = [
        MODELS[pattern].model_validate_json(STORED[key]).model_dump(mode="json", exclude_unset=True) for key in keys
    ]
    assert keys
    assert opened == [json.loads(STORED[key], object_hook=migrated) for key in keys]


def test_that_is_every_record():
    assert [key for key in STORED if not any(map(Path(key).match, (*MODELS, *BARE)))] == []


def test_the_command_shows_each_run_its_date_and_its_table(world):
    deployment = Deployment(world.memory, BUCKET, "nightly")
    reports = [Observer(deployment, run.run_id).report() for run in history.recent(deployment, 10)]
    assert [(report.status, [job.status for job in report.jobs][2:]) for report in reports] == [
        ("partial", ["succeeded", "succeeded", "discarded"]),
        ("failed", ["failed", "skipped", "skipped"]),
        ("stopped", ["stopped", "skipped", "skipped"]),
    ]
    night = world.overview().of(date(2026, 4, 1))
    assert (night.run_id, night.state, night.tables) == ("finished", "partial", ["orders"])
    head = tables.head(deployment, tables.latest(deployment).named("orders"), 10)
    assert head == [["_subsystem", "id", "item"], ["b", "001", "Anvil"]]


def test_a_resume_finishes_it_under_its_date_and_its_job_ids(world):
    before = {job["job_id"] for job in json.loads(STORED["runs/finished/report.json"])["jobs"]}
    trace = world.run(TENANTS, resume="finished")
    assert (trace.report.status, trace.ran, trace.calls[0].job.run_date) == ("succeeded", [("c", 1)], date(2026, 4, 1))
    assert {job.job_id for job in trace.report.jobs} == before


def test_a_continuation_leaves_its_table_as_it_was_published(world):
    trace = world.night(TENANTS, day="2026-04-01")
    assert (trace.ran, trace.report.published_tables, world.state("2026-04-01")) == ([("c", 1)], [], "complete")
    before = {key: body for key, body in STORED.items() if key.startswith("published/")}
    assert before == {key: body for key, body in world.memory.objects.items() if key.startswith("published/")} != {}
    assert world.read("tables/latest.json")["tables"] == json.loads(STORED["tables/latest.json"])["tables"]


def test_a_functions_receipt_counts_without_its_outcome(world):
    gone = (
        "results/stopped/a/1",
        "runs/stopped/attempts/1/a/1/1.outcome",
        "runs/stopped/subs",
        "runs/stopped/successor",
        "runs/failed/",
        "runs/finished/",
        "tables/",
    )
    world.memory.objects = {key: body for key, body in STORED.items() if not key.startswith(gone)}
    trace = world.run(TENANTS, resume="stopped")
    assert (trace.ran, trace.job("a", 1).result) == ([("b", 0), ("c", 0), ("c", 1)], {"by": "a/1", "in": "stopped"})
