"""When one of Recruit's own steps fails: a fault that passes is waited out, and one that lasts is named soon."""

import itertools
import json

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError, ReadTimeoutError

from recruiter import handlers
from recruiter.faults import PassingFault, may_pass
from tests.rules.states import Failed
from tests.rules.world import World, applies

DENIED = Failed("ClientError", json.dumps({"errorMessage": "AccessDenied when calling PutObject"}))
CHAIN = {"a": applies(shards=2), "b": applies(needs=["a"], shards=2)}


@pytest.fixture
def world():
    return World()


def refused(code, status=400):
    return ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}, "PutObject")


def fail(world, step, error, times=None, after=0):
    """Returns a list that grows with each call of the step."""
    calls, failing = [], itertools.repeat(True) if times is None else iter([True] * times)

    def before(name):
        if name == step:
            calls.append(name)
            if len(calls) > after and next(failing, False):
                raise error

    world.before_step = before
    return calls


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (refused("SlowDown", 503), True),
        (refused("InternalError", 500), True),
        (refused("ProvisionedThroughputExceededException"), True),
        (refused("ThrottlingException"), True),
        (refused("ConditionalRequestConflict", 409), True),
        (refused("NoSuchKey", 404), True),
        (EndpointConnectionError(endpoint_url="s3"), True),
        (ReadTimeoutError(endpoint_url="s3"), True),
        (refused("AccessDenied", 403), False),
        (refused("NoSuchBucket", 404), False),
        (refused("ResourceNotFoundException"), False),
        (KeyError("step"), False),
    ],
)
def test_which_faults_may_pass(error, passes):
    assert may_pass(error) is passes


def test_a_fault_that_may_pass_is_raised_under_the_name_that_the_definition_knows(world):
    def step(context, event: handlers.ToReport):
        raise refused("SlowDown", 503)

    with pytest.raises(PassingFault, match="SlowDown"):
        handlers.call(step, world.context, {})


@pytest.mark.parametrize("step", ["open_run", "next_round", "next_job", "sleep", "write_report"])
@pytest.mark.parametrize("error", ["PassingFault", "Lambda.TooManyRequestsException"])
def test_a_fault_that_passes_is_waited_out_in_the_step_that_met_it(world, step, error):
    fail(world, step, Failed(error), times=30)
    trace = world.run(CHAIN | {"a": applies()})
    assert (trace.report.status, trace.rounds, len(trace.calls)) == ("succeeded", 1, 3)


def test_a_throttled_sleep_is_not_taken_for_a_timeout(world):
    world.seconds = lambda job: 20
    calls = fail(world, "sleep", Failed("Lambda.TooManyRequestsException"), times=5)
    trace = world.run(CHAIN | {"a": applies()})
    entered = [state for lane in trace.execution.children for state in lane.entered]
    assert len(calls) == entered.count("Sleep") + 5


@pytest.mark.parametrize("step", ["receive_workers_arns", "next_round", "next_job"])
def test_a_fault_that_lasts_ends_the_run_with_its_cause_and_a_resume_finishes_it(world, step):
    calls = fail(world, step, DENIED)
    trace = world.run(CHAIN)
    assert trace.execution.output["Error"] == "Recruit.Crashed"
    assert "AccessDenied when calling PutObject" in trace.execution.output["Cause"]
    assert len(calls) == 6 * max(len(trace.execution.children), 1)
    world.before_step = lambda name: None
    assert world.resume(CHAIN).report.status == "succeeded"


def test_no_worker_is_called_again_while_its_results_cannot_be_recorded(world):
    fail(world, "next_job", DENIED, after=1)
    trace = world.run({"a": applies(max_attempts=3)})
    assert (trace.report.error.type, len(trace.calls)) == ("Recruit.Crashed", 1)


def test_a_lane_that_an_outage_outlasts_leaves_its_job_to_another_round(world):
    fail(world, "next_job", Failed("PassingFault"), times=41)
    trace = world.run({"a": applies()})
    assert (trace.report.status, trace.rounds) == ("succeeded", 2)
