"""A subsystem's part in a run, without its jobs, so that a long history takes little memory."""

from dataclasses import dataclass

from recruit.views.page import RunView
from recruiter.contract import Node, Subsystem, limits

ERROR_CHARS = 200


@dataclass(frozen=True)
class Part:
    answer: Subsystem | None
    node: Node | None
    tally: dict[str, int]
    attempts: int
    seconds: float | None
    """From its first attempt's start to its last one's end, or until now."""
    why: str
    """Its first error, or the reason that came with its answer."""


def parts_of(view: RunView) -> dict[str, Part]:
    found = {}
    first_to_fail = {job.subsystem: job for job in reversed(view.report.jobs) if job.error}
    for line in view.lines:
        end = view.now if "running" in line.tally else line.ended_at
        took = (end - line.started_at).total_seconds() if line.started_at and end else None
        job, reason = first_to_fail.get(line.name), (line.answer and line.answer.reason) or ""
        why = limits.clip(f"{job.name}: {job.error}" if job else reason, ERROR_CHARS)
        found[line.name] = Part(line.answer, line.node, line.tally, line.attempts, took, why)
    return found
