"""Copies of the product with one safeguard taken out, which the soak must catch."""

import shutil
from typing import NamedTuple

from tests.rig.account import ROOT


class Mutation(NamedTuple):
    file: str
    old: str
    new: str
    shows_as: tuple
    """Any other kind of violation does not count as catching it."""


MUTATIONS = {
    "claim": Mutation("steps/next_job.py", "if start.owner != owner:", "if False:", ("attempt ran twice",)),
    "needs": Mutation(
        "planning/readiness.py",
        'Readiness("waiting", unended) if unended else Readiness("ready")',
        'Readiness("ready")',
        ("started too early",),
    ),
    "stages": Mutation(
        "planning/readiness.py",
        'barrier = Readiness("waiting", [*barrier.on, *unended])',
        "pass",
        ("started too early",),
    ),
    "run-cap": Mutation(
        "scheduling/dispatch.py", "self.round.run.options.max_concurrency", "40", ("run's cap passed",)
    ),
    "subsystem-cap": Mutation(
        "scheduling/dispatch.py", "subsystem.settings.max_concurrency", "None", ("subsystem's cap passed",)
    ),
    "open-function": Mutation(
        "workers/state_machine.py",
        "for call in open_calls(history):",
        "for call in ():",
        ("attempts overlapped", "started too early", "runs overlapped"),
    ),
    "turns": Mutation(
        "dates/queue.py",
        "if (other.going and own.shares_work_with(other)) or (",
        "if (",
        ("runs overlapped", "attempts overlapped", "run broke"),
    ),
    "reuse": Mutation(
        "dates/continuing.py",
        "            if not earlier.run_id:\n                return Holdings()",
        "            if earlier.record or not earlier.run_id:\n                return Holdings(run_id=earlier.run_id)",
        ("success run again",),
    ),
    "dependants": Mutation(
        "planning/redo.py", "name in self.whole or name in waiting", "name in self.whole", ("redo lost",)
    ),
}


def without(safeguard, folder):
    """Returns the copy's Integration folder."""
    for part in ("integration", "recruit_worker", "statemachine"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".aws-sam"))
    mutation = MUTATIONS[safeguard]
    file = folder / "recruit_worker/src/recruiter" / mutation.file
    assert mutation.old in file.read_text()
    file.write_text(file.read_text().replace(mutation.old, mutation.new))
    return folder / "integration"
