"""Corners of what a date holds, each of which a random history came upon."""

import pytest

from tests.rules.estate import DAY, Estate, called
from tests.rules.world import DECLINE, SILENT, Crash, applies


@pytest.fixture
def world():
    return Estate()


def test_a_run_that_dies_as_it_begins_a_date_does_not_make_it_expired(world):
    def die(key):
        if key == f"dates/{DAY}.begun" and key in world.memory.objects and len(world.traces) == 1:
            world.states.stop_execution(world.traces[0].execution.arn)
            raise Crash

    answers, world.memory.around_write = {"a": applies(run_once=True)}, die
    world.finish(world.start(answers, date=DAY))
    assert world.state() == "stopped"
    assert called(world.night(answers)) == ["a/0"]


def test_a_redo_that_a_late_success_finishes_takes_no_new_keys(world):
    world.seconds, world.keeps = lambda job: 20, lambda job: True
    world.night({"a": applies(shards=["t1"])})
    redo = world.start({"a": applies(shards=["t1"])}, date=DAY, redo=True)
    world.states.drive(until=lambda: redo.calls)
    world.states.stop_execution(redo.execution.arn)
    last = world.night({"a": applies(shards=["t1", "t2"])})
    assert (called(last), last.report.not_taken, world.rows("a")) == ([], ["a/t2"], ["run-1"])


def test_a_side_run_that_publishes_leaves_one_who_has_left_as_it_stood(world):
    world.night({"a": applies(), "gone": applies()}, skip=["gone"])
    side = world.run({"a": applies()}, given={"tenant": "acme"}, date=DAY, publish=True)
    assert (side.report.status, world.state(), world.rows("a")) == ("succeeded", "partial", ["run-1"])


def test_a_redo_misses_one_who_had_no_shards_and_is_now_silent(world):
    world.night({"a": applies(), "files": applies(shards=0)})
    redo = world.night({"a": applies(), "files": SILENT}, redo=True)
    assert (redo.report.status, redo.report.error.subsystems, world.state()) == ("failed", ["files"], "failed")


def test_an_inherited_skip_of_one_who_has_gone_leaves_nothing_lacking(world):
    world.night({"a": applies(), "gone": SILENT}, skip=["gone"])
    assert world.state() == "partial"
    resumed = world.resume({"a": applies()})
    assert (resumed.report.status, world.state()) == ("succeeded", "complete")


def test_only_does_not_let_a_side_run_publish_half_of_one_who_failed(world):
    answers = {"a": applies(), "b": applies(shards=2)}
    world.night(answers)
    world.run(answers, {"b": ["fail"]}, given={"tenant": "acme"}, date=DAY)
    world.resume(answers, only=["a"], publish=True)
    assert (world.rows("a"), world.rows("b"), world.state()) == (["run-1"], ["run-0", "run-0"], "complete")


def test_a_rerun_does_not_reach_through_one_that_declines_by_its_needs(world):
    answers = {"a": applies(), "b": applies(needs=["a", "d"]), "c": applies(needs=["b?"]), "d": DECLINE}
    world.night(answers)
    assert called(world.night(answers, rerun=["a"])) == ["a/0"]


@pytest.mark.parametrize(("need", "options"), [(SILENT, {}), (DECLINE, {"skip": ["d"]})], ids=["silent", "skipped"])
def test_one_that_never_began_declines_once_its_need_is_heard_to(world, need, options):
    answers = {"a": applies(), "b": applies(needs=["d"])}
    world.night(answers | {"d": need}, **options)
    assert called(world.night(answers | {"d": DECLINE})) == []
    assert world.state() == "complete"
