"""The next command to type, for the recruiter that this one was given. Of several, the likeliest comes last.

Advice goes by a failure's `code` and `subsystems`. Its type and its message may be a worker's own words.
"""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from recruit.views import digest, waits
from recruiter.contract import ABSENT, Failure, JobReport, JsonObject, Options, Report, limits
from recruiter.contract.errors import REFUSALS, JobError, Reason, RunError, some

Hint = tuple[str, str]
"""What it is for, and the command."""
INPUT_SHOWN = 300  # characters
JOBS_NAMED = 5  # of one subsystem, in a rerun. Its other unfinished jobs run with them.
_NOT_IN_A_NEW_RUN: dict[str, Any] = {"resume": None, "rerun": [], "force": False}


@dataclass(frozen=True)
class Hints:
    flags: tuple[str, ...] = ()

    def command(self, name: str, *arguments: str) -> str:
        return shlex.join(["recruit", name, *arguments, *self.flags])

    def on(self, run_id: str, name: str, *options: str) -> str:
        if run_id.startswith("-"):  # It would pass for an option.
            return f"{self.command(name, *options)} -- {shlex.quote(run_id)}"
        return self.command(name, run_id, *options)

    def logs(self, run_id: str, job: JobReport) -> str:
        words = [run_id, f"{job.subsystem}/{job.shard if job.shard_key is None else job.shard_key}"]
        dashed = any(word.startswith("-") for word in words)
        return f"{self.command('logs')} -- {shlex.join(words)}" if dashed else self.command("logs", *words)

    def after(self, report: Report, options: Options, last_resume: str | None) -> list[Hint]:
        """`last_resume` is the newest run that has taken its work over."""
        if report.status == "running":
            return [("Follow it", self.on(report.run_id, "watch"))]
        if options.invoke:
            return []
        if report.skipped:
            return [("See that run", self.on(report.skipped.run_id, "status")), *self._after_skip(report, last_resume)]
        if report.status not in ("planned", "failed", "partial", "stopped"):
            return []
        if last_resume:
            return [("The work went on in another run", self.on(last_resume, "status"))]
        if report.status == "planned":
            return [("Run it", self._again(report, options.changed(dry_run=False)))]
        if report.error and (advice := list(self._after_refusal(report, options, report.error))):
            return advice
        wiring = [("Check the wiring", self.command("doctor"))] if _miswired(report) else []
        if options.dry_run or _code(report) in REFUSALS:
            return [*wiring, ("Mend it, and try again", self._again(report, options))]
        return [*wiring, *self._going_without(report, options), *self._finishing(report, options)]

    def _after_skip(self, report: Report, last_resume: str | None) -> Iterator[Hint]:
        if last_resume:
            yield "The work was done by another run", self.on(last_resume, "status")
        elif report.skipped and report.skipped.code == "Overlap":
            yield f"Once it has ended, run {report.run_date}", self._resume(report.run_id)

    def _resume(self, run_id: str, **chosen: Any) -> str:
        return self.on(run_id, "resume", *_arguments(chosen, {}))

    def _again(self, report: Report, options: Options, **changes: Any) -> str:
        """With all that it was given: a dry run must not come back as a real one, nor with another input."""
        spent = {"resume", "scheduled_at", "backfill"}
        chosen = options.model_dump(mode="json", exclude_defaults=True, exclude=spent) | changes
        if options.resume:
            chosen.pop("date", None)  # A resume keeps it, and to `recruit resume`, --date names a run.
            return self._resume(options.resume, **chosen)
        if options.scheduled_at:
            chosen["date"] = str(report.run_date)
        if options.standing:
            return self.command("run", *_arguments(chosen, {}))
        known = report.subsystems and len(limits.encode(report.input)) <= INPUT_SHOWN
        return self.command("run", *_arguments(chosen, report.input if known else None))

    def _after_refusal(self, report: Report, options: Options, error: Failure) -> Iterator[Hint]:
        earlier, again, names = str(options.resume), self._again(report, options), error.subsystems
        match error.code:
            case Reason.NO_SUCH_RUN:
                yield "List the runs", self.command("runs")
            case Reason.NOTHING_TO_FINISH:
                yield "See how to start that run for real", self.on(earlier, "status")
            case Reason.STILL_GOING:
                yield "Stop it", self.on(earlier, "stop")
                yield "Or follow it to its end", self.on(earlier, "watch")
                yield "Then try again", again
            case Reason.MAY_BE_RUNNING:
                yield "Only if you know that they have ended", self._again(report, options, force=True)
                yield "Try again once they have", again
            case Reason.EXPIRED:
                anew = self._again(report, options.changed(**_NOT_IN_A_NEW_RUN))
                yield "Start anew with the same input, which repeats the finished work too", anew
            case Reason.UNKNOWN_NAME:
                yield "List the subsystems", self.command("doctor")
                yield "Correct the name in this command", again
            case Reason.CANNOT_RERUN:
                others = [target for target in options.rerun if target.partition("/")[0] not in names]
                yield f"Go on without redoing {_listed(names)}", self._again(report, options, rerun=others)
                chosen = {"skip": _without(options.skip, names)} if options.skip else {}
                chosen |= {"only": _with(options.only, names)} if options.only else {}
                yield f"Or redo it, provided that {_listed(names)} applies", self._again(report, options, **chosen)
            case Reason.RENAMED:
                new = [line.name for line in report.subsystems if line.name in names and line.status == "applied"]
                yield f"Go on without {_listed(new)}", self._again(report, options, skip=_with(options.skip, new))
                yield "Or give it its old name, and try again", again
            case Reason.MOVED:
                yield f"Go on without {_listed(names)}", self._again(report, options, skip=_with(options.skip, names))
                yield "Or redo it in its new account", self._again(report, options, rerun=_with(options.rerun, names))
            case Reason.ALREADY_RESUMED | RunError.RESUME_REFUSED | RunError.INVALID_INPUT if options.resume:
                yield "See the earlier run", self.on(earlier, "status")

    def _going_without(self, report: Report, options: Options) -> Iterator[Hint]:
        """The ways out of a failure that a resume may only repeat."""
        if _having(report, JobError.MISSING_PLACEHOLDER):
            yield "If it is the input that is wrong, start anew", self.command("run", "--input", "JSON")
        missing = [line.name for line in report.subsystems if line.status == "missing" and line.name in options.expect]
        if missing:
            others = self._resume(report.run_id, expect=_without(options.expect, missing))
            yield f"If {_listed(missing)} is misspelt, or not needed", others
        if not (report.error and report.error.code in (RunError.JOBS_FAILED, RunError.SUBSYSTEM_ABSENT)):
            return
        blamed = _without(report.error.subsystems, missing)
        if not 0 < len(blamed) <= 10:
            return
        failing = {job.subsystem for job in report.jobs if job.status == "failed" and job.history} - {*options.expect}
        if failing.issuperset(blamed) and isinstance(tolerated := options.tolerate or [], list):
            purpose = f"To try again, and go on even if {_listed(blamed)} still fails"
            yield purpose, self._resume(report.run_id, tolerate=_with(tolerated, blamed))
        else:
            yield f"To go on without {_listed(blamed)}", self._resume(report.run_id, skip=_with(options.skip, blamed))

    def _finishing(self, report: Report, options: Options) -> Iterator[Hint]:
        refusal = report.aggregate.error if report.aggregate else None
        if refusal and refusal.code in (Reason.BAD_FILE, Reason.BAD_ENTRY) and (names := refusal.subsystems):
            jobs = digest.count(sum(job.subsystem in names for job in report.jobs), "job")
            purpose = f"Once the worker is mended, redo {_listed(names)} in full ({jobs}) and whatever waits for it"
            yield purpose, self._resume(report.run_id, rerun=names)
            if refusal.code == Reason.BAD_FILE:
                yield "Or mend the files in place, and only merge again", self._resume(report.run_id)
            return
        for name in list(report.paused)[:JOBS_NAMED]:
            yield f"Let {name} run again", self.on(name, "unpause")
        what, chosen = "run what is missing", dict[str, Any]()
        if report.status == "partial":  # A resume would inherit the options that left work out.
            chosen |= {"skip": []} if {*options.skip} - report.paused.keys() else {}
            chosen |= {"only": []} if options.only and _having(report, JobError.LEFT_OUT) else {}
            if final := list(_final(report)):
                what, chosen = f"{what}, and redo what has run without it", chosen | {"rerun": final}
        unplanned = set(report.left_out) - {node.subsystem for node in report.graph} - {*options.skip}
        awaited = _with(_having(report, JobError.NO_LONGER_APPLIES), unplanned)
        purpose = (
            f"Once {_listed(awaited)} {'apply' if awaited[1:] else 'applies'}, {what}" if awaited else what.capitalize()
        )
        yield purpose, self._resume(report.run_id, **chosen)


