import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recruiter.contract import limits
from recruiter.contract.errors import JobError, failure, foreign_failure
from recruiter.planning.verdict import close
from recruiter.store.attempts import after_failure, back_off_seconds, next_attempt, sum_up
from recruiter.store.records import Outcome, Start, StoredResult
from tests.rules.build import BOOM, START, a_plan, a_run, after, applicant, seeded

[STOPS, DISCARDS] = a_plan(
    applicant("a", max_attempts=3), applicant("b", max_attempts=3, on_failure="discard")
).subsystems
RETRY = Outcome(status="retry", started_at=START, ended_at=after(1), error=BOOM)


def outcome(subsystem, number, error=BOOM, *, retry=True, **options):
    failed = Outcome(status="failed", started_at=START, ended_at=after(60), error=error)
    return after_failure(a_run(**options), subsystem, number, failed, after(60), retry=retry)


def test_max_attempts_counts_the_first():
    assert [outcome(STOPS, number).status for number in (1, 2, 3)] == ["retry", "retry", "failed"]
    assert [outcome(DISCARDS, number).status for number in (1, 2, 3)] == ["retry", "retry", "discarded"]


def test_a_final_failure_is_not_retried():
    assert [outcome(subsystem, 1, retry=False).status for subsystem in (STOPS, DISCARDS)] == ["failed", "discarded"]


def test_an_expected_subsystem_is_never_discarded():
    assert outcome(DISCARDS, 3, expect=["b"]).status == "failed"


@pytest.mark.parametrize(("number", "error"), [(1, BOOM), (3, failure(JobError.TIMED_OUT, "Stopped"))])
def test_a_job_cut_short_by_the_runs_timeout_fails_and_keeps_its_last_error(number, error):
    ended = outcome(DISCARDS, number, error, timeout_seconds=60)
    assert (ended.status, ended.error.type) == ("failed", JobError.RUN_TIMED_OUT)
    assert str(error) in ended.error.message
    assert outcome(DISCARDS, number, error, timeout_seconds=61).error == error


@pytest.mark.parametrize(
    ("failures", "least", "most"),
    [(1, 1, 2), (2, 2, 4), (5, 16, 32), (9, 150, 300), (limits.ATTEMPTS_PER_JOB, 150, 300)],
)
def test_back_off_doubles_with_jitter_up_to_five_minutes(failures, least, most):
    dice = random.Random(0)
    waits = {back_off_seconds(a_run(), failures, START, dice) for _ in range(2000)}
    assert (min(waits), max(waits)) == (least, most)


@seeded
@given(st.integers(1, limits.ATTEMPTS_PER_JOB), st.integers(1, 400), st.floats(0, 500), st.randoms())
def test_back_off_is_whole_seconds_and_ends_by_the_runs_timeout(failures, timeout, elapsed, dice):
    seconds = back_off_seconds(a_run(timeout_seconds=timeout), failures, after(elapsed), dice)
    assert isinstance(seconds, int)
    assert 0 <= seconds < max(0, timeout - elapsed) + 1


def test_a_success_after_a_failure_keeps_both_in_its_history():
    result = StoredResult(uri="s3://bucket/key", size=4, inlined=True, value=None)
    success = Outcome(status="succeeded", started_at=after(5), ended_at=after(6), result=result)
    job = sum_up(STOPS, 0, {2: success, 1: RETRY})
    assert (job.status, job.attempts, job.error, job.result_uri) == ("succeeded", 2, None, result.uri)
    assert (job.started_at, job.ended_at) == (START, after(6))
    assert [attempt.error for attempt in job.history] == [BOOM, None]


@pytest.mark.parametrize(
    ("records", "status"),
    [({}, "pending"), ({1: RETRY}, "pending"), ({1: RETRY, 2: Start(owner="child", started_at=after(5))}, "running")],
)
def test_a_job_with_no_last_outcome_has_failed_once_the_lanes_have_ended(records, status):
    job = sum_up(DISCARDS, 0, records)
    assert (job.status, job.attempts) == (status, len(records))
    [closed] = close(a_plan(applicant("b")), a_run().options, [job])
    assert (closed.status, closed.error.type) == ("failed", JobError.NO_OUTCOME)


def test_an_attempt_that_never_called_the_worker_is_not_counted():
    job = sum_up(STOPS, 0, {1: RETRY, 2: Outcome(status="failed", started_at=None, ended_at=after(5), error=BOOM)})
    assert (job.status, job.attempts) == ("failed", 1)


def test_a_claim_that_was_given_back_costs_no_attempt_and_keeps_the_time_waited():
    given_back = Outcome(status="retry", started_at=None, ended_at=after(9), waiting_since=after(5))
    standing = next_attempt({1: RETRY, 2: given_back})
    assert (standing.claim, standing.attempt, standing.waiting_since) == (3, 2, after(5))
    assert [attempt.number for attempt in sum_up(STOPS, 0, {1: RETRY, 2: given_back, 3: RETRY}).history] == [1, 2]


def test_a_workers_error_that_has_the_name_of_one_of_ours_is_still_its_own():
    lookalike = foreign_failure("TimedOut", "The database did")
    assert outcome(DISCARDS, 3, lookalike, timeout_seconds=60).status == "discarded"
