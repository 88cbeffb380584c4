"""Subsystems in other accounts: their names, their links, and what they are handed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recruiter.contract import Options
from recruiter.recruiting import roll_call
from recruiter.recruiting.accounts import Trust, account_of, function_of
from recruiter.workers.task_errors import Caught
from tests.rules.build import MACHINE, function_arn, seeded
from tests.rules.world import DECLINE, SILENT, World, applies

OWN, ONE, TWO, STRANGER = "123456789012", "111111111111", "222222222222", "999999999999"
TRUST = Trust((ONE, TWO))
functions = st.sets(
    st.tuples(
        st.sampled_from(["", f"{ONE}/", f"{TWO}/", f"{STRANGER}/"]),
        st.sampled_from(["", "recruit_demo_"]),
        st.sampled_from("ab"),
    ).map("".join)
)


@pytest.fixture
def world():
    return World(trust=f"{ONE}, {TWO},")


def line(trace, name):
    return next(line for line in trace.report.subsystems if line.name == name)


@pytest.mark.parametrize(
    ("text", "trust"),
    [
        (",", Trust()),
        (f"{ONE} , {TWO},", TRUST),
        (f",o-{ONE}", Trust((), f"o-{ONE}")),
        (f"{ONE},o-a1b2c3d4e5", Trust((ONE,), "o-a1b2c3d4e5")),
    ],
)
def test_the_two_parameters_are_told_apart(text, trust):
    assert Trust.parse(text) == trust


@seeded
@given(functions)
def test_no_two_accounts_share_a_name_and_the_recruiters_own_keep_theirs(functions):
    names = roll_call.subsystem_names(functions, "demo", TRUST)
    assert len(set(names.values())) == len(functions)
    own = roll_call.subsystem_names({each for each in functions if not account_of(each)}, "demo")
    assert own.items() <= names.items()
    assert Options(skip=list(names.values()), tolerate=list(names.values()))


@seeded
@given(functions)
def test_an_untrusted_account_is_turned_away_and_changes_nothing_for_the_others(functions):
    trusted = {each for each in functions if account_of(each) != STRANGER}
    names, without = (roll_call.subsystem_names(each, "demo", TRUST) for each in (functions, trusted))
    assert without.items() <= names.items()
    refused = roll_call.turned_away(names, TRUST, MACHINE)
    assert {name: line.code for name, line in refused.items()} == {
        name: "NameTaken" if function in trusted else "UntrustedAccount"
        for function, name in names.items()
        if function not in trusted or "@" in name
    }


@seeded
@given(st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["", ONE, TWO]), min_size=2), st.randoms())
def test_an_account_can_read_exactly_what_its_jobs_were_handed(homes, dice):
    world, answers = World(trust=f"{ONE},{TWO}"), {}
    for name, account in homes.items():
        needs = [function_of(other) for other in answers if dice.random() < 0.4]
        answers[f"{account}/{name}".lstrip("/")] = applies(needs=needs, stage=dice.randint(1, 2))
    trace = world.run(answers, {dice.choice(sorted(homes)): [dice.choice(["ok", "fail"])]})
    for account in (ONE, TWO):
        jobs = [call.job for call in trace.calls if homes[call.job.subsystem] == account and call.job.previous_uri]
        readable = [key for key in world.memory.objects if key.startswith(f"previous/{account}/")]
        assert {job.previous_uri for job in jobs} == set(map(world.context.store.uri, readable))
        assert all(world.read(job.previous_uri) == job.previous for job in jobs)


def test_a_remote_job_takes_as_many_states_as_a_local_one_and_a_link_is_asked_after_once(world):
    trace = world.run({"a": applies(), f"{ONE}/b": applies(), f"{ONE}/c": applies(), f"{TWO}/d": DECLINE})
    assert sorted(lane.entered[2] for lane in trace.execution.children) == [
        "Invoke Lambda",
        *["Invoke Remote Lambda"] * 2,
    ]
    assert len({len(lane.entered) for lane in trace.execution.children}) == 1
    assert world.memory.assumed == [f"arn:aws:iam::{ONE}:role/recruiter-us-east-1"]
    assert [line.account for line in trace.report.subsystems] == [None, ONE, ONE, TWO]


def test_a_run_in_one_account_assumes_no_role():
    world = World()
    trace = world.run({"a": applies(max_attempts=2), "b": applies(needs=["a"])}, ["unheard"])
    assert (trace.report.status, world.memory.assumed) == ("succeeded", [])


@pytest.mark.parametrize(
    ("function", "answer", "code", "words"),
    [
        (f"{STRANGER}/b", applies(), "UntrustedAccount", "TrustedAccounts"),
        (f"{STRANGER}/b", SILENT, "UntrustedAccount", "recruit doctor"),
        (f"{TWO}/b", applies(), "NotLinked", "recruit link"),
        (f"{TWO}/b", SILENT, "NotLinked", "recruit link"),
        (f"{ONE}/b", applies(arn=function_arn("ours")), "ForeignWorker", ONE),
        (f"{ONE}/b", applies(arn=function_arn(f"{TWO}/theirs")), "ForeignWorker", ONE),
        ("b", applies(arn=function_arn(f"{ONE}/theirs")), "ForeignWorker", OWN),
        (f"{ONE}/b", applies(arn=function_arn(f"{ONE}/far").replace("us-east", "eu-west")), "OtherRegion", "us-east-1"),
    ],
)
def test_a_subsystem_that_is_refused_for_where_it_is_gets_no_job_and_holds_nobody_up(
    world, function, answer, code, words
):
    world.memory.unlinked = {TWO}
    trace = world.run({"a": applies(), function: answer, f"{ONE}/c": applies(needs=["a"])})
    assert (line(trace, "b").status, line(trace, "b").code) == ("error", code)
    assert words in line(trace, "b").reason
    assert (trace.ran, trace.report.error.subsystems) == ([("a", 0), ("c", 0)], ["b"])
    assert ("Wait While" in trace.execution.entered) == (answer is SILENT and code == "NotLinked")


def test_a_name_that_two_other_accounts_claim_is_neithers(world):
    answers = {"a": applies(), f"{ONE}/b": applies(), f"{TWO}/b": applies()}
    trace = world.run(answers)
    assert trace.roll_call == {"a": "applied", f"b@{ONE}": "error", f"b@{TWO}": "error"}
    assert f"Accounts {ONE} and {TWO}" in line(trace, f"b@{ONE}").reason
    assert world.resume(answers, skip=[f"b@{ONE}", f"b@{TWO}"]).report.status == "partial"


def test_a_silence_in_another_account_points_at_an_old_entry_worker(world):
    trace = world.run({"a": SILENT, f"{ONE}/b": SILENT}, min_applicants=0)
    assert ["0.1.0" in line(trace, name).reason for name in "ab"] == [False, True]


def test_a_link_that_goes_in_mid_run_fails_its_jobs_by_name_and_a_resume_finishes_them(world):
    answers = {"a": applies(), f"{ONE}/b": applies(needs=["a"])}
    world.before_step = lambda step: step == "next_job" and world.memory.unlinked.add(ONE)
    assert world.run(answers).job("b").error.code == "NotLinked"
    world.before_step, world.memory.unlinked = lambda step: None, set()
    assert world.resume(answers).ran == [("b", 0)]


def test_a_worker_cannot_pass_its_own_failure_off_as_a_missing_link():
    said = "The role x is not authorized to assume the task state's role, y."
    causes = (said, f'{{"Cause": "{said}"}}', f'{{"errorMessage": "{said}"}}')
    assert [Caught(Error="States.TaskFailed", Cause=cause).not_linked for cause in causes] == [True, False, False]


def test_a_resume_never_finishes_one_accounts_work_in_another(world):
    before, after = {f"{ONE}/b": applies(shards=2)}, {"a": applies(), "b": applies(shards=2)}
    first = world.run(before, ["ok", "fail"])
    refusal = world.resume(after).report.error
    assert (refusal.code, ONE in refusal.message, OWN in refusal.message) == ("Moved", True, True)

    skipping = world.run(after, resume=first.run_id, skip=["b"])
    assert skipping.ran == [("a", 0)]
    assert world.resume(after, skip=[]).report.error.code == "Moved"
    redone = world.run(after, resume=skipping.run_id, skip=[], rerun=["b"])
    assert (sorted(redone.ran), redone.report.status) == ([("b", 0), ("b", 1)], "succeeded")


def test_a_subsystem_that_moves_before_it_has_run_starts_on_its_new_terms(world):
    world.run({"a": applies(), f"{ONE}/b": applies(needs=["a"], params={"of": ONE})}, ["fail"])
    resumed = world.resume({"a": applies(), f"{TWO}/b": applies(needs=["a"], params={"of": TWO})})
    assert resumed.call("b").job.params == {"of": TWO}
