"""The options that choose what runs: only, skip, tolerate by name and rerun."""

import pytest

from tests.rig.subsystems import ALWAYS, in_turn

ABSENT = {"raw": "{"}
BROKEN = {"fail": {0: ALWAYS}}


def renewed(before, after):
    """The jobs that have another id."""
    ids = {job["job_id"] for job in before.report["jobs"]}
    return sorted((job["subsystem"], job["shard"]) for job in after.report["jobs"] if job["job_id"] not in ids)


def test_only_runs_the_named_and_what_they_wait_for(rig, cast):
    needs = rig.play({"only": ["b"]}, d=ABSENT, **cast(a={}, b={"needs": ["a"]}, c={"needs": ["b"]}))
    stages = rig.play({"only": ["b"]}, **cast(a={}, b={"stage": 2}, c={"stage": 2}, d={"stage": 3}))
    for run in (needs, stages):
        assert (run.ending, rig.called(run)) == ("succeeded", [("a", 0), ("b", 0)])
    assert needs.answers.get("d") not in ("silent", "error", "missing")


@pytest.mark.parametrize(("options", "ending"), [({"only": ["a"]}, "succeeded"), ({"skip": ["b"]}, "partial")])
def test_nobody_waits_for_the_answer_of_one_that_is_left_out(rig, options, ending):
    run = rig.play(options | {"deadline_seconds": 3600}, a=rig.function(), b={"sign_as": "nobody"})
    assert (run.ending, rig.called(run)) == (ending, [("a", 0)])


def test_skip_leaves_out_the_named_with_their_dependants_and_later_stages_go_on(rig, cast):
    roles = cast(a={}, b={"needs": ["a"]}, c={}, d={"stage": 2})
    for run in [rig.play({"skip": ["a"]}, **roles | {"a": a}) for a in (roles["a"], ABSENT)]:
        assert (run.ending, run.report["left_out"]) == ("partial", ["a", "b"])
        assert rig.called(run) == [("c", 0), ("d", 0)]


def test_tolerate_by_name_excuses_just_those(rig, cast):
    roles = cast(a=BROKEN, c={"needs": ["a"]}, d={"stage": 2}) | {"b": ABSENT}
    both, failure, absence = (rig.play({"tolerate": names}, **roles) for names in (["a", "b"], ["a"], ["b"]))
    assert (both.ending, both.report["left_out"]) == ("partial", ["a", "b", "c"])
    assert rig.called(both) == [("a", 0), ("d", 0)]
    assert (failure.ending, rig.called(failure)) == ("Recruit.SubsystemAbsent", [("a", 0)])
    assert (absence.ending, rig.called(absence)) == ("Recruit.JobsFailed", [("a", 0)])


def test_rerun_redoes_one_job_and_whatever_waits_for_its_subsystem(rig, cast):
    roles = cast(a={"shards": ["acme", "globex"]}, b={"needs": ["a"]}, c={"shards": 2}, d={"needs": ["c"]})
    before = rig.play(**roles)
    for name, redone in {
        "a/globex": [("a", 1), ("b", 0)],
        "c/0": [("c", 0), ("d", 0)],
        "a": [("a", 0), ("a", 1), ("b", 0)],
    }.items():
        run = rig.resume(before, {"rerun": [name]}, **roles)
        assert (run.ending, rig.called(run), renewed(before, run)) == ("succeeded", redone, redone)
        last = rig.calls(run)[-1].job["previous"]
        assert last == {name[0]: [job["result"] for job in run.report["jobs"] if job["subsystem"] == name[0]]}
        before = run


def test_a_name_that_nobody_has_is_refused_before_any_job(rig):
    roles = {"a": rig.function(shards=["acme"]), "b": rig.function(shards=2)}
    done = rig.play(**roles)
    runs = [(rig.play({option: ["ghost"]}, **roles), "ghost") for option in ("only", "skip", "tolerate")]
    runs += [(rig.resume(done, {"rerun": [name]}, **roles), name) for name in ("ghost", "a/ghost", "b/2")]
    for run, name in runs:
        assert (run.report["status"], run.report["error"]["code"]) == ("failed", "UnknownName"), name
        assert name.rpartition("/")[2] in run.report["error"]["message"]
        assert rig.called(run) == []
    assert rig.called(rig.resume(done, {"rerun": ["b/1"]}, **roles)) == [("b", 1)], "The refusals used nothing up"


def test_a_resume_runs_a_discarded_job_and_leaves_what_went_without_it_stale(rig, cast):
    def roles(**script):
        script |= {"shards": 2, "on_failure": "discard"}
        return cast(a=script, b={"needs": ["a"]}, c=script)

    first = rig.play(**roles(**BROKEN))
    second = rig.resume(first, **roles())
    assert (rig.called(second), second.report["stale"]) == ([("a", 0), ("c", 0)], ["b[0]"])
    third = rig.resume(second, {"stale": True}, **roles())
    assert (third.report["date_state"], rig.called(third)) == ("complete", [("b", 0)])


def test_a_rerun_of_one_that_now_declines_keeps_its_result(rig):
    done = rig.play(a=rig.function(), b=rig.function())
    rerun = rig.resume(done, {"rerun": ["a"]}, b=rig.function())
    assert (rerun.ending, rerun.report["kept"]) == ("succeeded", ["a[0]"])
    after = rig.resume(done, b=rig.function())
    assert (after.ending, after.job("a")["result"]) == ("succeeded", done.job("a")["result"])
    assert rig.called(rerun, after) == []


def test_when_a_later_one_declines_a_rerun_that_drops_it_ends_as_a_fresh_run_would(rig):
    roles = {"a": rig.function(), "c": rig.function(needs=["b"]), "d": rig.function(stage=3)}
    done = rig.play(**roles, b=rig.function(stage=2))
    rerun, fresh = rig.resume(done, {"rerun": ["a"], "unlisted": "drop"}, **roles), rig.play(**roles)
    assert (rerun.ending, rerun.answers, rerun.statuses) == ("succeeded", fresh.answers, fresh.statuses)
    assert rig.called(rerun) == rig.called(fresh) == [("a", 0), ("d", 0)]
    assert rig.calls(rerun)[-1].job["previous"] == rig.calls(fresh)[-1].job["previous"] == {}


def test_a_rerun_takes_a_subsystems_new_place_in_the_graph(rig):
    done = rig.play(a=rig.function(), b=rig.function(), c=rig.function())
    roles = {"a": rig.function(stage=2, shards=2), "b": rig.function(needs=["a"]), "c": rig.function()}
    run = rig.resume(done, {"rerun": ["a", "b"]}, **roles)
    assert (run.ending, rig.called(run)) == ("succeeded", [("a", 0), ("a", 1), ("b", 0)])
    a, b = rig.calls_of(run, "a"), rig.calls_of(run, "b")
    assert (a[0].job["stage"], a[0].job["previous"]) == (2, {"c": [done.job("c")["result"]]})
    assert list(b[0].job["previous"]) == ["a"]
    assert in_turn(a, b)


def test_a_resume_refuses_a_subsystem_that_was_renamed(rig):
    worker = rig.outputs["SpareFunction"]
    with rig.enlisted("ledger", "lambda", worker):
        failed = rig.play(a=rig.function(**BROKEN))
        assert rig.called(failed) == [("a", 0), ("ledger", 0)]
    with rig.enlisted("books", "lambda", worker):
        refused = rig.resume(failed, a=rig.function())
        assert (refused.ending, rig.called(refused)) == ("Recruit.ResumeRefused", [])
    assert all(name in refused.execution["cause"] for name in ("ledger", "books"))
