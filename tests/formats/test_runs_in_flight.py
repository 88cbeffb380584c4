"""An execution that began under the release of format 2 goes on under today's functions, from any of its steps."""

import itertools

import pytest

from tests.formats.upgrading import Upgrading
from tests.rules.estate import DAY, called
from tests.rules.world import DECLINE, SILENT, applies

TEAMS = {"a": applies(shards=["acme", "globex"]), "b": applies(needs=["a"]), "c": applies(on_failure="discard")}
ALL = ["a/acme", "a/globex", "b/0", "c/0"]
NIGHT = {"standing": True, "date": DAY, "max_concurrency": 2}


@pytest.fixture
def upgrades(release):
    def at_each_step(play, history=lambda world: None, *, merges=True):
        """Each world in which `play` was upgraded before another of its steps, with that step and what it returned."""
        for number in itertools.count(1):
            world, steps = Upgrading(release, {"a": ["shared"], "c": ["shared"]}, merges_exports=merges), []
            history(world)
            world.states.on_end = lambda execution, world=world: ":run-" in execution.arn and world.announce(execution)

            def before_step(step, world=world, steps=steps, number=number):
                if len(steps) == number:
                    world.upgrade()
                steps.append(step)

            world.before_step = before_step
            played = play(world)
            if not world.upgraded:
                assert number > 3
                return
            yield world, steps[number], played

    return at_each_step


def everything_called(world, since=0):
    return sorted(name for trace in world.traces[since:] for name in called(trace))


@pytest.mark.parametrize("merges", [True, False], ids=["Integration's aggregator", "a user's own"])
def test_a_night_runs_each_job_once_and_publishes(upgrades, merges):
    def play(world):
        return world.run(TEAMS | {"x": SILENT}, tolerate=1, **NIGHT)

    steps = set()
    for world, step, night in upgrades(play, merges=merges):
        steps.add(step)
        assert (called(night), night.report.published, world.state()) == (ALL, True, "partial")
        assert world.read("tables/latest.json")["run_id"] == night.run_id
        assert len(world.published()) == (2 if merges else 1)
        assert (world.night(TEAMS | {"x": DECLINE}).calls, world.state()) == ([], "complete")
    assert steps == {"receive_workers_arns", "next_round", "next_job", "sleep", "write_report"}


@pytest.mark.parametrize("fate", ["throttled", "unheard", "killed", "fail"])
def test_a_night_that_meets_a_mishap_is_finished_by_one_continuation(upgrades, fate):
    def play(world):
        world.keeps = lambda job: True
        return world.run(TEAMS, {"a": [fate]}, **NIGHT)

    for world, _, night in upgrades(play):
        assert (night.report.status, world.state()) == (
            ("failed",) * 2 if fate == "fail" else ("succeeded", "complete")
        )
        world.night(TEAMS)
        assert sorted(call.place for trace in world.traces for call in trace.calls if call.result) == sorted(
            night.statuses
        )
        assert (world.state(), len(world.rows("shared")), len(world.rows("b"))) == ("complete", 3, 1)


def test_a_night_that_is_stopped_after_the_upgrade_is_finished_by_one_continuation(upgrades):
    def play(world):
        world.keeps = lambda job: True
        return world.run(TEAMS, stop_after=7, **NIGHT)

    for world, _, _ in upgrades(play):
        assert world.state() == "stopped"
        world.night(TEAMS)
        assert (everything_called(world), world.state()) == (ALL, "complete")


def test_an_upgrade_while_the_aggregator_merges_publishes_what_that_made(release):
    world = Upgrading(release)
    night = world.start(TEAMS, **NIGHT)
    world.states.drive(until=lambda: "runs/run-0/succeeded.json" in world.memory.objects)
    world.upgrade()
    assert night.aggregation is None
    assert (world.finish(night).report.published_tables, world.rows("a")) == (["a", "b", "c"], ["run-0"] * 2)
    assert world.night(TEAMS).report.nothing_to_do


def test_nights_that_wait_in_the_queue_take_their_turns(upgrades):
    def play(world):
        world.seconds = lambda job: 100
        for day in ("2026-03-29", DAY):
            world.start(TEAMS, scheduled_at=f"{day}T02:00:00Z")
            world.states.drive(seconds=1)
        return [world.finish(trace) for trace in world.traces]

    steps = set()
    for world, step, (first, second) in upgrades(play):
        steps.add(step)
        assert (called(first), called(second), second.calls[0].began) == (ALL, ALL, first.execution.stopped_at)
        assert (world.state("2026-03-29"), world.state(), list(world.queue.runs)) == ("complete", "complete", [])
    assert {"wait_for_turn", "take_turn"} <= steps


