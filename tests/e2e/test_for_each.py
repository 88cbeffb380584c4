"""Each key goes its own way. The puppets a and b are in the recruiter's account, and c and d in a team's."""

import json

import pytest

from recruiter.contract.recruiting import NOT_LISTED
from tests.rig.accounts import KINDS, SplitRig
from tests.rig.subsystems import ALWAYS, in_turn

# It crosses between the accounts at each step, and ends in a fan-in.
CHAIN = {"c": {"for_each": ["a"]}, "b": {"for_each": ["c"]}, "d": {"needs": ["b"]}}


@pytest.fixture(scope="module")
def shared_rig(account, team, tmp_path_factory):
    rig = SplitRig(account, team, tmp_path_factory.mktemp("keys"), "keys")
    assert rig.play(a=rig.function(), c=rig.team.function()).ending == "succeeded"
    return rig


@pytest.fixture(scope="module")
def agents(shared_rig):
    with shared_rig.agent(slots=4), shared_rig.team.agent(slots=4):
        yield


@pytest.fixture(params=range(3), ids=[f"a is a {kind}" for kind in KINDS])
def cast(request, rig, agents):
    """As elsewhere, but each puppet's worker is in its own account."""

    def role(name, script):
        return getattr(rig.of(name), KINDS[("abcd".index(name) + request.param) % 3])(**script)

    return lambda **scripts: {name: role(name, script) for name, script in scripts.items()}


def named(calls):
    return [f"{call.who[0]}/{call.job['shard'].get('key')}".removesuffix("/None") for call in calls]


def called(rig, run):
    assert run.execution
    return sorted(named(rig.calls(run)))


def results(run, subsystem, *shards):
    return [run.job(subsystem, shard)["result"] for shard in shards]


def stored_previous(rig, call):
    """As the worker's own account reads it."""
    bucket, _, key = call.job["previous_uri"].removeprefix("s3://").partition("/")
    return json.load(rig.of(call.who[0]).account["s3"].get_object(Bucket=bucket, Key=key)["Body"])


def by_job(rig, run):
    assert run.execution
    return {call.who: call for call in rig.calls(run)}


def cause(job):
    return job["error"]["type"], job["error"]["subsystems"]


@pytest.mark.quick("a is a function")
def test_a_slow_key_holds_up_no_other_and_each_job_is_handed_its_own(rig, cast):
    tenants = [{"key": "huge", "params": {"size": 9}}, {"key": "small", "params": {"size": 1}}]
    run = rig.play(**cast(a={"shards": tenants, "held": [0]}, **CHAIN))
    rig.await_ends(run, "b")
    assert set(named(rig.calls(run))) - {"a/huge"} == {"a/small", "c/small", "b/small"}
    rig.release(run, "a")
    assert run.ending == "succeeded"
    calls = by_job(rig, run)
    for shard, tenant in enumerate(tenants):
        assert in_turn(*([calls[name, shard]] for name in "acb"), [calls["d", 0]])
        for source, name in ("ac", "cb"):
            call = calls[name, shard]
            assert call.job["shard"] == {"index": shard, "count": 2} | tenant
            assert call.job["previous"] == stored_previous(rig, call) == {source: results(run, source, shard)}
    assert calls["d", 0].job["previous"] == {"b": results(run, "b", 0, 1)}


@pytest.mark.parametrize("size", [100, 20_000], ids=["small", "over 16 KiB"])
def test_a_whole_need_is_handed_over_beside_the_keys_result(rig, cast, size):
    follower = {"for_each": ["a"], "needs": ["d"]}
    run = rig.play(**cast(a={"shards": 2}, d={"shards": 2, "result_bytes": size}, b=follower, c=follower))
    assert run.ending == "succeeded"
    calls = by_job(rig, run)
    for call in (calls[name, shard] for name in "bc" for shard in (0, 1)):
        right = {"a": results(run, "a", call.who[1]), "d": ["x" * (size - 2)] * 2}
        assert stored_previous(rig, call) == right
        assert call.job["previous"] == (right if size == 100 else None)


def test_a_failure_and_a_discard_stay_within_their_keys_and_a_resume_does_only_those(rig, cast):
    a, c = {"shards": ["fine", "broken", "junk"]}, CHAIN["c"] | {"on_failure": "discard"}
    run = rig.play(**cast(**CHAIN | {"a": a | {"fail": {1: ALWAYS}}, "c": c | {"fail": {2: ALWAYS}}}))
    assert run.ending == "Recruit.JobsFailed"
    assert called(rig, run) == ["a/broken", "a/fine", "a/junk", "b/fine", "c/fine", "c/junk"]
    later = ["succeeded", "skipped", "discarded"]
    assert run.statuses == {"a": ["succeeded", "failed", "succeeded"], "c": later, "b": later, "d": ["skipped"]}
    assert [cause(run.job("b", shard)) for shard in (1, 2)] == [("NeedsFailed", ["a"]), ("NeedsFailed", ["c"])]

    resumed = rig.resume(run, **cast(**CHAIN | {"a": a, "c": c}))
    assert resumed.ending == "succeeded"
    assert called(rig, resumed) == ["a/broken", "b/broken", "b/junk", "c/broken", "c/junk", "d"]
    assert by_job(rig, resumed)["c", 2].job["previous"] == {"a": results(run, "a", 2)}


