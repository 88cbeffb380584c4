"""A redo does what it is asked to, and nothing that is finished is removed unless somebody asks."""

import pytest

from recruiter.contract.errors import JobError, Reason
from tests.rules.build import function_arn
from tests.rules.estate import Estate, called, identities
from tests.rules.world import BROKEN, DECLINE, SILENT, applies

CHAIN = {"extract": applies(shards=["t1", "t2"]), "invoice": applies(needs=["extract"], shards=["t1", "t2"])}
WITHOUT_T2 = {name: answer | {"shards": ["t1", "t3"]} for name, answer in CHAIN.items()}


@pytest.fixture
def world():
    """Its date is complete."""
    world = Estate()
    world.night(CHAIN)
    return world


def with_extract(answer):
    return {"invoice": CHAIN["invoice"]} | ({} if answer == "left" else {"extract": answer})


def test_a_job_that_is_redone_gets_a_new_id_and_keeps_that_until_it_succeeds(world):
    before = identities(world.traces[0])
    failed = world.night(CHAIN, ["fail"], rerun=["extract/t2"])
    assert (world.state(), world.rows("extract"), world.rows("invoice")) == ("failed", ["run-0"] * 2, ["run-0"] * 2)
    finished = world.night(CHAIN)
    assert (called(finished), identities(finished)) == (["extract/t2", "invoice/t1", "invoice/t2"], identities(failed))
    after = identities(finished)
    assert [name for name in after if after[name][0] == before[name][0]] == ["extract/t1"]
    assert [generation for _, generation in after.values()] == [1, 2, 2, 2]


def test_what_is_redone_only_for_waiting_keeps_the_keys_of_its_date(world):
    world.night(WITHOUT_T2, ["ok", "fail"], rerun=["extract/t1"])
    world.night(WITHOUT_T2)
    assert [job.name for job in world.traces[-1].report.jobs][2:] == ["invoice/t1", "invoice/t2"]
    assert world.rows("invoice") == ["run-1", "run-2"]


@pytest.mark.parametrize("answer", [DECLINE, applies(shards=[]), applies(shards=0), "left"], ids=str)
def test_a_subsystem_that_no_longer_offers_its_jobs_keeps_them_until_they_are_dropped(world, answer):
    kept = world.night(with_extract(answer), redo=True)
    assert (kept.report.kept, called(kept)) == (["extract/t1", "extract/t2"], ["invoice/t1", "invoice/t2"])
    assert [result["row"][:5] for result in kept.calls[0].job.previous["extract"]] == ["run-0"] * 2
    assert (world.state(), world.rows("extract")) == ("complete", ["run-0"] * 2)

    optional = with_extract(answer) | {"invoice": CHAIN["invoice"] | {"needs": ["extract?"]}}
    dropped = world.night(optional, redo=True, unlisted="drop")
    assert (dropped.report.removed, dropped.report.removed_tables) == (["extract/t1", "extract/t2"], ["extract"])
    assert (world.state(), world.rows("extract")) == ("complete", None)


def test_what_needs_a_dropped_subsystem_declines_with_it(world):
    dropped = world.night(with_extract(DECLINE), redo=True, unlisted="drop")
    assert (len(dropped.report.removed), dropped.report.jobs, world.state()) == (4, [], "complete")


@pytest.mark.parametrize(("answer", "state"), [("paused", "partial"), (SILENT, "failed"), (BROKEN, "failed")], ids=str)
def test_a_paused_or_absent_dependant_keeps_its_rows_and_stays_to_be_redone(world, answer, state):
    if answer == "paused":
        world.pause("invoice")
    trace = world.night(CHAIN | ({} if answer == "paused" else {"invoice": answer}), rerun=["extract"], unlisted="drop")
    assert (trace.report.kept, world.state(), world.rows("invoice")) == (
        ["invoice/t1", "invoice/t2"],
        state,
        ["run-0"] * 2,
    )
    world.memory.parameters.pop("/recruit/demo/standing/paused/invoice", None)
    assert (called(world.night(CHAIN)), world.state()) == (["invoice/t1", "invoice/t2"], "complete")


@pytest.mark.parametrize(("choice", "rows"), [("keep", ["run-0", "run-3", "run-3"]), ("drop", ["run-3", "run-3"])])
def test_a_key_that_is_no_longer_listed_holds_its_subsystem_until_somebody_chooses(world, choice, rows):
    for how in ({"redo": True}, {}):
        held = world.night(WITHOUT_T2, **how)
        error = held.report.error
        assert (held.calls, error.code, world.state()) == ([], JobError.KEYS_UNLISTED, "failed")
        assert all(words in error.message for words in ("t2", "unlisted: keep", "unlisted: drop"))
    chosen = world.night(WITHOUT_T2, unlisted=choice)
    assert called(chosen) == ["extract/t1", "extract/t3", "invoice/t1", "invoice/t3"]
    assert (world.rows("invoice"), world.state()) == (rows, "complete")
    assert len({job.job_id for job in chosen.report.jobs}) == len(chosen.report.jobs)


