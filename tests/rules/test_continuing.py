"""A run only brings its date up to date."""

import pytest

from recruiter.contract.errors import Reason, RunError
from tests.rules.estate import DAY, Estate, called, identities
from tests.rules.world import SILENT, applies

CHAIN = {"extract": applies(shards=["t1", "t2"]), "invoice": applies(needs=["extract"], shards=["t1", "t2"])}
TWO = {"a": applies(), "b": applies()}
SLOT, LATER_SLOT = f"{DAY}T02:00:00Z", f"{DAY}T14:00:00Z"


@pytest.fixture
def world():
    return Estate()


def test_a_finished_date_calls_nobody_and_says_how_to_redo(world):
    first, second = world.night(CHAIN), world.night(CHAIN)
    assert (second.calls, second.report.status, second.report.nothing_to_do) == ([], "succeeded", True)
    assert '"redo":true' in second.execution.output["message"]
    assert identities(second) == identities(first)
    assert (second.report.published, second.report.published_tables) == (True, [])
    assert world.read(f"tables/dates/{DAY}.json")["run_id"] == "run-0"


def test_a_continuation_runs_what_is_unfinished_under_the_same_ids(world):
    first = world.night(CHAIN, {"extract": ["fail"]})
    assert world.state() == "failed"
    second = world.night(CHAIN)
    assert called(second) == ["extract/t1", "invoice/t1", "invoice/t2"]
    assert (identities(second), world.state(), second.report.resumes) == (identities(first), "complete", "run-0")


@pytest.mark.parametrize("overlap", ["allow", "wait", "skip"])
def test_a_second_run_waits_for_its_date_and_then_does_what_is_left(world, overlap):
    world.seconds = lambda job: 100
    first = world.start(TWO, {"b": ["fail"]}, scheduled_at=SLOT)
    world.states.drive(seconds=10)
    second = world.start(TWO, date=DAY, overlap=overlap)
    world.states.drive(seconds=10)
    assert (world.state(), world.ledger("run-1").wait().why) == ("running", "Run run-0 has not ended")
    world.announce(world.finish(first).execution)
    assert (called(world.finish(second)), world.state()) == (["b/0"], "complete")
    assert second.calls[0].began == first.execution.stopped_at


def test_a_run_waits_for_the_attempts_of_one_that_was_stopped(world):
    world.seconds, world.keeps = lambda job: 20, lambda job: True
    first = world.start({"a": applies()}, date=DAY)
    world.states.drive(seconds=5)
    world.states.stop_execution(first.execution.arn)
    second = world.run({"a": applies()}, date=DAY, patient=False)
    assert "may still be running" in world.ledger("run-1").wait().why
    assert (second.calls, second.job("a").result["row"]) == ([], first.calls[0].result)


def test_a_receipt_that_lands_after_a_forced_run_counts(world):
    world.seconds, world.keeps = lambda job: 25 if job.run_id == "run-0" else 1, lambda job: True
    first = world.start({"a": applies()}, date=DAY)
    world.states.drive(seconds=2)
    world.states.stop_execution(first.execution.arn)
    forced = world.run({"a": applies()}, ["fail"], date=DAY, force=True, patient=False)
    assert (forced.job("a").repeats, forced.report.status) == ("run-0", "failed")
    assert (world.night({"a": applies()}).calls, world.rows("a")) == ([], ["run-0"])


def test_a_late_receipt_does_not_count_for_a_redo(world):
    world.seconds, world.keeps = lambda job: 25 if job.run_id == "run-0" else 1, lambda job: True
    first = world.start({"a": applies()}, date=DAY)
    world.states.drive(seconds=2)
    world.states.stop_execution(first.execution.arn)
    world.run({"a": applies()}, ["fail"], date=DAY, force=True, redo=True, patient=False)
    world.night({"a": applies()})
    assert world.rows("a") == ["run-2"]