def test_a_key_that_another_name_lacks_is_missing_unless_that_is_optional(rig, cast):
    sources = {"a": {"shards": ["acme", "new"]}, "c": {"shards": ["gone", "acme"]}}
    run = rig.play(**cast(**sources, b={"for_each": ["a", "c"]}, d={"for_each": ["a", "c?"]}))
    assert run.ending == "Recruit.JobsFailed"
    assert (run.statuses["b"], run.statuses["d"]) == (["succeeded", "failed"], ["succeeded"] * 2)
    assert cause(run.job("b", 1)) == ("KeyMissing", ["c"])
    both = {"a": results(run, "a", 0), "c": results(run, "c", 1)}
    given = {who: call.job["previous"] for who, call in by_job(rig, run).items() if who[0] in "bd"}
    assert given == {("b", 0): both, ("d", 0): both, ("d", 1): {"a": results(run, "a", 1), "c": []}}


def test_a_bad_list_names_its_lister_and_a_mended_one_decides_the_jobs(rig, cast):
    followers = {"a": {"for_each": ["c.files"]}, "d": {"for_each": ["a"]}}
    bad = rig.play(**cast(c={"shards": 2, "lists": [["twice"], ["twice"]]}, **followers))
    assert (bad.ending, called(rig, bad)) == ("Recruit.JobsFailed", ["c", "c"])
    assert (bad.statuses["a"], bad.statuses["d"]) == (["failed"], ["skipped"])
    assert (bad.job("a")["shard_key"], cause(bad.job("a"))) == (NOT_LISTED, ("BadList", ["c"]))
    assert "c.files" in bad.job("a")["error"]["message"]

    lists = [["x.csv"], [{"key": "y.csv", "params": {"rows": 7}}]]
    run = rig.resume(bad, {"rerun": ["c"]}, **cast(c={"shards": 2, "lists": lists}, **followers))
    assert (run.ending, called(rig, run)) == ("succeeded", ["a/x.csv", "a/y.csv", "c", "c", "d/x.csv", "d/y.csv"])
    calls = by_job(rig, run)
    assert [calls[name, 1].job["shard"]["params"] for name in "ad"] == [{"rows": 7}] * 2
    assert calls["a", 1].job["previous"] == {"c": results(run, "c", 0, 1)}
    assert calls["d", 1].job["previous"] == {"a": results(run, "a", 1)}


def test_a_rerun_of_one_key_redoes_its_chain_and_the_fan_in_and_no_other_key(rig, cast):
    roles = cast(a={"shards": ["other", "acme"]}, **CHAIN)
    first = rig.play(**roles)
    assert first.ending == "succeeded"
    run = rig.play({"date": first.day, "rerun": ["a/acme"]}, **roles)
    assert (run.ending, called(rig, run)) == ("succeeded", ["a/acme", "b/acme", "c/acme", "d"])
    assert [result["in"] for result in by_job(rig, run)["d", 0].job["previous"]["b"]] == [first.id, run.id]


def test_the_keys_follow_their_source_and_one_that_has_gone_can_be_dropped(rig):
    follower = rig.team.function(for_each=["a"])
    first = rig.play(a=rig.function(shards=["gone", "acme"]), c=follower)
    assert first.ending == "succeeded"
    options = {"date": first.day, "rerun": ["a"], "unlisted": "drop"}
    run = rig.play(options, a=rig.function(shards=["acme", "new"]), c=follower)
    assert (run.ending, called(rig, run)) == ("succeeded", ["a/acme", "a/new", "c/acme", "c/new"])
    assert [job["shard_key"] for job in run.report["jobs"] if job["subsystem"] == "c"] == ["acme", "new"]


def test_when_places_are_short_a_chain_is_finished_before_another_begins(rig):
    followers = {"c": rig.team.machine(for_each=["a"]), "b": rig.function(for_each=["c"])}
    run = rig.play({"max_concurrency": 1}, a=rig.function(shards=["x", "y"]), **followers)
    assert run.ending == "succeeded"
    assert named(rig.calls(run)) == ["a/x", "c/x", "b/x", "a/y", "c/y", "b/y"]


def test_a_sleeping_lane_takes_up_the_job_of_a_stopped_one_while_a_stranger_still_runs(rig):
    a = rig.machine(shards=["acme"], hang={0: 1}, max_attempts=2)
    run = rig.play(a=a, c=rig.team.function(for_each=["a"]), b=rig.function(held=True))
    rig.await_call(run, "a")
    rig.account["stepfunctions"].stop_execution(executionArn=run.lane("a"))
    rig.await_ends(run, "c")
    assert rig.await_call(run, "b").ended is None
    rig.release(run, "b")
    assert (run.ending, called(rig, run)) == ("succeeded", ["a/acme", "a/acme", "b", "c/acme"])
