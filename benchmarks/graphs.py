"""What waiting for needs gains and costs, and the largest run."""

import resource
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from benchmarks.bench import Bench, Lines
from tests.rig.account import SandboxAccount
from tests.rules.world import World, applies

STEPS, HOURS = 5, 12


def chains(account: SandboxAccount) -> Lines:
    """Two chains of 2 s steps, in which a different step of each takes 10 s."""
    bench = Bench(account, "chains")
    steps = [(chain, step) for chain in "ab" for step in range(STEPS)]
    bench.enlist(
        {f"{chain}{step}": bench.function | ({"Needs": f"{chain}{step - 1}"} if step else {}) for chain, step in steps}
    )
    seconds = {f"{chain}{step}": 2 for chain, step in steps} | {"a1": 10, "b3": 10}
    for _ in range(2):
        bench.side_run()
    took = bench.side_run({"seconds": seconds}).seconds
    yield "Two chains, stated with Needs", f"{took:.1f} s. The longest path takes 18 s, and stages would take 26 s"
    bench.chill()


def tenants(account: SandboxAccount) -> Lines:
    """As many jobs in a chain of `ForEach` as in one subsystem. They take turns."""
    chain, plain = Bench(account, "chain"), Bench(account, "plain")
    followers = {f"s{step}": chain.function | {"ForEach": f"s{step - 1}"} for step in (1, 2, 3)}
    chain.enlist({"s0": chain.function | {"DeciderArn": chain.arns["Decider"]}, **followers})
    plain.enlist({"s0": plain.function | {"DeciderArn": plain.arns["Decider"]}})
    keys = [f"tenant-{number}" for number in range(1000)]
    turns = [(chain.side_run({"shards": keys[:250]}), plain.side_run({"shards": keys})) for _ in range(4)]
    chained, alone = (median(measured.seconds for measured in own) for own in zip(*turns[1:], strict=True))
    yield "250 tenants through a chain of 4", f"{chained:.1f} s: {chained / alone:.2f} times 1,000 plain jobs"
    chain.chill()
    plain.chill()


def in_memory(_account: SandboxAccount) -> Lines:
    """The real definition and steps, on a clock of their own, for what would take the emulator hours."""
    quick, long = (_transitions(seconds) for seconds in (1, HOURS * 3600))
    yield f"A job of {HOURS} hours that 40 jobs wait for", f"{(long - quick) / HOURS:.0f} more transitions an hour"
    for jobs in (10_000, 100_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            yield f"{jobs:,} jobs with keys, in memory", fresh.submit(_large_run, jobs).result()


def _transitions(seconds: int) -> int:
    world = World()
    world.seconds = lambda job: seconds if job.subsystem == "long" else 1
    execution = world.run({"long": applies(), "many": applies(needs=["long"], shards=40)}).execution
    return sum(len(each.entered) for each in (execution, *execution.children))


def _large_run(jobs: int) -> str:
    began = time.process_time()
    trace = World().run({"a": applies(shards=[f"tenant-{number}" for number in range(jobs)])})
    once = sum(count == 1 for count in Counter(trace.ran).values())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    each = (time.process_time() - began) / jobs * 1000
    return f"{trace.report.status}, {once:,} called once, {each:.2f} ms a job, {peak} MB with the whole bucket"
