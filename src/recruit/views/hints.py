"""The next command to type, aimed where this one was."""

import shlex
from dataclasses import dataclass

from recruiter.contract import ABSENT, Report
from recruiter.errors import NOT_RESUMABLE, JobError, RunError


@dataclass(frozen=True)
class Hints:
    flags: tuple[str, ...] = ()

    def command(self, name: str, *arguments: str) -> str:
        if arguments and arguments[0].startswith("-"):  # A run id may begin like an option.
            return shlex.join(["recruit", name, *self.flags, *arguments[1:], "--", arguments[0]])
        return shlex.join(["recruit", name, *arguments, *self.flags])

    def after(self, report: Report, *, dry_run: bool, successor: str | None) -> list[tuple[str, str]]:
        """Each as what it is for, and the command."""
        if report.status == "running":
            return [("Follow it", self.command("watch", report.run_id))]
        if report.status in ("succeeded", "planned"):
            return []
        if successor:
            return [("It was resumed", self.command("status", successor))]
        kind = report.error and report.error.type
        hints = []
        if kind == RunError.TOO_FEW_APPLICANTS or _miswired(report):
            hints.append(("Check the wiring", self.command("doctor")))
        if kind == RunError.RESUME_REFUSED and report.resumes:
            return [("See the earlier run", self.command("status", report.resumes))]
        if dry_run or kind in NOT_RESUMABLE:
            return [*hints, ("Mend it, and start anew", self.command("run"))]
        if report.status == "partial" and (names := _unfinished_in_final_stages(report)):
            rerun = [word for name in names for word in ("--rerun", name)]
            redo = self.command("resume", report.run_id, *rerun)
            return [*hints, ("Later stages went on without it. Redo it, and them", redo)]
        return [*hints, ("Run what is missing", self.command("resume", report.run_id))]


def _unfinished_in_final_stages(report: Report) -> list[str]:
    """A plain resume would leave these as they are."""
    last = max((job.stage for job in report.jobs), default=0)
    return sorted({job.subsystem for job in report.jobs if job.status != "succeeded" and job.stage < last})


def _miswired(report: Report) -> bool:
    return any(subsystem.status in ABSENT for subsystem in report.subsystems) or any(
        job.error and job.error.type == JobError.WORKER_UNREACHABLE for job in report.jobs
    )
