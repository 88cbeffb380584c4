"""The file that workers copy, against the jobs that the recruiter really sends."""

import json
import threading
from dataclasses import fields
from datetime import date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import recruit_job
from recruit_job import Job, Shard, decider, make_job, make_recruitment, worker
from recruiter import contract
from tests.rules.world import World, applies
from tests.unit.wire import BUCKET


@pytest.fixture
def s3(session, monkeypatch):
    monkeypatch.setattr(recruit_job, "_s3", lambda: session.client("s3"))
    return session.client("s3")


@pytest.fixture
def receipts(monkeypatch):
    """Answers each PUT with the next of `statuses`."""
    seen = SimpleNamespace(statuses=[], bodies=[])

    class Bucket(BaseHTTPRequestHandler):
        def do_PUT(self):
            assert self.headers["If-None-Match"] == "*"
            seen.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(seen.statuses.pop(0))
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(recruit_job, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: None))
    monkeypatch.setattr(recruit_job, "_TRY_SECONDS", 60)
    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        seen.event = {**make_job().event, "receipt_url": f"http://127.0.0.1:{server.server_port}/"}
        yield seen
        server.shutdown()


def logged(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_job_has_its_generation_and_its_origin_or_else_their_defaults():
    world, slot = World(), datetime.fromisoformat("2026-03-30T02:00:00Z")
    world.run({"a": applies()}, date="2026-03-30")
    sent = world.run({"a": applies()}, scheduled_at=slot.isoformat(), redo=True, backfill="march").call("a").job
    event = sent.model_dump(mode="json")
    older = {name: value for name, value in event.items() if name not in ("generation", "backfill", "scheduled_at")}
    jobs = Job.of(event), make_job(generation=2, backfill=True, scheduled_at=slot), Job.of(older)
    found = [(job.generation, job.backfill, job.scheduled_at) for job in jobs]
    assert found == [(2, True, slot), (2, True, slot), (1, False, None)]


def test_a_real_job_arrives_typed_and_the_factory_has_all_its_fields():
    trace = World().run({"a": applies(), "b": applies(needs=["a"], shards=[{"key": "acme", "params": {"n": 1}}])})
    sent = trace.call("b").job
    job = Job.of(sent.model_dump(mode="json"))
    assert (job.name, job.shard, job.run_date) == ("b/acme", Shard(0, 1, "acme", {"n": 1}), sent.run_date)
    assert (job.run_started_at, job.previous) == (sent.run_started_at, {"a": [trace.call("a").result]})
    assert make_job().event.keys() == contract.Job.model_fields.keys() - {"receipt_url"}
    assert {each.name for each in fields(Job)} >= make_job().event.keys() - {"previous", "previous_uri"}


def test_the_first_releases_job_has_the_day_that_its_run_started():
    event = {name: value for name, value in make_job().event.items() if name != "run_date"}
    assert Job.of(event | {"run_started_at": "2026-03-09T23:00:00Z"}).run_date == date(2026, 3, 9)


def test_an_event_that_is_no_job_says_so():
    with pytest.raises(TypeError, match="recruit invoke"):
        worker(print)({"key1": "value1"})


def test_a_decider_gets_a_real_recruitment_typed():
    typed = make_recruitment(input={"tenant": "acme"}, resumes="earlier")
    sent = contract.Recruitment(**vars(typed), bucket=BUCKET, answer_prefix="answers/", closes_at=typed.run_started_at)
    decide = decider(lambda recruitment: {"apply": recruitment == typed})
    assert decide(sent.model_dump(mode="json"), None) == {"apply": True}
    with pytest.raises(TypeError, match="no recruitment"):
        decide({"key1": "value1"})


def test_previous_is_there_whatever_its_size(s3):
    s3.put_object(Bucket=BUCKET, Key="large", Body='{"a": [1]}')
    assert Job.of({**make_job().event, "previous_uri": f"s3://{BUCKET}/large"}).previous == {"a": [1]}
    assert make_job().previous == {}


def test_an_export_keeps_its_values_and_a_retry_overwrites_it(s3, monkeypatch):
    monkeypatch.setenv("EXPORT_BUCKET", BUCKET)
    row = {
        "price": Decimal("1.50"),
        "at": datetime.fromisoformat("2026-04-01T02:03:04+09:00"),
        "note": None,
        "名": "001",
    }
    first, again = (Job.of(make_job(attempt=attempt).event).export("orders", [row]) for attempt in (1, 2))
    stored = s3.get_object(Bucket=BUCKET, Key=first["uri"].removeprefix(f"s3://{BUCKET}/"))["Body"].read()
    assert (first, first["table"]) == (again, "orders")
    assert json.loads(stored) == row | {"price": "1.50", "at": "2026-04-01T02:03:04+09:00"}


def test_a_second_export_cannot_overwrite_the_first():
    job = make_job()
    job.export("orders", [{"id": 1}])
    with pytest.raises(ValueError, match="another `part`"):
        job.export("orders", [{"id": 2}])
    job.export("orders", [{"id": 3}], part="late")
    assert job.exported == {"orders": [{"id": 1}, {"id": 3}]}


@pytest.mark.parametrize(
    ("statuses", "stored"),
    [([200], True), ([503, 409, 200], True), ([500, 412], True), ([403], False), ([503] * 8, False)],
)
def test_the_result_is_returned_whether_or_not_it_can_be_stored(receipts, capsys, statuses, stored):
    receipts.statuses = list(statuses)
    assert worker(lambda job: {"sum": Decimal("1.5")})(receipts.event) == {"sum": Decimal("1.5")}
    assert receipts.bodies == [{"version": 1, "result": {"sum": 1.5}}] * len(statuses)
    assert any("was not stored" in line["message"] for line in logged(capsys)) != stored


@pytest.mark.parametrize("work", [lambda job: 1 / 0, lambda job: {date.max}, lambda job: float("nan")])
def test_a_failure_stores_nothing_and_every_line_names_the_attempt(receipts, capsys, work):
    context = SimpleNamespace(aws_request_id="request")
    with pytest.raises((ZeroDivisionError, TypeError, ValueError)):
        worker(work)(receipts.event, context)
    said = [
        (line["message"], line["run_id"], line["job"], line["attempt"], line["request_id"]) for line in logged(capsys)
    ]
    assert (said, receipts.bodies) == (
        [(f"Job {word}", "test", "test[0]", 1, "request") for word in ("started", "failed")],
        [],
    )
