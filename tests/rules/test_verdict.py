import pytest
from hypothesis import given
from hypothesis import strategies as st

from recruiter.contract import Attempt, Failure, Options, Report
from recruiter.contract.errors import RunError
from recruiter.planning.verdict import close, judge
from recruiter.reporting.summary import summarise
from recruiter.store.records import RosterLine
from tests.rules.build import START, a_job, a_plan, applicant, seeded


def verdict(jobs, failures, *others, status="failed", **options):
    """Of one subsystem, `a`, whose first shards went wrong."""
    plan = a_plan(applicant("a", shards=jobs), *others, **options)
    ended = [a_job(plan.subsystems[0], shard, status if shard < failures else "succeeded") for shard in range(jobs)]
    return judge(plan, Options(**options), close(plan, Options(**options), ended))


@pytest.mark.parametrize(
    ("tolerate", "jobs", "most"),
    [
        (0, 5, 0),
        (2, 5, 2),
        ("0%", 5, 0),
        ("10%", 9, 0),
        ("10%", 10, 1),
        ("10%", 19, 1),
        ("29%", 100, 29),
        ("0.5%", 200, 1),
        ("99.9%", 10, 9),
    ],
)
def test_tolerance_is_a_count_or_a_share_rounded_down(tolerate, jobs, most):
    assert verdict(jobs, most, tolerate=tolerate).status == ("partial" if most else "succeeded")
    assert verdict(jobs, most + 1, tolerate=tolerate).status == "failed"


@seeded
@given(st.integers(1, 60), st.integers(0, 100), st.data())
def test_a_share_passes_exactly_the_failures_within_it(jobs, percent, data):
    failures = data.draw(st.integers(0, jobs))
    assert (verdict(jobs, failures, tolerate=f"{percent}%").error is None) == (failures * 100 <= jobs * percent)


def test_each_stage_has_the_whole_tolerance():
    plan = a_plan(applicant("a"), applicant("b", stage=2))
    outcome = judge(plan, Options(tolerate=1), [a_job(subsystem, 0, "failed") for subsystem in plan.subsystems])
    assert (outcome.status, outcome.left_out) == ("partial", ["a", "b"])


@pytest.mark.parametrize("status", ["silent", "error"])
def test_only_a_count_excuses_a_missing_answer(status):
    absent = RosterLine(name="x", status=status)
    assert verdict(10, 0, absent, tolerate="100%").error.type == RunError.SUBSYSTEM_ABSENT
    assert verdict(10, 0, absent, tolerate=1).status == "partial"
    assert verdict(10, 1, absent, tolerate=1).status == "failed"


def test_a_decline_is_no_failure_and_a_discard_uses_no_tolerance():
    assert verdict(1, 0, RosterLine(name="x", status="declined")).status == "succeeded"
    assert verdict(3, 3, status="discarded").status == "partial"


@pytest.mark.parametrize("status", ["declined", "silent", "error", "missing"])
def test_nothing_excuses_an_expected_name_that_does_not_apply(status):
    error = verdict(1, 0, RosterLine(name="x", status=status, reason="Closed"), expect=["x"], tolerate=9).error
    assert error.type == RunError.SUBSYSTEM_ABSENT
    assert all(word in error.message for word in ("x ", status, "Closed"))


@pytest.mark.parametrize("status", ["failed", "discarded"])
def test_nothing_excuses_an_expected_subsystems_job(status):
    assert verdict(5, 1, status=status, expect=["a"], tolerate=9).error.type == RunError.JOBS_FAILED


def test_a_job_that_may_still_be_running_is_never_tolerated():
    plan, options = a_plan(applicant("a")), Options(tolerate=9)
    job = plan.subsystems[0].job(0, "running", history=[Attempt(number=1, started_at=START)])
    assert judge(plan, options, close(plan, options, [job])).status == "failed"


def test_names_excuse_the_failure_or_absence_of_just_those():
    absent = RosterLine(name="x", status="silent")
    assert verdict(5, 5, absent, tolerate=["a", "x"]).status == "partial"
    assert [verdict(5, 5, absent, tolerate=[name]).error.subsystems for name in "ax"] == [["x"], ["a"]]


def test_the_error_names_ten_failures_and_crowds_out_no_subsystem():
    plan = a_plan(applicant("a", shards=50), applicant("z"))
    wordy = Failure(type="Boom", message="x" * 2000)
    jobs = [a_job(subsystem, shard, "failed", wordy) for subsystem in plan.subsystems for shard in subsystem.shards]
    message = judge(plan, Options(), jobs).error.message
    assert message.count("Boom") == 10
    assert "z[0]" in message
    assert message.endswith("and 41 more")


def test_a_summary_names_who_failed_and_who_was_absent():
    lines = [RosterLine(name=status, status=status) for status in ("declined", "silent", "error", "missing")]
    plan = a_plan(*map(applicant, ("discarded", "failed", "skipped", "succeeded")))
    jobs = [a_job(subsystem, 0, subsystem.name) for subsystem in plan.subsystems]
    report = Report(run_id="r", status="failed", input={}, started_at=START, ended_at=START, jobs=jobs)
    summary = summarise(report.model_copy(update={"subsystems": lines}), "demo", None)
    assert (summary.failed, summary.absent) == (["discarded", "failed"], ["error", "missing", "silent"])
    assert (summary.skipped, summary.declined) == (["skipped"], ["declined"])
    assert "recruit status r --recruiter demo" in summary.text
