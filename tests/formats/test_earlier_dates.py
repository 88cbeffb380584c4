"""Dates that the release of format 2 wrote are taken over, with their ids and their rows."""

import pytest

from recruiter.contract.errors import Reason
from tests.formats.upgrading import Upgrading
from tests.rules.estate import DAY, called
from tests.rules.world import DECLINE, applies

TEAMS = {"a": applies(shards=["acme", "globex"]), "b": applies(needs=["a"]), "c": applies(on_failure="discard")}
ALL = ["a/acme", "a/globex", "b/0", "c/0"]
TABLES = {"a": ["shared"], "c": ["shared"]}
POINTER = f"tables/dates/{DAY}.json"


@pytest.fixture
def world(release):
    return Upgrading(release, TABLES)


def ids(trace):
    return {job.name: job.job_id for job in trace.report.jobs}


def slot(world, hour, fates=(), **options):
    trace = world.run(TEAMS, fates, scheduled_at=f"{DAY}T{hour:02}:00:00Z", **options)
    world.announce(trace.execution)
    return trace


@pytest.mark.parametrize("merges", [True, False], ids=["Integration's aggregator", "a user's own"])
def test_a_date_whose_official_run_succeeded_is_complete_and_has_nothing_to_do(release, merges):
    world = Upgrading(release, TABLES, merges_exports=merges)
    official = world.night(TEAMS)
    before = world.published()
    world.upgrade()
    assert world.state() == "complete"
    for trace in (world.night(TEAMS), world.again(official, TEAMS)):
        assert (trace.calls, trace.report.nothing_to_do, ids(trace)) == ([], True, ids(official))
    assert world.state() == "complete"
    if merges:
        assert (world.published(), world.read(POINTER)["run_id"]) == (before, official.run_id)


def test_a_partial_date_runs_what_it_lacks_and_merges_only_that_table(world):
    official = world.night(TEAMS, {"c": ["fail"]})
    world.upgrade()
    assert world.state() == "partial"
    trace = world.night(TEAMS)
    assert (called(trace), ids(trace), trace.report.published_tables) == (["c/0"], ids(official), ["shared"])
    assert (world.rows("shared"), world.rows("b")) == (["run-0", "run-0", "run-1"], ["run-0"])
    assert (world.state(), list(world.read(POINTER)["tables"])) == ("complete", ["b", "shared"])


def test_the_aggregator_is_told_where_the_rows_of_a_changed_table_are_published(world):
    official = world.night(TEAMS)
    world.upgrade()
    order = world.read(f"runs/{world.night(TEAMS, rerun=['c']).run_id}/succeeded.json")
    assert order["published"] == {"shared": world.context.store.uri(f"tables/{official.run_id}/manifest.json")}


@pytest.mark.parametrize("resumes", [0, 1, 2])
@pytest.mark.parametrize("by", ["date", "the first run"])
def test_a_failed_night_goes_on_from_its_last_resume(world, resumes, by):
    first = last = world.night(TEAMS, {"a": ["ok", "fail"]}, max_concurrency=1)
    for _ in range(resumes):
        last = world.again(last, TEAMS, {"b": ["fail"]})
    world.upgrade()
    assert world.state() == "failed"
    trace = world.night(TEAMS) if by == "date" else world.again(first, TEAMS)
    assert (called(trace), ids(trace)) == (["b/0"] if resumes else ["a/globex", "b/0"], ids(first))
    assert (world.state(), len(world.rows("shared")), world.rows("b")) == ("complete", 3, [trace.run_id])


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("steps", range(1, 8))
def test_a_stopped_night_runs_only_what_has_no_result(world, steps, resumed):
    world.keeps = lambda job: True
    first = world.night(TEAMS, stop_after=steps, max_concurrency=1)
    if resumed:
        world.again(first, TEAMS, stop_after=1)
    world.upgrade()
    assert world.state() == "stopped"
    assert ids(world.night(TEAMS)) == ids(first)
    assert sorted(name for trace in world.traces for name in called(trace)) == ALL
    assert (world.state(), len(world.rows("shared"))) == ("complete", 3)


@pytest.mark.parametrize("options", [{"only": ["a"]}, {"publish": False}], ids=str)
def test_the_work_of_a_resume_that_did_not_publish_counts(world, options):
    first = world.night(TEAMS, {"a": ["fail"]})
    resume = world.again(first, TEAMS, **options)
    world.upgrade()
    assert set(called(world.night(TEAMS))).isdisjoint(called(resume))
    assert (world.state(), world.rows("shared")) == ("complete", ["run-0", "run-0", "run-1"])