def test_the_first_slot_continues_a_backfilled_date_and_a_later_one_redoes_it(world):
    world.night(TWO, backfill="fill")
    assert world.run(TWO, scheduled_at=SLOT).calls == []
    second = world.run(TWO, {"b": ["fail"]}, scheduled_at=LATER_SLOT)
    assert (called(second), world.state(), world.rows("b")) == (["a/0", "b/0"], "failed", ["run-0"])
    assert [(call.job.generation, call.job.backfill) for call in second.calls] == [(2, False)] * 2
    assert second.calls[0].job.scheduled_at.hour == 14
    assert called(world.run(TWO, scheduled_at=f"{DAY}T08:00:00Z")) == ["b/0"]


def test_a_plain_start_redoes_a_finished_today_unless_there_is_a_schedule(world):
    assert [called(world.run(TWO, fates)) for fates in ({"b": ["fail"]}, (), ())] == [
        ["a/0", "b/0"],
        ["b/0"],
        ["a/0", "b/0"],
    ]
    assert called(world.run(TWO, rerun=["a"])) == ["a/0"]
    world.set_schedule("cron(0 0 * * ? *)")
    assert world.run(TWO).calls == []


def test_a_plain_start_that_had_to_wait_only_does_what_is_left(world):
    first, second = world.start(TWO), world.start(TWO)
    assert len(world.finish(first).calls) + len(world.finish(second).calls) == 2


def test_resuming_a_night_that_was_corrected_since_puts_nothing_back(world):
    world.set_input(rate=999)
    night = world.night(TWO, {"b": ["fail"]})
    world.set_input(rate=2)
    world.night(TWO, {"b": ["fail"]}, redo=True)
    resumed = world.run(TWO, resume=night.run_id)
    assert [(call.job.subsystem, call.job.input) for call in resumed.calls] == [("b", {"rate": 2})]
    assert (world.rows("a"), world.rows("b")) == (["run-1"], ["run-2"])


def test_an_unfinished_date_is_not_continued_under_another_input(world):
    world.set_input(rate=999)
    world.night(TWO, {"b": ["fail"]})
    world.set_input(rate=2)
    refused = world.night(TWO)
    assert (refused.report.error.code, refused.calls) == (Reason.INPUT_CHANGED, [])
    assert "resume run-0 to keep the old one" in refused.report.error.message
    assert world.run(TWO, resume="run-0").calls[0].job.input == {"rate": 999}
    assert world.night(TWO).report.nothing_to_do


def test_the_options_of_schedule_input_apply_to_every_run_of_a_date(world):
    world.set_input(recruit={"expect": ["c"]})
    assert world.run(TWO, date=DAY).report.error.type == RunError.SUBSYSTEM_ABSENT
    assert world.run(TWO, given={"other": 1}).report.status == "succeeded"
    world.set_input()
    assert world.run(TWO, resume="run-0").report.status == "succeeded"


@pytest.mark.parametrize(
    "option",
    [{"only": ["a"]}, {"dry_run": True}, {"publish": False}, {"rerun": ["a"]}, {"redo": True}, {"stale": True}],
)
def test_schedule_input_may_not_change_what_every_night_works_on(world, option):
    world.set_input(recruit=option)
    night = world.night(TWO)
    assert (night.report.error.type, night.event["alert"]) == (RunError.INVALID_INPUT, True)


@pytest.mark.parametrize("typo", [{"skip": ["wbe"]}, {"rerun": ["biling"]}, {"rerun": ["a/t9"]}, {"tolreate": 1}])
@pytest.mark.parametrize("how", [{"date": DAY}, {"resume": "run-0"}])
def test_a_refused_run_leaves_its_date_as_it_was(world, how, typo):
    world.night(TWO, {"b": ["fail"]})
    before = world.read(f"dates/{DAY}.json")
    refused = world.run(TWO, **how, **typo)
    world.announce(refused.execution)
    assert (refused.report.status, str(refused.report.run_date), refused.calls) == ("failed", DAY, [])
    assert (world.read(f"dates/{DAY}.json"), world.overview().of(refused.report.run_date).run_id) == (before, "run-0")
    assert called(world.night(TWO)) == ["b/0"]


