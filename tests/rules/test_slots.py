"""Which slots are due, and which of those were missed."""

from datetime import UTC, datetime, timedelta

import pytest

from recruiter.dates import slots
from recruiter.dates.slots import Schedule
from tests.rules.world import World, applies

ONE = {"a": applies()}
at = datetime.fromisoformat


def schedule(expression, zone="UTC", since="2020-01-01T00:00Z", **others):
    return Schedule(expression=expression, time_zone=zone, since=since, **others)


def due(declared, now):
    return [f"{slot.at:%Y-%m-%dT%H:%MZ}" for slot in slots.due(declared, at(now))]


def missed(world, declared, now):
    found = world.context.nights.missed(slots.due(declared, at(now)), declared.calendar)
    return [f"{slot:%Y-%m-%dT%H:%MZ}" for slot in found]


@pytest.mark.parametrize(
    ("expression", "zone", "now", "newest"),
    [
        ("cron(0 2 * * ? *)", "Asia/Tokyo", "2026-03-31T17:16Z", "2026-03-31T17:00Z"),
        ("cron(0 2 * * ? *)", "Asia/Tokyo", "2026-03-31T17:14Z", "2026-03-30T17:00Z"),
        ("cron(0 2 ? * mon-fri *)", "UTC", "2026-04-05T12:00Z", "2026-04-03T02:00Z"),
        ("cron(0 2 ? * 1 *)", "UTC", "2026-04-08T12:00Z", "2026-04-05T02:00Z"),
        ("cron(0 2 L * ? *)", "UTC", "2026-03-15T12:00Z", "2026-02-28T02:00Z"),
        ("cron(0 2 ? * 3#2 *)", "UTC", "2026-04-30T12:00Z", "2026-04-14T02:00Z"),
        ("cron(0  2 1 1 ? 2024)", "UTC", "2026-04-30T12:00Z", "2024-01-01T02:00Z"),
        ("cron(0/15 * * * ? *)", "Asia/Kolkata", "2026-04-01T12:20Z", "2026-04-01T12:00Z"),
        ("at(2026-04-01T02:00:00)", "Asia/Tokyo", "2026-04-30T12:00Z", "2026-03-31T17:00Z"),
        ("rate(6 hours)", "Asia/Tokyo", "2026-04-01T12:20Z", "2026-04-01T11:59Z"),
    ],
)
def test_the_newest_slot_that_is_overdue(expression, zone, now, newest):
    assert due(schedule(expression, zone), now)[0] == newest


def test_nothing_is_due_from_before_the_schedule_or_past_the_buckets_memory():
    nightly, now = "cron(0 2 * * ? *)", "2026-04-10T12:00Z"
    assert len(due(schedule(nightly), now)) == slots.SLOTS_CHECKED
    assert due(schedule(nightly, since="2026-04-09T02:01Z"), now) == ["2026-04-10T02:00Z"]
    assert due(schedule(nightly, expire_after_days=1), now) == ["2026-04-10T02:00Z"]
    for expression in ("at(2026-04-11T00:00:00)", "cron(0 2 * * ? 2027)", "rate(2 days)"):
        assert due(schedule(expression, since="2026-04-09T00:00Z"), now) == []


@pytest.mark.parametrize("expression", ["0 2 * * *", "cron(0 2 * * *)", "rate(1 fortnight)", "at(noon)"])
def test_an_expression_that_cannot_be_read_says_so(expression):
    with pytest.raises(ValueError, match=r"\w"):
        due(schedule(expression), "2026-04-10T12:00Z")


def night(world, slot, **options):
    world.states.now = max(world.states.now, at(slot))
    assert world.run(ONE, scheduled_at=slot, patient=False, **options).report.status == "succeeded"


@pytest.fixture
def world():
    world = World(time_zone="America/New_York")
    world.states.now = datetime(2026, 1, 1, tzinfo=UTC)
    return world


def test_a_night_that_the_clocks_jump_over_is_missed_until_its_date_is_run(world):
    declared, now = schedule("cron(30 2 * * ? *)", "America/New_York", "2026-03-07T00:00Z"), "2026-03-09T12:00Z"
    night(world, "2026-03-07T07:30:00Z")
    world.run(ONE, date="2026-03-08")  # Too early to stand for it.
    night(world, "2026-03-09T06:30:00Z")
    world.run(ONE, date="2026-03-08", given={"tenant": "globex"})
    assert missed(world, declared, now) == ["2026-03-08T07:30Z"]
    world.run(ONE, date="2026-03-08")
    assert missed(world, declared, now) == []


@pytest.mark.parametrize("slot", ["2026-11-01T05:30:00Z", "2026-11-01T05:30:43Z", "2026-11-01T06:30:00Z"])
def test_a_time_that_comes_twice_needs_one_run(world, slot):
    declared, now = schedule("cron(30 1 * * ? *)", "America/New_York", "2026-11-01T00:00Z"), "2026-11-01T12:00Z"
    assert missed(world, declared, now) == ["2026-11-01T05:30Z"]
    night(world, slot, publish=False)
    assert missed(world, declared, now) == []


@pytest.mark.parametrize("lead", [0, 1, 40, 3600])
def test_a_rate_misses_nothing_wherever_it_counts_from(world, lead):
    since = at("2026-04-01T12:00:00.500Z")
    declared, first = schedule("rate(1 day)", "America/New_York", since), since - timedelta(seconds=lead)
    for days in (0, 1, 2, 3):
        night(world, f"{first + timedelta(days):%Y-%m-%dT%H:%M:%SZ}", publish=False)
    assert missed(world, declared, "2026-04-04T13:00Z") == []
    assert missed(world, declared, "2026-04-06T13:00Z")[0] == "2026-04-06T11:59Z"
