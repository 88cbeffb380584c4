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


def test_one_who_finished_after_a_stop_no_longer_counts_as_stopped(world):
    world.seconds, world.keeps, world.exports = lambda job: 20, lambda job: True, lambda job: ()
    answers = {"a": applies(), "b": applies(needs=["a"])}
    night = world.start(answers, date=DAY)
    world.states.drive(until=lambda: len(night.calls) == 2)
    world.states.stop_execution(night.execution.arn)
    world.night(answers, rerun=["a"], only=["a"])
    assert world.state() == "partial"


def test_a_table_waits_for_a_side_runs_results_that_an_unlisted_key_holds_back():
    world = Estate({"b": ["shared"], "c": ["shared"]})
    world.night({"a": applies(shards=["t1"]), "b": applies(), "c": applies(needs=["a"])})
    answers = {"a": applies(shards=["t2"]), "b": applies(), "c": applies(needs=["a"])}
    side = world.run(answers, given={"tenant": "acme"}, date=DAY, publish=True)
    assert (list(side.report.held), world.rows("shared")) == (["shared"], ["run-0", "run-0"])


@pytest.mark.parametrize("options", [{}, {"rerun": ["web"]}, {"redo": True}, {"unlisted": "drop"}])
def test_a_run_once_subsystem_under_a_new_name_sends_nothing_again_unless_it_is_named(world, options):
    world.night({"send": applies(run_once=True), "web": applies()}, {"web": ["fail"]})
    renamed = {"mailer": applies(run_once=True), "web": applies()}
    trace = world.night(renamed, **options)
    assert (called(trace), world.state()) == (["web/0"], "complete")
    assert "may be the new name of send" in trace.report.subsystems[0].reason
    assert called(world.night(renamed, rerun=["mailer"])) == ["mailer/0"]


def test_a_finished_date_is_not_mended_under_another_input_unasked(world):
    answers = {"a": applies(shards=["t1", "t2"])}
    first = world.night(answers)
    world.set_input(site="east")
    refused = world.night(answers, rerun=["a/t1"])
    assert (refused.report.error.code, called(refused), world.state()) == ("InputChanged", [], "complete")
    assert [call.job.input for call in world.run(answers, resume=first.run_id, rerun=["a/t1"]).calls] == [{}]


@pytest.mark.parametrize(("fates", "named"), [({"b": ["fail"]}, {}), ({}, {"site": "west"})])
def test_a_date_is_published_under_a_side_runs_input_only_if_all_its_results_are_that_runs(world, fates, named):
    answers = {"a": applies(), "b": applies()}
    world.night(answers)
    world.run(answers, fates, given={"site": "west"}, date=DAY, publish=True)
    assert world.read(f"s3://bucket/tables/dates/{DAY}.json")["input"] == named