def _arguments(options: dict[str, Any], run_input: JsonObject | None) -> list[str]:
    """As flags where there are any. An input that cannot be shown is left for the user to fill in."""
    rest = dict(options)
    words = [f"--{name.replace('_', '-')}" for name in ("standing", "dry_run", "force") if rest.pop(name, False)]
    words += ["--date", rest.pop("date")] if "date" in rest else []
    words += ["--publish" if rest.pop("publish") else "--no-publish"] if "publish" in rest else []
    for name in ("only", "skip", "rerun"):
        if rest.get(name):
            words += [word for value in rest.pop(name) for word in (f"--{name}", value)]
    if run_input is None:
        return [*words, "--input", "JSON"]
    given = run_input | ({"recruit": rest} if rest else {})
    return [*words, "--input", limits.encode(given).decode()] if given else words


def _final(report: Report) -> Iterator[str]:
    """What is missing although something that waits for it has run, so that only `rerun` reaches it."""
    ran = {job.subsystem for job in report.jobs if job.history}
    passed = waits.awaited_by(waits.edges(report), ran) | {*_having(report, JobError.STAGE_FINAL)}
    past_a_barrier = any(node.needs is None and node.stage > 1 and node.subsystem in ran for node in report.graph)
    left_out = set(report.left_out)
    for line in digest.lines(report):
        if not line.node:  # It gave no stage, so it may belong to the first.
            yield from [line.name] * (line.name in left_out and (past_a_barrier or line.name in passed))
        elif line.name in passed:
            unfinished = [job for job in line.jobs if job.status != "succeeded" and _code(job) != JobError.NEEDS_FAILED]
            if unfinished and len(unfinished) == len(line.jobs):
                yield line.name
            else:
                yield from (f"{line.name}/{job.shard_key or job.shard}" for job in unfinished[:JOBS_NAMED])


def _miswired(report: Report) -> bool:
    absent = any(subsystem.status in ABSENT for subsystem in report.subsystems)
    unreachable = _having(report, JobError.WORKER_UNREACHABLE) or _having(report, JobError.NOT_LINKED)
    return absent or _code(report) == RunError.TOO_FEW_APPLICANTS or bool(unreachable)


def _code(ended: Report | JobReport) -> str | None:
    return ended.error.code if ended.error else None


def _having(report: Report, code: JobError) -> list[str]:
    return sorted({job.subsystem for job in report.jobs if _code(job) == code})


def _with(names: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted({*names, *others})


def _without(names: Iterable[str], others: list[str]) -> list[str]:
    return [name for name in names if name not in others]


def _listed(names: list[str]) -> str:
    return some(names, separator=", ")
