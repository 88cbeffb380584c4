"""What a run was asked to do, from the execution's input."""

import contextlib
import json

from pydantic import JsonValue, TypeAdapter, ValidationError

from recruiter.contract import JsonObject, Options, limits
from recruiter.contract.base import parse_typed
from recruiter.contract.errors import Refusal, RunError, explain
from recruiter.store.records import Run

_OBJECT = TypeAdapter(JsonObject)
_IN_A_TRIAL = {"invoke", "from_run", "date", "deadline_seconds", "timeout_seconds"}


def parse(execution_input: JsonValue) -> tuple[JsonObject, Options]:
    """Split the input into what workers get and Recruit's own options."""
    body = limits.encode(execution_input)
    if len(body) > limits.INPUT_BYTES:
        raise _invalid(f"input: must be at most {limits.INPUT_BYTES} bytes (got {len(body)}). Pass an S3 URI instead")
    if too_deep := limits.too_deep(execution_input):
        raise _invalid(f"input: {too_deep}")
    try:
        payload = _OBJECT.validate_json(body)
    except ValidationError as error:
        raise _invalid(f"input: {explain(error)}") from error

    given = payload.pop("recruit", {})
    if not isinstance(given, dict):
        raise _invalid(f"recruit: must be an object of options (got {limits.clip(limits.encode(given).decode(), 80)})")
    try:
        options = parse_typed(Options, limits.encode(given))
    except ValidationError as error:
        raise _invalid(f"{explain(error, 'recruit.')}. The options are {', '.join(Options.model_fields)}") from error

    for name in ("rerun", "force"):
        if getattr(options, name) and not options.resume:
            raise _invalid(f"recruit.{name}: needs recruit.resume (got {limits.encode(given[name]).decode()})")
    if options.from_run and not options.invoke:
        raise _invalid(f"recruit.from_run: needs recruit.invoke (got {options.from_run})")
    if options.invoke and (others := sorted(given.keys() - _IN_A_TRIAL)):
        raise _invalid(
            f"recruit.invoke: goes only with {', '.join(sorted(_IN_A_TRIAL - {'invoke'}))} (got {', '.join(others)})"
        )
    return payload, options


def salvage(execution_input: JsonValue) -> Options:
    """Of an input that is refused, only the run that it meant to resume, so that the advice is not to start anew.

    Or that it was meant as a trial, so that it alerts nobody.
    """
    match execution_input:
        case {"recruit": {"invoke": str(job)}}:
            with contextlib.suppress(ValidationError):
                return Options(invoke=job)
        case {"recruit": {"resume": str(run_id)}}:
            with contextlib.suppress(ValidationError):
                return Options(resume=run_id)
    return Options()


def as_standing(payload: JsonObject, options: Options, schedule_input: str) -> tuple[JsonObject, Options]:
    """For the option `standing`."""
    if payload or options.resume:
        raise _invalid("recruit.standing: takes its input from ScheduleInput, so give none, and no resume")
    payload, standing = parse_schedule_input(schedule_input)
    return payload, standing.changed(**options.model_dump(exclude_unset=True))


def parse_schedule_input(text: str) -> tuple[JsonObject, Options]:
    try:
        payload, options = parse(_OBJECT.validate_json(text))
    except ValidationError as error:
        raise _invalid(f"ScheduleInput: {explain(error)}") from error
    except Refusal as refusal:
        raise _invalid(f"ScheduleInput: {refusal}") from refusal
    for name in ("date", "scheduled_at", "resume", "invoke"):
        if getattr(options, name):
            raise _invalid(f"ScheduleInput: recruit.{name}: belongs to one run, and every night would get it")
    return payload, options


def is_standing(payload: JsonObject, schedule_input: str) -> bool:
    """Options aside. To ==, true is 1, so it compares JSON."""
    with contextlib.suppress(ValidationError):
        standing = {key: value for key, value in _OBJECT.validate_json(schedule_input).items() if key != "recruit"}
        return json.dumps(standing, sort_keys=True) == json.dumps(payload, sort_keys=True)
    return False


def inherit(payload: JsonObject, options: Options, earlier: Run, *, planned: bool) -> tuple[JsonObject, Options]:
    """A resume has the earlier run's input and date, and its options unless given again.

    It inherits no pause, and nothing that only said how that run came to start. It inherits `rerun` only if that run
    did not get as far as planning it.
    """
    if options.date and options.date != earlier.run_date:
        raise _invalid(
            f"recruit.date: a resume keeps the date of {earlier.run_id}, {earlier.run_date} (got {options.date})"
        )
    if payload and payload != earlier.input:
        same = {key for key in payload.keys() & earlier.input.keys() if payload[key] == earlier.input[key]}
        differing = ", ".join(sorted((payload | earlier.input).keys() - same))
        raise _invalid(
            f"input: a resume keeps the input of {earlier.run_id}, so give none (it differs in: {differing})"
        )
    spent = {"force", "scheduled_at", "standing", "overlap", "backfill", *["rerun"] * planned}
    kept = earlier.options.model_dump(exclude=spent) | {
        "skip": [n for n in earlier.options.skip if n not in earlier.paused]
    }
    return earlier.input, Options(**kept | options.model_dump(exclude_unset=True))


def _invalid(message: str) -> Refusal:
    return Refusal(RunError.INVALID_INPUT, message)
