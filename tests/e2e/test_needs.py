"""A subsystem waits for what it needs and for nothing else, and is given exactly that."""

import pytest

from tests.rig.subsystems import ALWAYS, in_turn

BROKEN = {"fail": {0: ALWAYS}}
# Of a, there is a dependant, an optional dependant and a stranger.
OTHERS = {"b": {"needs": ["a"]}, "c": {"needs": ["a?"]}, "d": {}}


def result(run, subsystem, shard=0):
    return {"by": f"{subsystem}/{shard}", "in": run.id}


def given(rig, run):
    """The `previous` of each subsystem that was called."""
    assert run.execution
    return {call.who[0]: call.job["previous"] for call in rig.calls(run)}


def declines(**terms):
    return {"answer": {"apply": False, "reason": "Nothing new"} | terms}


def test_a_dependant_follows_its_need_and_is_given_only_its_results(rig, cast):
    run = rig.play(**cast(a={"shards": 2}, **OTHERS))
    assert run.ending == "succeeded"
    results = {"a": [result(run, "a", 0), result(run, "a", 1)]}
    assert given(rig, run) == {"a": None, "b": results, "c": results, "d": None}
    assert in_turn(rig.calls_of(run, "a"), rig.calls_of(run, "b") + rig.calls_of(run, "c"))


def test_a_need_with_no_shards_has_applied_and_has_nothing_to_give(rig, cast):
    run = rig.play(**cast(a={"shards": 0}, **OTHERS | {"d": {"shards": []}}))
    assert (run.ending, run.answers["a"], run.answers["d"]) == ("succeeded", "applied", "applied")
    assert given(rig, run) == {"b": {"a": []}, "c": {"a": []}}


def test_a_discarded_shard_is_null_for_a_dependant(rig, cast):
    run = rig.play(**cast(a={"shards": 2, "on_failure": "discard"} | BROKEN, **OTHERS))
    assert run.ending == "partial"
    results = {"a": [None, result(run, "a", 1)]}
    assert given(rig, run) == {"a": None, "b": results, "c": results, "d": None}


def test_a_need_that_discarded_every_shard_has_no_input_to_give(rig, cast):
    run = rig.play(**cast(a={"on_failure": "discard"} | BROKEN, **OTHERS))
    assert rig.called(run) == [("a", 0), ("d", 0)]
    assert [run.job(name)["error"]["type"] for name in "bc"] == ["NeedsFailed"] * 2


def test_a_decline_is_passed_on_unless_the_need_is_optional(rig, cast):
    run = rig.play(a=declines(), **cast(**OTHERS | {"d": {"needs": ["b"]}}))
    assert run.ending == "succeeded"
    assert [run.answers[name] for name in "abcd"] == ["declined", "declined", "applied", "declined"]
    assert "a" in run.subsystem("b")["reason"].replace(",", " ").split()
    assert given(rig, run) == {"c": {}}


def test_a_need_that_is_not_subscribed_is_missing_unless_it_is_optional(rig, cast):
    run = rig.play(**cast(a={}, b={"needs": ["ghost"]}, c={"needs": ["ghost?", "a"]}))
    optional = rig.play(**cast(c={"needs": ["ghost?"]}))
    assert (run.report["status"], run.answers["ghost"], run.statuses["b"]) == ("failed", "missing", ["skipped"])
    assert given(rig, run) == {"a": None, "c": {"a": [result(run, "a")]}}
    assert (optional.ending, given(rig, optional)) == ("succeeded", {"c": {}})


@pytest.mark.quick("a is a command")
def test_a_failure_skips_its_dependants_and_a_resume_does_the_rest(rig, cast):
    others = OTHERS | {"d": {"needs": ["b?"]}}
    run = rig.play(**cast(a=BROKEN, **others))
    assert (run.ending, rig.called(run)) == ("Recruit.JobsFailed", [("a", 0)])
    for job in map(run.job, "bcd"):
        assert (job["status"], job["error"]["type"]) == ("skipped", "NeedsFailed")
        assert "a" in job["error"]["message"].replace(",", " ").split(), "The first cause"
    resumed = rig.resume(run, **cast(a={}, **others))
    assert (resumed.ending, rig.called(resumed)) == ("succeeded", [(name, 0) for name in "abcd"])


def test_an_absent_need_skips_its_dependants_and_nobody_else(rig, cast):
    run = rig.play(a={"raw": "{"}, **cast(**OTHERS))
    assert (run.ending, rig.called(run)) == ("Recruit.SubsystemAbsent", [("d", 0)])
    assert [(job["status"], job["error"]["type"]) for job in map(run.job, "bc")] == [("skipped", "NeedsFailed")] * 2


