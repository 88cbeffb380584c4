"""Copies of the product with one safeguard taken out, which the soak must catch."""

import shutil

from tests.rig.account import ROOT

MUTATIONS = {
    "claim": (
        "steps/claim_attempt.py",
        "recruiter.store.write_once(key, Start(owner=event.owner, started_at=now()))",
        "Start(owner=event.owner, started_at=now())",
    ),
    "barrier": ("steps/next_stage.py", "if verdict.judge_stage(plan, stage, ended.jobs, run.options):", "if False:"),
}


def without(safeguard, folder):
    """Returns the copy's Integration folder."""
    for part in ("integration", "recruit_worker", "statemachine"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".aws-sam"))
    name, old, new = MUTATIONS[safeguard]
    file = folder / "recruit_worker/src/recruiter" / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    return folder / "integration"