def test_of_two_failed_runs_the_newer_is_taken_over(world):
    world.night(TEAMS, {"a": ["fail"]})
    newer = world.night(TEAMS, {"b": ["fail"]})
    world.upgrade()
    trace = world.night(TEAMS)
    assert (called(trace), ids(trace)) == (["b/0"], ids(newer))


@pytest.mark.parametrize("options", [{}, {"only": ["b"]}], ids=str)
def test_a_failed_rerun_is_finished_and_the_old_rows_stay_until_then(world, options):
    official = world.night(TEAMS)
    rerun = world.again(official, TEAMS, {"a": ["fail"]}, rerun=["a/acme"], **options)
    before = world.published()
    world.upgrade()
    assert world.state() == "failed"
    assert (called(world.night(TEAMS, {"a": ["fail"]})), world.published()) == (["a/acme"], before)
    trace = world.night(TEAMS)
    assert (called(trace), ids(trace)) == (["a/acme", "b/0"], ids(rerun))
    assert [call.job.generation for call in trace.calls] == [2, 2]
    assert (world.state(), world.rows("shared")) == ("complete", ["run-0", "run-0", "run-3"])


@pytest.mark.parametrize("params", [{}, {"mended": True}], ids=["the same shards", "other params"])
def test_a_rerun_that_is_discarded_again_takes_no_rows_away(world, params):
    teams = TEAMS | {"c": TEAMS["c"] | {"params": params}}
    world.again(world.night(TEAMS), teams, ["fail"], rerun=["c"])
    before = world.published()
    world.upgrade()
    for _ in range(2):
        assert (called(world.night(teams, ["fail"])), world.published()) == (["c/0"], before)
    assert (called(world.night(teams)), world.rows("shared")) == (["c/0"], ["run-0", "run-0", "run-4"])


@pytest.mark.parametrize(
    ("now", "kept"), [({"b": DECLINE}, "b"), ({"b": applies(needs=["a"], shards=0)}, "b"), ({}, "shared")]
)
def test_what_a_failed_rerun_had_dropped_from_its_plan_is_kept(world, now, kept):
    teams = TEAMS | {"a": applies(shards=["acme"])} | now
    world.again(world.night(TEAMS), teams, ["fail"], rerun=["a"])
    world.upgrade()
    trace = world.night(teams)
    assert (world.state(), len(world.rows("shared")), len(world.rows("b"))) == ("complete", 3, 1)
    assert trace.job("a", 1).kept
    assert "run-0" in world.rows(kept)


@pytest.mark.parametrize("ending", [{"fates": ["fail"]}, {"stop_after": 3}, {"fates": {"c": ["fail"]}}], ids=str)
def test_a_fresh_run_that_did_not_replace_the_official_one_is_passed_over(world, ending):
    official = world.night(TEAMS)
    later = world.night(TEAMS, **ending)
    before = world.published()
    world.upgrade()
    assert world.state() == "complete"
    trace = world.again(later, TEAMS)
    assert (trace.calls, ids(trace), world.published()) == ([], ids(official), before)


@pytest.mark.parametrize(
    "others",
    [
        {"standing": True, "date": DAY, "skip": ["tpyo"]},
        {"standing": True, "date": DAY, "min_applicants": 9},
        {"standing": True, "date": DAY, "stop_after": 0},
        {"standing": True, "date": DAY, "dry_run": True},
        {"resume": "run-0", "rerun": ["tpyo"]},
        {"resume": "run-0", "dry_run": True},
        {"date": DAY, "invoke": "c"},
        {"date": DAY, "given": {"tenant": "acme"}, "publish": True, "fates": {"a": ["fail"]}},
    ],
    ids=str,
)
def test_a_newer_run_that_was_refused_or_was_not_the_standing_job_is_passed_over(world, others):
    night = world.night(TEAMS, {"b": ["fail"]})
    world.announce(world.run(TEAMS, **others).execution)
    world.upgrade()
    assert world.state() == "failed"
    trace = world.night(TEAMS)
    assert (called(trace), ids(trace), world.state()) == (["b/0"], ids(night), "complete")


def test_a_date_that_has_only_a_refused_run_is_missing(world):
    world.night(TEAMS, skip=["tpyo"])
    world.upgrade()
    assert (world.state(), called(world.night(TEAMS))) == ("missing", ALL)


def test_a_later_slot_redoes_the_date_and_an_earlier_one_does_not(world):
    slot(world, 6)
    world.upgrade()
    assert slot(world, 6).report.skipped.code == "SlotTaken"
    assert called(slot(world, 2)) == []
    assert (called(slot(world, 18)), world.rows("shared")) == (ALL, ["run-3"] * 3)


