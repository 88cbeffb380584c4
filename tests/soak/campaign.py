"""Many chains at once on one unreliable sandbox, while its agents are killed and replaced."""

import contextlib
import json
import random
import tempfile
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tests.rig.account import SandboxAccount
from tests.rig.subsystems import Rig
from tests.soak import judge, mutations
from tests.soak.chain import play

AT_ONCE = 10
ROOMY = 48  # Each invocation at once is a process of 80 MB, so even the roomy account has a limit.
AGENT_LIFE_SECONDS = 30


@dataclass
class Findings:
    violations: list = field(default_factory=list)
    endings: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    crashed_at: dict = field(default_factory=lambda: defaultdict(Counter))
    repeats: Counter = field(default_factory=Counter)
    calls: int = 0


def soak(seeds, findings=None, *, concurrency=ROOMY, without=None, tell=print):
    findings = findings or Findings()
    with (
        tempfile.TemporaryDirectory() as scratch,
        SandboxAccount.open("tests.soak.faults", LAMBDA_ACCOUNT_CONCURRENCY=str(concurrency)) as account,
    ):
        source = mutations.without(without, Path(scratch)) if without else "integration"
        rig = Rig(account, Path(scratch, "rig"), source=source)
        assert rig.play(a=rig.function(shards=2), b=rig.machine()).ending == "succeeded"
        with mortal_agents(rig, findings), ThreadPoolExecutor(AT_ONCE) as pool:
            for chain in pool.map(lambda seed: play(rig, seed), seeds):
                found = [(chain.seed, *violation) for violation in judge.violations(rig, chain)]
                endings = ["stopped" if judge.stopped(run) else run.ending for run in chain.runs]
                tell(f"seed {chain.seed}: {', '.join(endings)}", *(f"\n  {kind}: {where}" for _, kind, where in found))
                findings.violations += found
                findings.endings.update(endings)
                findings.repeats += judge.repeats(rig, chain)
                findings.calls += len(rig.calls(*chain.runs))
        for line in (account.sandbox.home / "faults.log").read_text().splitlines():
            fault, record, _ = json.loads(line)
            findings.faults[fault] += 1
            if "crash" in fault:
                findings.crashed_at[record][fault] += 1
    return findings


@contextlib.contextmanager
def mortal_agents(rig, findings):
    rig.account.env["AWS_SDK_UA_APP_ID"] = "agent-0"  # Lets the emulator fail their calls too.
    agents, over, dice = [rig.start_agent(slots=6) for _ in range(2)], threading.Event(), random.Random(0)

    def reap():
        while not over.wait(dice.uniform(0, AGENT_LIFE_SECONDS)):
            with agents.pop(0) as doomed:
                doomed.kill()
            agents.append(rig.start_agent(slots=6))
            findings.faults["agent killed"] += 1

    reaper = threading.Thread(target=reap)
    reaper.start()
    try:
        yield
    finally:
        over.set()
        reaper.join()
        for agent in agents:
            with agent:
                agent.kill()
