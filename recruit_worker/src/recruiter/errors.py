"""The errors that Recruit names. Each has a heading in docs/troubleshooting.md."""

from enum import StrEnum

from pydantic import ValidationError

from recruiter import limits
from recruiter.contract import Failure


class RunError(StrEnum):
    """The Error of a failed execution, and the `error.type` of its report."""

    INVALID_INPUT = "Recruit.InvalidInput"
    RUN_ID_TAKEN = "Recruit.RunIdTaken"
    RESUME_REFUSED = "Recruit.ResumeRefused"
    TOO_FEW_APPLICANTS = "Recruit.TooFewApplicants"
    PLAN_TOO_LARGE = "Recruit.PlanTooLarge"
    SUBSYSTEM_ABSENT = "Recruit.SubsystemAbsent"
    JOBS_FAILED = "Recruit.JobsFailed"
    TIMED_OUT = "Recruit.TimedOut"
    AGGREGATION_FAILED = "Recruit.AggregationFailed"
    REDRIVEN = "Recruit.Redriven"
    CRASHED = "Recruit.Crashed"


# Of these, a resume would be refused or would fail in the same way.
NOT_RESUMABLE = (RunError.INVALID_INPUT, RunError.RUN_ID_TAKEN, RunError.RESUME_REFUSED, RunError.PLAN_TOO_LARGE)


class JobError(StrEnum):
    """A job's `error.type`, where it is not the worker's own."""

    WORKER_UNREACHABLE = "WorkerUnreachable"
    THROTTLED = "Throttled"
    RESULT_TOO_LARGE = "ResultTooLarge"
    TIMED_OUT = "TimedOut"
    NOT_PICKED_UP = "NotPickedUp"
    AGENT_LOST = "AgentLost"
    RUN_TIMED_OUT = "RunTimedOut"
    RUN_ENDED = "RunEnded"
    NO_OUTCOME = "NoOutcome"
    NO_LONGER_APPLIES = "NoLongerApplies"
    STAGE_FINAL = "StageFinal"
    # Only an agent reports these.
    COMMAND_FAILED = "CommandFailed"
    COMMAND_NOT_FOUND = "CommandNotFound"
    MISSING_PLACEHOLDER = "MissingPlaceholder"
    INVALID_PLACEHOLDER = "InvalidPlaceholder"
    INVALID_RESULT = "InvalidResult"
    STOPPED = "Stopped"
    AGENT_CUT_OFF = "AgentCutOff"
    AGENT_ERROR = "AgentError"


def failure(kind: str, message: str, *, logs: str | None = None, host: str | None = None) -> Failure:
    return Failure(type=limits.clip(kind, 256), message=limits.clip(message), logs=logs, host=host)


class Refusal(Exception):
    """Ends the run with a named error. Unlike a crash, it is not retried."""

    def __init__(self, kind: RunError, message: str) -> None:
        super().__init__(message)
        self.failure = failure(kind, message)


def some(items: list[str], most: int = 10, separator: str = "; ") -> str:
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join(items[:most] + more)


def explain(error: ValidationError, within: str = "") -> str:
    """The field, the rule and the value of each fault."""
    rules: dict[tuple[str, str], list[str]] = {}
    for fault in error.errors():
        field = within + str(fault["loc"][0]) if fault["loc"] else ""
        value = fault["input"]
        shown = value.decode(errors="replace") if isinstance(value, bytes) else limits.encode(value).decode()
        rule = "is not a known field" if fault["type"] == "extra_forbidden" else fault["msg"]
        rules.setdefault((field, limits.clip(shown, 80)), []).append(rule.removeprefix("Value error, "))
    return some(
        [
            f"{field}: {', or '.join(broken)} (got {value})".removeprefix(": ")
            for (field, value), broken in rules.items()
        ]
    )
