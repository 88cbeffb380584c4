"""Slots, and runs that must not overlap."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recruiter.contract import limits
from recruiter.contract.errors import RunError
from tests.rules.build import after, seeded
from tests.rules.world import World, applies

ONE = {"a": applies()}
HOUR = 3600


@pytest.fixture
def world():
    return announcing(World())


def announcing(world, lost=lambda: False):
    world.seconds = lambda job: HOUR
    world.states.on_end = lambda execution: ":run-" in execution.arn and not lost() and world.announce(execution)
    return world


def slot(number):
    return after(60 * number).isoformat()


def night(number):
    """A slot on a date of its own."""
    return after((number - 9) * 24 * HOUR).isoformat()


def pile_up(world, *options):
    traces = []
    for each in options:
        traces.append(world.start(ONE, **each))
        world.states.drive(seconds=10)
    return traces


@pytest.mark.parametrize("apart", [0, 24 * HOUR])
def test_a_second_execution_for_a_slot_runs_nothing_and_alerts_nobody(world, apart):
    first = world.start(ONE, scheduled_at="2026-04-01T00:00:00Z")
    world.states.drive(seconds=apart or 0.001)
    second = world.finish(world.start(ONE, scheduled_at="2026-04-01T09:00:00+09:00"))
    assert (second.execution.output["status"], second.ran, second.report.skipped.run_id) == (
        "skipped",
        [],
        first.run_id,
    )
    assert world.finish(first).ran == [("a", 0)]
    assert [event["alert"] for event in world.memory.sent] == [False, False]
    assert world.run(ONE, resume=second.run_id).report.nothing_to_do


def test_a_dry_run_takes_no_slot_and_no_turn(world):
    going, dry = pile_up(world, {"scheduled_at": slot(0)}, {"scheduled_at": slot(1), "dry_run": True})
    assert (going.execution.status, world.finish(dry).report.status) == ("RUNNING", "planned")
    assert world.run(ONE, scheduled_at=slot(1)).ran == [("a", 0)]


def test_slots_that_pile_up_run_oldest_first_the_moment_that_the_last_has_ended(world):
    first, third, second = map(world.finish, pile_up(world, *({"scheduled_at": slot(n)} for n in (0, 2, 1))))
    assert [later.calls[0].began for later in (second, third)] == [
        earlier.calls[0].ended for earlier in (first, second)
    ]


@pytest.mark.parametrize("stopped", [0, 1])
def test_stopping_the_first_or_a_waiting_one_frees_the_next(world, stopped):
    traces = pile_up(world, *({"scheduled_at": night(n)} for n in range(3)))
    world.states.stop_execution(traces[stopped].execution.arn)
    stopped_at, (next_one, last) = (
        world.states.now,
        [world.finish(each) for each in traces if each is not traces[stopped]],
    )
    assert next_one.calls[0].began <= stopped_at
    assert last.calls[0].began == next_one.calls[0].ended


def test_skip_runs_nothing_with_an_alert_and_a_resume_does_that_night_after_all():
    world = announcing(World(schedule_overlap="skip"))
    going, skipped, by_hand = pile_up(world, {"scheduled_at": night(0)}, {"scheduled_at": night(1)}, {})
    assert (world.finish(skipped).report.status, skipped.ran, len(by_hand.calls)) == ("skipped", [], 1)
    assert (world.memory.sent[0]["alert"], f"Run {going.run_id} had not ended" in world.memory.sent[0]["text"]) == (
        True,
        True,
    )
    assert world.run(ONE, resume=skipped.run_id).report.published


def test_skip_does_not_skip_for_a_run_of_the_same_date():
    world = announcing(World(schedule_overlap="skip"))
    first, second = map(world.finish, pile_up(world, {"scheduled_at": slot(0)}, {"scheduled_at": slot(1)}))
    assert second.calls[0].began == first.calls[0].ended


def test_waiting_is_bounded_and_takes_a_few_turns_an_hour(world):
    world.seconds = lambda job: 30 * HOUR
    _, waiting = pile_up(world, {"overlap": "wait"}, {"overlap": "wait"})
    report = world.finish(waiting).report
    assert (report.error.type, (report.ended_at - report.started_at).total_seconds()) == (
        RunError.WAITED_TOO_LONG,
        limits.QUEUED_SECONDS,
    )
    assert len(waiting.execution.entered) < 200


def test_a_run_that_has_waited_recruits_whoever_is_there_by_then_and_has_all_its_time(world):
    _, waiting = pile_up(world, {"overlap": "wait"}, {"overlap": "wait", "timeout_seconds": 600})
    world.memory.subscribers, waiting.answers = ["b"], {"b": applies()}
    assert (world.finish(waiting).ran, waiting.report.status) == ([("b", 0)], "succeeded")


def test_a_backfills_runs_wait_for_a_night_and_not_for_each_other(world):
    fills = [{"backfill": "march", "date": f"2026-03-0{day}"} for day in (1, 2, 3)]
    nights = [{"scheduled_at": slot(number)} for number in (-1, 1)]
    traces = pile_up(world, nights[0], *fills[:2], nights[1], fills[2] | {"scheduled_at": slot(2)})
    began = [(world.finish(trace).calls[0].began - traces[0].calls[0].began).total_seconds() / HOUR for trace in traces]
    assert began == [0, 1, 1, 2, 3]


@settings(seeded, max_examples=60)
@given(st.randoms(use_true_random=True))
def test_runs_never_overlap_and_none_is_left_waiting_whatever_signals_are_lost(dice):
    world = announcing(World(dice), lost=lambda: dice.random() < 0.3)
    world.seconds, world.states.lose_signal = lambda job: dice.randint(1, 300), lambda: dice.random() < 0.2
    for number in range(dice.randint(2, 7)):
        world.start(
            ONE, scheduled_at=slot(dice.choice([number, number, 0])), overlap=dice.choice(["wait", "wait", "skip"])
        )
        world.states.drive(seconds=dice.choice([0.001, 5, 200]))
        if dice.random() < 0.2:
            world.states.stop_execution(dice.choice(world.traces).execution.arn)
    ran = sorted(
        (trace for trace in map(world.finish, world.traces) if trace.calls), key=lambda trace: trace.calls[0].began
    )
    assert all(earlier.execution.stopped_at <= later.calls[0].began for earlier, later in itertools.pairwise(ran))
    slots = [trace.options["scheduled_at"] for trace in ran]
    assert len(set(slots)) == len(slots)
    assert {trace.report.status for trace in world.traces if trace.report} <= {"succeeded", "skipped", "stopped"}
    for trace in (trace for trace in world.traces if trace.report and trace.report.skipped):
        assert trace.report.skipped.code == "SlotTaken" or trace.options["overlap"] == "skip"
