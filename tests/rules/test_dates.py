"""A run's date, the standing job, pauses, and who has left."""

from datetime import UTC, date, datetime, timedelta

import pytest

from recruiter.contract.errors import RunError
from recruiter.dates.standing import Pause
from tests.rules.build import START, a_run
from tests.rules.world import SILENT, World, applies

ONE = {"a": applies()}
TWO = ONE | {"b": applies()}
SCHEDULE_INPUT = "/recruit/demo/standing/input"


@pytest.mark.parametrize(
    ("zone", "offset", "moment", "day"),
    [
        ("UTC", 0, "2026-03-31T23:59:00Z", "2026-03-31"),
        ("Asia/Tokyo", 0, "2026-03-31T14:59:00Z", "2026-03-31"),
        ("Asia/Tokyo", 0, "2026-03-31T15:00:00Z", "2026-04-01"),
        ("Asia/Tokyo", -1, "2026-03-31T17:00:00Z", "2026-03-31"),
        ("America/New_York", 0, "2026-03-08T04:30:00Z", "2026-03-07"),
        ("America/New_York", 0, "2026-03-09T04:30:00Z", "2026-03-09"),
        ("America/New_York", -1, "2026-03-09T04:30:00Z", "2026-03-08"),
    ],
)
def test_the_date_is_the_local_day_of_the_slot_or_else_of_the_start(zone, offset, moment, day):
    for days_late, options in ((0, {}), (3, {"scheduled_at": moment})):
        world = World(time_zone=zone, date_offset_days=offset)
        world.states.now = datetime.fromisoformat(moment) + timedelta(days=days_late)
        trace = world.run(ONE, patient=False, **options)
        told = (
            trace.report.run_date,
            trace.calls[0].job.run_date,
            trace.aggregation["run_date"],
            trace.recruitment["run_date"],
        )
        assert set(map(str, told)) == {day, world.announce(trace.execution)["run_date"]} == {day}


def test_a_resume_keeps_the_date_and_its_deciders_are_told():
    world = World()
    first = world.run(ONE, ["fail"], date="2026-02-28", scheduled_at="2026-04-01T00:00:00Z")
    world.states.sleep(86_400)
    assert "keeps the date of run-0, 2026-02-28" in world.resume(ONE, date="2026-03-01").report.error.message
    second = world.run(ONE, resume=first.run_id)
    assert (second.report.status, second.calls[0].job.run_date) == ("succeeded", date(2026, 2, 28))
    told = [second.recruitment[field] for field in ("run_date", "resumes", "run_started_at")]
    assert told == ["2026-02-28", "run-0", first.recruitment["run_started_at"]]


@pytest.mark.parametrize(
    "options",
    [
        {"date": "01/04/2026"},
        {"date": "2026-02-30"},
        {"date": "1775001600"},
        {"date": 20260401},
        {"scheduled_at": "2026-04-01T02:00:00"},
        {"scheduled_at": "<aws.scheduler.scheduled-time>"},
        {"scheduled_at": "0001-01-01T00:00:00Z"},
    ],
    ids=str,
)
def test_a_date_that_is_not_plainly_one_is_refused(options):
    error = World().run(ONE, **options).report.error
    assert (error.type, error.message.partition(":")[0]) == (RunError.INVALID_INPUT, f"recruit.{next(iter(options))}")


def test_an_unknown_time_zone_is_named():
    assert "(got Asia/Tokio)" in World(time_zone="Asia/Tokio").run(ONE, date="2026-04-01").report.error.message


def test_standing_takes_the_input_and_the_options_that_are_not_given():
    world = World()
    world.memory.parameters[SCHEDULE_INPUT] = '{"full": true, "recruit": {"expect": ["a"], "max_concurrency": 2}}'
    trace = world.run(ONE, standing=True, max_concurrency=5)
    options = world.ledger(trace.run_id).run().options
    assert (trace.calls[0].job.input, options.expect, options.max_concurrency) == ({"full": True}, ["a"], 5)
    assert [world.run(ONE, given=given).report.published for given in ({"full": True}, {"full": 1}, {})] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("text", ['{"full": tru}', '{"recruit": {"expcet": []}}'])
def test_a_broken_schedule_input_fails_only_the_runs_that_take_it(text):
    world = World()
    world.memory.parameters[SCHEDULE_INPUT] = text
    assert world.run(ONE, standing=True).report.error.message.startswith("ScheduleInput: ")
    assert world.run(ONE, given={"tenant": "acme"}).report.status == "succeeded"


def test_a_night_stays_the_standing_job_although_schedule_input_has_changed_since():
    world = World()
    world.run(ONE, ["fail"], standing=True)
    world.memory.parameters[SCHEDULE_INPUT] = '{"full": true}'
    assert world.resume(ONE).report.published


def test_a_pause_is_a_skip_that_no_resume_inherits():
    world = World()
    orders = world.context.standing_orders
    for name in ("b", "left"):
        orders.pause(name, Pause(reason="Moving {{house}}", paused_at=START))
    first = world.run(TWO | {"b": SILENT})
    assert (first.ran, first.report.status, first.report.paused) == ([("a", 0)], "partial", {"b": "Moving {{house}}"})
    orders.unpause("b")
    second = world.resume(TWO)
    assert (second.ran, second.report.status, second.report.paused) == ([("b", 0)], "succeeded", {})


def test_the_first_standing_run_after_a_subsystem_has_left_names_it_and_alerts():
    world = World()
    world.run(TWO)
    others = [world.run(ONE, given={"tenant": "acme"}), world.run(ONE, dry_run=True), world.run(ONE, only=["a"])]
    first, second = world.run(ONE), world.run(ONE)
    assert [trace.report.departed for trace in (*others, first, second)] == [[], [], [], ["b"], []]
    event = world.announce(first.execution)
    assert (event["status"], event["alert"], "Departed: b." in event["text"]) == ("succeeded", True, True)
    assert not world.announce(second.execution)["alert"]


def test_a_run_of_the_first_release_has_the_date_that_its_workers_took():
    run = a_run().changed(first_started_at=datetime(2026, 3, 31, 17, tzinfo=UTC))
    assert run.run_date == date(2026, 3, 31)


@pytest.mark.parametrize(
    "option",
    [
        '"date": "2026-04-01"',
        '"resume": "run-7"',
        '"scheduled_at": "2026-04-01T00:00Z"',
        '"publish": true',
        '"publish": false',
        '"rerun": ["a"]',
        '"redo": true',
        '"stale": true',
        '"only": ["a"]',
        '"dry_run": true',
    ],
)
def test_schedule_input_may_not_hold_what_belongs_to_one_run(option):
    world = World()
    world.memory.parameters[SCHEDULE_INPUT] = f'{{"recruit": {{{option}}}}}'
    assert "belongs to one run" in world.run(ONE, standing=True).report.error.message