def test_a_dry_run_says_what_a_redo_would_do_and_changes_nothing(world):
    world.night(CHAIN)
    before = world.read(f"dates/{DAY}.json")
    dry = world.night(CHAIN, rerun=["invoice/t2"], dry_run=True)
    assert [job.name for job in dry.report.jobs if not job.reused] == ["invoice/t2"]
    assert (world.read(f"dates/{DAY}.json"), world.night(CHAIN).calls) == (before, [])


def test_an_unfinished_subsystem_takes_new_keys_and_a_finished_one_names_them(world):
    world.night(CHAIN, {"extract": ["fail"]})
    more = {name: answer | {"shards": ["t0", "t1", "t2"]} for name, answer in CHAIN.items()}
    assert called(world.night(more)) == ["extract/t0", "extract/t1", "invoice/t0", "invoice/t1", "invoice/t2"]
    most = more | {"invoice": more["invoice"] | {"shards": ["t3", "t4"]}}
    passed = world.night(most)
    assert (passed.calls, passed.report.not_taken) == ([], ["invoice/t3", "invoice/t4"])
    assert called(world.night(most, rerun=["invoice/t3"])) == ["invoice/t3"]


def test_mending_a_discarded_job_makes_what_used_it_stale_and_redoes_nothing_unasked(world):
    answers = {"a": applies(shards=2, on_failure="discard"), "b": applies(stage=2), "c": applies(needs=["b"])}
    assert world.night(answers, {"a": ["fail"]}).report.date_state == "partial"
    mended = world.night(answers)
    assert (called(mended), mended.report.stale, world.state()) == (["a/0"], ["b[0]", "c[0]"], "stale")
    assert (mended.event["alert"], "Now stale: b, c" in mended.event["text"]) == (True, True)
    again = world.night(answers)
    assert (again.calls, again.event["alert"], world.read(f"tables/dates/{DAY}.json")["status"]) == (
        [],
        False,
        "partial",
    )
    assert (called(world.night(answers, stale=True)), world.state()) == (["b/0", "c/0"], "complete")


def test_only_fills_in_one_team_and_leaves_the_others_as_they_stood(world):
    world.night(TWO)
    joined = TWO | {"fraud": applies(needs=["a"]), "other": applies(), "b": SILENT}
    assert (called(world.night(joined, only=["fraud"])), world.state()) == (["fraud/0"], "complete")
    world.night(TWO, {"b": ["fail"]}, day="2026-03-29")
    world.night(joined, only=["fraud"], day="2026-03-29")
    assert world.state("2026-03-29") == "failed"


def test_a_date_that_only_began_is_not_complete(world):
    world.night(TWO, day="2026-03-29")
    world.night(TWO, only=["a"])
    assert (world.state(), world.rows("a")) == ("partial", ["run-1"])
    assert (called(world.night(TWO)), world.state()) == (["b/0"], "complete")


def test_a_stopped_date_says_so_before_and_after_its_end_is_announced(world):
    stopped = world.run(CHAIN, date=DAY, stop_after=6)
    assert world.state() == "stopped"
    assert (world.announce(stopped.execution)["date_state"], world.state()) == ("stopped", "stopped")
    assert [event["status"] for event in world.memory.invoked] == ["stopped"]


@pytest.mark.parametrize("gone", ["", "dates/2026-03-30.json", "runs/", "results/"])
def test_an_expired_date_runs_only_in_a_redo(gone):
    world = Estate(expire_after_days=0 if gone else 7)
    answers = TWO | {"send": applies(run_once=True)}
    world.night(answers)
    world.states.sleep(8 * 86_400)
    world.memory.objects = {key: body for key, body in world.memory.objects.items() if not gone or gone not in key}
    assert gone in ("runs/", "results/") or world.state() == "expired"
    assert [world.night(answers, **how).report.error.code for how in ({}, {"rerun": ["a"]})] == [Reason.EXPIRED] * 2
    assert (called(world.night(answers, redo=True)), world.state()) == (["a/0", "b/0"], "complete")
    assert (world.night(answers).calls, called(world.night(answers, rerun=["send"]))) == ([], ["send/0"])
