"""One seed: a random plan, perhaps a stop, and then resumes until the work is done."""

import json
import random
import time
from dataclasses import dataclass, field

from tests.rig.account import eventually

MOST_RUNS = 12
HANGING_SECONDS = 420


@dataclass
class Chain:
    seed: int
    terms: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    hung: bool = False

    @property
    def finished(self):
        return not self.hung and self.runs[-1].execution["status"] == "SUCCEEDED"


def play(rig, seed):
    dice, chain = random.Random(seed), Chain(seed)
    roles = {}
    for name in dice.sample("abcd", dice.randint(2, 4)):
        worker = dice.choice([rig.function, rig.machine, rig.command])
        roles[name] = worker(
            stage=dice.randint(1, 3),
            shards=dice.choice([1, 1, 2, 3]),
            max_attempts=dice.randint(1, 3),
            on_failure=dice.choice(["stop", "stop", "stop", "discard"]),
            timeout_seconds=20,
            sleep=dice.choice([0, 0, 0, 1, 2, 6]),
            fail={shard: dice.randint(1, 3) for shard in range(3) if dice.random() < 0.15},
        )
    chain.terms = {name: role["answer"] for name, role in roles.items()}
    mended = {name: role | {"act": role["act"] | {"fail": {}}} for name, role in roles.items()}

    options = {"deadline_seconds": 12, "max_concurrency": 3}
    for number in range(1000):
        run = rig.start({"recruit": options}, rig.script(f"soak-{seed}-{number}", **(mended if number else roles)))
        if len(chain.runs) < 3 and dice.random() < 0.3:
            stop_at_random(rig, run, dice)
        try:
            eventually(lambda run=run: run.describe()["status"] != "RUNNING" or time.sleep(0.4), HANGING_SECONDS)
        except TimeoutError:
            run.stop()
            chain.hung = True
        if "may still be running" in run.execution.get("cause", ""):
            assert rig.calls(run) == []
            time.sleep(5)
            continue
        chain.runs.append(run)
        if chain.hung or chain.finished or len(chain.runs) == MOST_RUNS:
            break
        if began(rig, run):
            options = {"resume": run.id}
    return chain


def stop_at_random(rig, run, dice):
    """After some number of the parent's events or the workers' calls, and then a moment more."""
    seen, enough = dice.choice([(run.history, dice.randint(1, 40)), (lambda: rig.calls(run), dice.randint(1, 4))])
    moment = dice.choice([0, 0.1, 0.5, 1, 2]) * dice.random() * 2
    eventually(lambda: len(seen()) >= enough or run.describe()["status"] != "RUNNING", HANGING_SECONDS)
    time.sleep(moment)
    try:
        run.stop()
    except run.recruiter.account["stepfunctions"].exceptions.ValidationException:
        assert run.describe()["status"] != "RUNNING"


def began(rig, run):
    """A run that was stopped before it wrote anything, or was refused, has nothing to resume."""
    key = f"runs/{run.id}/run.json"
    return bool(rig.keys(key)) and not json.loads(rig.read(key))["refusal"]