def test_a_stranger_neither_delays_a_dependant_nor_takes_it_down(rig, cast):
    run = rig.play(**cast(a={}, b={"needs": ["a"], "stage": 2}, c={"held": True} | BROKEN))
    rig.await_ends(run, "b")
    assert rig.await_call(run, "c").ended is None
    late = rig.play(**cast(a={"held": True}, b={"needs": ["a"], "stage": 2}, c=BROKEN))
    late.record("c", "outcome")
    rig.release(run, "c")
    rig.release(late, "a")
    for each in (run, late):
        assert each.ending == "Recruit.JobsFailed"
        assert each.statuses == {"a": ["succeeded"], "b": ["succeeded"], "c": ["failed"]}


def test_the_members_of_a_cycle_are_in_error_and_the_others_run(rig, cast):
    run = rig.play(**cast(a={"needs": ["b"]}, b={"needs": ["a?"]}, c={"needs": ["a"]}, d={}))
    assert (run.report["status"], run.answers["a"], run.answers["b"]) == ("failed", "error", "error")
    for name in "ab":
        spelt = [word for word in run.subsystem(name)["reason"].replace(",", " ").split() if word in ("a", "b")]
        assert spelt[-3:] in (["a", "b", "a"], ["b", "a", "b"])
    assert (run.statuses["c"], rig.called(run)) == (["skipped"], [("d", 0)])


def test_a_subsystem_that_needs_itself_is_in_error(rig):
    run = rig.play(a=rig.function(needs=["a"]), b=rig.function())
    assert (run.answers["a"], rig.called(run)) == ("error", [("b", 0)])


def test_tolerate_excuses_a_failure_but_starts_no_dependant_without_its_input(rig, cast):
    run = rig.play({"tolerate": 1}, **cast(a=BROKEN, **OTHERS | {"d": {"stage": 2}}))
    assert (run.ending, run.report["left_out"]) == ("partial", ["a", "b", "c"])
    assert rig.called(run) == [("a", 0), ("d", 0)]


def test_a_stage_waits_for_a_dependant_that_counts_as_a_lower_one(rig, cast):
    run = rig.play(**cast(a={}, b={"stage": 2}, c={"needs": ["b"], "sleep": 1}, d={"stage": 3}))
    assert run.ending == "succeeded"
    assert [run.job(name)["stage"] for name in "abcd"] == [1, 2, 2, 3]
    assert in_turn(*(rig.calls_of(run, name) for name in "abcd"))
    assert given(rig, run)["d"] == {"b": [result(run, "b")], "c": [result(run, "c")]}


@pytest.mark.usefixtures("agent")
def test_an_absent_subscriber_holds_back_a_later_stage_but_no_dependant(rig):
    run = rig.play(a=rig.function(), b={"raw": "{"}, c=rig.command(stage=2, needs=["a"]), d=rig.machine(stage=2))
    assert (run.ending, rig.called(run)) == ("Recruit.SubsystemAbsent", [("a", 0), ("c", 0)])


def test_a_newcomer_in_between_does_not_change_what_a_dependant_is_given(rig):
    run = rig.play(a=rig.function(), b=rig.function(stage=2), c=rig.function(stage=3, needs=["a"]))
    assert given(rig, run)["c"] == {"a": [result(run, "a")]}


def test_after_a_stage_that_declined_previous_is_empty(rig, cast):
    run = rig.play(b=declines(stage=2), **cast(a={}, c={"stage": 3}))
    alone = rig.play(**cast(c={"stage": 2}))
    assert given(rig, run) == {"a": None, "c": {}}
    assert in_turn(rig.calls_of(run, "a"), rig.calls_of(run, "c"))
    assert given(rig, alone) == {"c": {}}


def test_entry_worker_declines_with_its_stage(rig):
    run = rig.play(a=rig.function(), b=rig.function(stage=3))  # `second` declines, in stage 2.
    assert given(rig, run)["b"] == {}


def test_a_chain_has_one_map_run(rig, cast):
    run = rig.play(**cast(a={}, b={"needs": ["a"]}, c={"stage": 2}, d={"needs": ["c"]}))
    assert run.ending == "succeeded"
    assert in_turn(*(rig.calls_of(run, name) for name in "abcd"))
    assert len(rig.account["stepfunctions"].list_map_runs(executionArn=run.arn)["mapRuns"]) == 1
