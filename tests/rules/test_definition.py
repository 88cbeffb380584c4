"""The definition against the code: a path that is missing at run time ends the execution, and cannot be caught."""

import json
import re
from typing import get_args, get_type_hints

import pytest
from pydantic import BaseModel

from aggregator.aggregate import ToMerge
from recruiter import handlers
from recruiter.contract.commands import Order
from recruiter.scheduling import lanes
from recruiter.workers import WORKERS
from recruiter.workers.task_errors import NEVER_STARTED
from statemachine import run
from tests.rules.states import DEFINITION, follow

PARENT = DEFINITION["States"]
LANE = PARENT["Call Workers"]["ItemProcessor"]["States"]
PART = PARENT["Merge Parts"]["ItemProcessor"]["States"]
STEPS = {step.__name__: step for step in (*handlers.RUN_STEPS, *handlers.JOB_STEPS)}
WORKER_STATES = {"Invoke Lambda": "Lambda.", "Invoke State Machine": "StepFunctions.", "Run Command": "SQS."}
CAUGHT = {"Error": None, "Cause": None}


def shape(model):
    """Its fields, each with its own if it is always a model."""
    fields = ((field.alias or name, field.annotation) for name, field in model.model_fields.items())
    return {
        name: shape(kind) if isinstance(kind, type) and issubclass(kind, BaseModel) else None for name, kind in fields
    }


def replies(step):
    """A shape for each value of `next`."""
    returned = get_type_hints(STEPS[step])["return"]
    for model in get_args(returned):
        for word in get_args(model.model_fields["next"].annotation):
            worker = WORKERS.get(word.removeprefix("remote_"))
            call = {"call": shape(get_type_hints(worker.call)["return"])} if worker else {}
            yield shape(model) | call | {"next": word}


def paths(state):
    """Those that it reads from its input."""
    own = {key: value for key, value in state.items() if key not in ("ItemProcessor", "Catch", "ResultPath", "Comment")}
    return re.findall(r"(?<!\$)\$(?:states\.input)?((?:\.\w+)+)", json.dumps(own))


def onward(state, data):
    """Each state that may follow, with its input."""

    def placed(route, result):
        path = route.get("ResultPath", "$")
        return route["Next"], data if path is None else result if path == "$" else data | {path[2:]: result}

    if state["Type"] == "Choice":
        chosen = [rule["Next"] for rule in state["Choices"] if rule["StringEquals"] == follow(rule["Variable"], data)]
        yield (*chosen, state["Default"])[0], data
    elif step := state.get("Parameters", {}).get("step"):
        yield from (placed(state, reply) for reply in replies(step))
    elif state is PARENT["Next Merge Round"]:
        yield placed(state, {"Payload": shape(ToMerge)})
        yield placed(state, {"Payload": {"next": "report"}})
    elif "Result" in state:
        yield placed(state, state["Result"])
    elif state["Type"] == "Pass":
        yield state["Next"], dict.fromkeys(state["Output"]) | {"call": CAUGHT}
    elif state["Type"] == "Wait":
        yield state["Next"], data
    elif "Next" in state:
        yield placed(state, None)
    yield from (placed(catcher, CAUGHT) for catcher in state.get("Catch", ()))


@pytest.mark.parametrize(
    ("states", "start", "given"),
    [
        (PARENT, "Open Run", {}),
        (LANE, "Next Job", shape(lanes.Item)),
        (PART, "Merge Part", {name.removesuffix(".$"): None for name in PARENT["Merge Parts"]["ItemSelector"]}),
    ],
    ids=["parent", "lane", "part"],
)
def test_every_path_resolves_on_every_way_through_and_every_state_is_reached(states, start, given):
    reached, seen = [(start, given)], []
    while reached:
        if (visit := reached.pop()) in seen:
            continue
        seen.append(visit)
        name, data = visit
        for path in paths(states[name]):
            found = data
            for step in path.split(".")[1:]:
                assert step in (found or ()), f"{name} reads ${path}, and may be given {data}"
                found = found[step]
        reached += onward(states[name], data)
    assert {name for name, _ in seen} == states.keys()


def test_the_file_is_what_its_program_writes():
    assert run.FILE.read_text() == run.text(), "Run `make definition`"


def test_every_step_is_given_what_its_event_needs():
    given = [state.get("Parameters", {}) for name, state in (PARENT | LANE).items() if name != "Next Merge Round"]
    events = {event["step"]: event for each in given if "step" in (event := each.get("Payload", each))}
    assert events.keys() == STEPS.keys()
    for step, event in events.items():
        assert {name.removesuffix(".$") for name in event} - {"step"} == shape(
            get_type_hints(STEPS[step])["event"]
        ).keys()


def test_an_order_has_every_field():
    body = LANE["Run Remote Command"]["Parameters"]["MessageBody"]
    assert {name.removesuffix(".$") for name in body} == shape(Order).keys()


def pauses(retrier):
    uncapped = (retrier["IntervalSeconds"] * retrier["BackoffRate"] ** tries for tries in range(retrier["MaxAttempts"]))
    return sum(min(pause, retrier.get("MaxDelaySeconds", pause)) for pause in uncapped)


def test_our_own_steps_wait_for_longer_than_a_new_bucket_may_mislead_them_and_soon_give_up_on_anything_else():
    *_, outage, other = PARENT["Open Run"]["Retry"]
    assert pauses(outage) / 2 > 15 * 60  # Jitter halves them.
    assert pauses(other) < 35


def test_each_job_type_leads_to_a_workers_state():
    leads = {rule["StringEquals"]: rule["Next"] for rule in LANE["Choice Job Type"]["Choices"]}
    assert {leads[job_type] for job_type in WORKERS} == WORKER_STATES.keys()
    assert all(name.startswith(tuple(WORKER_STATES.values())) for name in NEVER_STARTED)


@pytest.mark.parametrize(("state", "service"), WORKER_STATES.items())
def test_a_workers_state_retries_exactly_the_errors_that_prove_the_worker_never_started(state, service):
    [retrier] = LANE[state]["Retry"]
    assert set(retrier["ErrorEquals"]) == {name for name in NEVER_STARTED if name.startswith(service)}
    assert retrier["JitterStrategy"] == "FULL"
    assert 5 + 2 + 6 + 3 * retrier["MaxAttempts"] <= lanes.CALL_EVENTS  # Next Job, the choice, the task, its retries.


def test_the_map_itself_reads_nothing_of_the_context():
    """No source says that an ItemSelector can read RedriveCount."""
    assert "$$" not in json.dumps(PARENT["Call Workers"] | {"ItemProcessor": None})