def test_the_first_slot_after_a_backfill_has_nothing_to_do(world):
    world.night(TEAMS, backfill="march")
    world.upgrade()
    assert (called(slot(world, 2)), called(slot(world, 18))) == ([], ALL)


def test_a_slot_that_never_planned_is_not_one_that_the_date_has_had(world):
    world.night(TEAMS)
    slot(world, 2, min_applicants=9)
    world.upgrade()
    assert called(slot(world, 18)) == []


def test_redoing_one_team_of_a_shared_table_merges_that_table_alone(world):
    world.night(TEAMS)
    others = world.read(POINTER)["tables"]["b"]
    world.upgrade()
    trace = world.night(TEAMS, rerun=["c"])
    assert (called(trace), world.read(trace.aggregation["jobs_uri"])["merge"]) == (["c/0"], ["shared"])
    assert (world.rows("shared"), world.rows("b")) == (["run-0", "run-0", "run-1"], ["run-0"])
    assert (world.read(POINTER)["tables"]["b"], trace.call("c").job.generation) == (others, 2)


def test_a_team_that_declines_a_redo_keeps_its_rows(world):
    world.night(TEAMS)
    world.upgrade()
    assert world.night(TEAMS | {"c": DECLINE}, redo=True).report.kept == ["c[0]"]
    assert world.rows("shared") == ["run-0", "run-1", "run-1"]


def test_an_unfinished_date_keeps_the_input_that_it_began_under(world):
    night = world.night(TEAMS, {"b": ["fail"]})
    world.upgrade()
    world.set_input(full=True)
    assert world.night(TEAMS).report.error.code == Reason.INPUT_CHANGED
    assert world.again(night, TEAMS).call("b").job.input == {}


def test_a_date_whose_records_have_expired_is_run_only_by_a_redo(release):
    world = Upgrading(release, expire_after_days=2)
    world.night(TEAMS)
    world.upgrade()
    world.states.sleep(2 * 86_400)
    assert (world.state(), world.night(TEAMS).report.error.code) == ("expired", Reason.EXPIRED)
    assert (called(world.night(TEAMS, redo=True)), world.state()) == (ALL, "complete")


@pytest.mark.parametrize("named", [0, 1])
@pytest.mark.parametrize("others", [{"given": {"tenant": "acme"}}, {"publish": False}, {"only": ["b"]}], ids=str)
def test_a_side_run_goes_on_from_its_last_resume_and_changes_no_date(world, others, named):
    first = world.run(TEAMS, {"a": ["fail"]}, date=DAY, **others)
    world.again(first, TEAMS, {"b": ["fail"]})
    world.upgrade()
    trace = world.again(world.traces[named], TEAMS)
    assert (called(trace), ids(trace), trace.report.side_run) == (["b/0"], ids(first), True)
    assert (world.again(first, TEAMS).calls, world.state(), world.published()) == ([], "missing", {})


def test_a_side_run_that_was_told_to_publish_is_the_dates_but_its_input_and_its_new_resumes_are_not(world):
    official = world.run(TEAMS, {"c": ["fail"]}, date=DAY, given={"tenant": "acme"}, publish=True)
    world.upgrade()
    assert (called(world.again(official, TEAMS, rerun=["b"])), world.state()) == (["b/0", "c/0"], "partial")
    trace = world.night(TEAMS)
    assert (called(trace), trace.call("c").job.input) == (["c/0"], {})
    assert (world.state(), world.rows("b")) == ("complete", ["run-0"])


def test_a_new_side_run_that_publishes_replaces_only_its_own_rows(world):
    world.night(TEAMS)
    world.upgrade()
    world.run(TEAMS, date=DAY, given={"mended": True}, only=["c"], publish=True)
    assert (world.state(), world.rows("shared"), world.rows("b")) == (
        "complete",
        ["run-0", "run-0", "run-1"],
        ["run-0"],
    )


@pytest.mark.parametrize("team", [applies(needs=["a"]), applies(stage=2)], ids=["needs", "stage"])
def test_a_trial_borrows_the_results_of_a_run_and_of_its_resume(world, team):
    teams = TEAMS | {"b": team}
    resume = world.again(world.night(teams, {"a": ["fail"]}), teams)
    world.upgrade()
    trial = world.run(teams, invoke="b", from_run=resume.run_id)
    assert (called(trial), trial.call("b").job.previous) == (["b/0"], resume.call("b").job.previous)
    assert world.run(teams, invoke="b", from_run="run-0").report.error.code == Reason.NO_RESULTS
