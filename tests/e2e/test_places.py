"""A run's places: their two caps, how they are shared, and the loss of one."""

import pytest

from tests.rig.account import eventually
from tests.rig.subsystems import in_turn, peak


@pytest.mark.quick("a is a machine")
def test_max_concurrency_bounds_the_whole_run(rig, cast):
    script = {"shards": 2, "held": True}
    run = rig.play({"max_concurrency": 3}, **cast(a=script, b=script, c=script, d={"needs": ["a"], "shards": 4}))
    eventually(lambda: len(rig.calls(run)) >= 3)
    rig.release(run, "a")
    rig.await_ends(run, "a")
    rig.release(run, "b", "c")
    assert run.ending == "succeeded"
    assert (len(rig.calls(run)), peak(rig.calls(run))) == (10, 3)


def test_a_subsystems_own_cap_bounds_it_alone(rig, cast):
    script = {"shards": 4, "held": True}
    run = rig.play({"max_concurrency": 8}, **cast(a=script | {"max_concurrency": 2}, b=script))
    eventually(lambda: len(rig.calls_of(run, "a")) >= 2 and len(rig.calls_of(run, "b")) == 4)
    rig.release(run, "b")
    rig.await_ends(run, "b", 4)
    rig.release(run, "a")
    assert run.ending == "succeeded"
    assert [(len(calls), peak(calls)) for calls in (rig.calls_of(run, name) for name in "ab")] == [(4, 2), (4, 4)]


def test_with_two_places_a_throttled_subsystem_stalls_nobody(rig, cast):
    with rig.throttled(spare := rig.outputs["SpareFunction"]):
        others = cast(b={"shards": 2}, c={"needs": ["b"], "shards": 2}, d={"needs": ["c"]})
        run = rig.play({"max_concurrency": 2}, a=rig.function(arn=spare, shards=4), **others)
        rig.await_ends(run, "d")
    assert run.ending == "succeeded"
    assert len(rig.calls(run)) == 9
    assert peak(rig.calls(run)) <= 2


@pytest.mark.usefixtures("agent")
def test_a_killed_lane_loses_only_its_attempt(rig):
    def play(role):
        return rig.play(a=role, b=rig.function(needs=["a"]), c=rig.function(shards=2))

    brief = {"arn": rig.outputs["Function"], "held": True}  # A lost call is waited out, and this one's is short.
    retried = [play(rig.function(**brief, max_attempts=2))]
    retried += [play(kind(hang={0: 1}, max_attempts=2)) for kind in (rig.machine, rig.command)]
    once = play(rig.function(**brief))
    for run in (once, *retried):
        rig.await_call(run, "a")
        rig.account["stepfunctions"].stop_execution(executionArn=run.lane("a"))
        rig.release(run, "a")
    assert [run.ending for run in retried] == ["succeeded"] * 3
    for run in retried:
        assert rig.called(run) == [("a", 0), ("a", 0), ("b", 0), ("c", 0), ("c", 1)]
    assert in_turn(*([call] for call in rig.calls_of(retried[0], "a")))
    assert once.statuses == {"a": ["failed"], "b": ["skipped"], "c": ["succeeded"] * 2}
    assert rig.called(once) == [("a", 0), ("c", 0), ("c", 1)]