def test_a_correction_that_failed_is_not_given_up_because_its_decider_now_declines(world):
    world.night(CHAIN, ["fail"], rerun=["invoice/t1"])
    declining = CHAIN | {"invoice": DECLINE}
    assert (world.night(declining).job("invoice").error.code, world.state()) == (JobError.NO_LONGER_APPLIES, "failed")
    assert (world.night(declining, unlisted="keep").report.kept, world.state()) == (["invoice/t1"], "complete")


def test_an_unfinished_job_of_one_that_has_left_fails_until_it_is_dropped():
    world, rest = Estate(), {"b": applies()}
    world.night(rest | {"a": applies(shards=3)}, {"a": ["ok", "fail"]})
    assert [world.night(rest, **how).report.date_state for how in ({}, {"unlisted": "keep"})] == ["failed"] * 2
    dropped = world.night(rest, unlisted="drop")
    assert (dropped.report.removed, [job.name for job in dropped.report.jobs]) == (["a[1]"], ["a[0]", "a[2]", "b[0]"])
    assert (world.state(), world.rows("a")) == ("complete", ["run-0"] * 2)


def test_a_discarded_redo_leaves_the_old_result_in_the_table_and_in_previous(world):
    answers = CHAIN | {"extract": CHAIN["extract"] | {"on_failure": "discard"}}
    trace = world.night(answers, ["fail"], redo=True)
    assert (world.state(), world.rows("extract")) == ("partial", ["run-0", "run-1"])
    assert [result["row"][:5] for result in trace.call("invoice").job.previous["extract"]] == ["run-0", "run-1"]


def test_redo_with_only_leaves_the_dependants_stale(world):
    trace = world.night(CHAIN, redo=True, only=["extract"])
    assert (called(trace), trace.report.made_stale, world.state()) == (
        ["extract/t1", "extract/t2"],
        ["invoice"],
        "stale",
    )
    assert (called(world.night(WITHOUT_T2, stale=True)), world.state()) == (["invoice/t1", "invoice/t2"], "complete")


def test_shards_without_keys_are_replaced_all_together():
    world, fewer = Estate(), {"a": applies(shards=2, on_failure="discard")}
    world.night({"a": applies(shards=3)}, ["fail"])
    assert world.night(fewer).calls[0].job.shard.count == 3
    trace = world.night(fewer, ["fail"], redo=True)
    assert (trace.report.removed, world.state(), world.rows("a")) == (["a[2]"], "failed", ["run-0", "run-0", "run-1"])
    assert (called(world.night(fewer)), world.state(), world.rows("a")) == (["a/0"], "complete", ["run-2", "run-3"])


def test_run_once_is_redone_only_by_name_and_makes_nothing_stale():
    world = Estate()
    answers = {"a": applies(), "send": applies(needs=["a"], run_once=True, shards=["t1", "t2"])}
    world.night(answers)
    for how in ({"redo": True}, {"rerun": ["a"]}, {"redo": True, "only": ["send", "a"]}):
        trace = world.night(answers, **how)
        assert (called(trace), trace.report.kept, world.state()) == (["a/0"], ["send/t1", "send/t2"], "complete")
    assert called(world.night(answers, rerun=["send/t2"])) == ["send/t2"]
    assert called(world.night(answers, rerun=["send"])) == ["send/t1", "send/t2"]


@pytest.mark.parametrize(("choice", "rows"), [("keep", ["run-0", "run-1"]), ("drop", ["run-1"])])
def test_a_table_that_a_newcomer_shares_with_one_that_has_left_waits_for_a_choice(choice, rows):
    world = Estate({"old": ["orders"], "new": ["orders"]})
    world.night({"old": applies()})
    held = world.night({"new": applies()}, redo=True)
    assert (held.report.error.code, world.state(), world.rows("orders")) == (Reason.MAY_REPLACE, "failed", ["run-0"])
    assert world.night({"new": applies()}, unlisted=choice).calls == []
    assert (world.night({"new": applies()}).report.date_state, world.rows("orders")) == ("complete", rows)


def test_a_subsystem_that_was_only_renamed_does_not_do_its_work_twice():
    world, renamed = Estate({"old": ["orders"], "new": ["orders"]}), {"new": applies(arn=function_arn("old"))}
    world.night({"old": applies()})
    assert world.night(renamed).report.error.code == Reason.RENAMED
    world.night(renamed, unlisted="drop")
    assert (world.state(), world.rows("orders")) == ("complete", ["run-2"])