def test_a_later_slot_that_is_queued_redoes_its_date(release):
    world = Upgrading(release)
    for hour in ("02", "18"):
        world.start(TEAMS, scheduled_at=f"{DAY}T{hour}:00:00Z")
        world.states.drive(seconds=0.1)
    world.upgrade()
    assert (called(world.finish(world.traces[1])), world.rows("a")) == (ALL, ["run-1"] * 2)


def test_a_new_run_of_the_date_waits_for_the_one_that_is_going(release):
    world = Upgrading(release)
    world.seconds = lambda job: 100
    going = world.start(TEAMS, **NIGHT)
    world.states.drive(until=lambda: going.calls)
    world.upgrade()
    assert world.state() == "running"
    assert (world.night(TEAMS).calls, called(going), world.state()) == ([], ALL, "complete")


def test_a_resume_finishes_its_date(upgrades):
    def history(world):
        world.night(TEAMS, {"a": ["ok", "fail"]}, max_concurrency=1)

    for world, _, resume in upgrades(lambda world: world.run(TEAMS, resume="run-0"), history):
        assert (called(resume), world.state()) == (["a/globex", "b/0"], "complete")
        assert world.rows("shared") == ["run-0", "run-0", "run-1"]


def test_a_side_runs_resume_runs_only_what_is_unfinished_and_the_next_goes_on_from_it(upgrades):
    def history(world):
        world.run(TEAMS, {"b": ["fail"]}, given={"tenant": "acme"})

    for world, _, resume in upgrades(lambda world: world.run(TEAMS, resume="run-0"), history):
        assert (called(resume), resume.report.status) == (["b/0"], "succeeded")
        assert world.run(TEAMS, resume="run-0").report.nothing_to_do


def with_an_official_run(world):
    world.night(TEAMS)


def test_a_rerun_replaces_its_rows(upgrades):
    for world, _, rerun in upgrades(
        lambda world: world.run(TEAMS, resume="run-0", rerun=["a/acme"]), with_an_official_run
    ):
        assert (called(rerun), world.state()) == (["a/acme", "b/0"], "complete")
        assert (world.rows("shared"), world.rows("b")) == (["run-0", "run-0", "run-1"], ["run-1"])


def test_a_rerun_that_is_discarded_takes_no_rows_away(upgrades):
    def play(world):
        return world.run(TEAMS, ["fail"], resume="run-0", rerun=["c"])

    for world, _, _ in upgrades(play, with_an_official_run):
        assert (world.state(), world.rows("shared")) == ("partial", ["run-0"] * 3)
        assert (called(world.night(TEAMS, ["fail"])), world.rows("shared")) == (["c/0"], ["run-0"] * 3)
        assert (called(world.night(TEAMS)), world.rows("shared")) == (["c/0"], ["run-0", "run-0", "run-3"])


@pytest.mark.parametrize("fates", [{}, {"b": ["fail"]}, {"c": ["fail"]}], ids=str)
def test_a_fresh_run_of_a_published_date_redoes_it_if_it_had_planned_and_otherwise_continues_it(upgrades, fates):
    for world, step, fresh in upgrades(lambda world: world.run(TEAMS, fates, **NIGHT), with_an_official_run):
        if world.ledger(fresh.run_id).plan().version == 3:
            assert (fresh.report.nothing_to_do, world.rows("shared")) == (True, ["run-0"] * 3)
            continue
        merged_without_c = step == "write_report" and "c" in fates
        assert (len(world.rows("shared")), len(world.rows("b"))) == (2 if merged_without_c else 3, 1)
        assert called(world.night(TEAMS)) == [f"{name}/0" for name in fates]
        rows = world.rows("shared") + world.rows("b")
        assert (world.state(), len(rows), "run-0" in rows) == ("complete", 4, False)


def test_a_side_run_and_a_trial_end_well_and_change_no_date(upgrades):
    def play(world):
        side = world.run(TEAMS, date=DAY, given={"tenant": "acme"})
        return side, world.run(TEAMS, invoke="b", from_run=side.run_id)

    for world, _, (side, trial) in upgrades(play):
        assert (called(side), side.report.status) == (ALL, "succeeded")
        assert (called(trial), trial.report.status) == (["b/0"], "succeeded")
        assert (world.state(), world.published()) == ("missing", {})


def test_a_side_run_that_was_told_to_publish_does_so_or_else_its_resume_does(upgrades):
    def play(world):
        return world.run(TEAMS, date=DAY, given={"mended": True}, only=["c"], publish=True)

    for world, step, side in upgrades(play, with_an_official_run):
        assert side.report.published == (step != "write_report")
        if not side.report.published:
            assert world.run(TEAMS, resume=side.run_id, publish=True).calls == []
        assert (world.rows("shared"), world.rows("b")) == (["run-0", "run-0", "run-1"], ["run-0"])
