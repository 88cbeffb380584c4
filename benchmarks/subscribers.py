"""Whole runs of 2, 60 and 100 deployed subsystems, beside the two rivals."""

from statistics import median

from benchmarks import cost
from benchmarks.bench import Bench, Lines
from recruiter.recruiting.roll_call import entry_prefix
from tests.rig.account import SandboxAccount, eventually

ROUNDS = 9


def subscribers(account: SandboxAccount) -> Lines:
    bench = Bench(account, "subscribers")
    bench.enlist({"function": bench.function, "machine": bench.machine})
    for _ in range(2):
        bench.night()
    rounds = [(bench.night(), bench.wired_map(bench.function, bench.machine)) for _ in range(ROUNDS)]
    pair, wired = median(ours.seconds for ours, _ in rounds), median(theirs for _, theirs in rounds)
    fixed = min(bench.fixed_wait()[0] for _ in range(2))
    apart = median(bench.side_run().seconds for _ in range(ROUNDS))
    yield "2 subsystems, warm", f"{pair:.2f} s for a date's first run, {apart:.2f} s for a side run"
    yield "  the fixed wait", f"{fixed:.2f} s: Recruit is {fixed / pair:.1f} times faster"
    yield "  a wired Map", f"{wired:.2f} s: Recruit takes {pair / wired:.2f} times as long"
    yield from cost.counts(rounds[-1][0])

    bench.enlist({f"s{number}": bench.function for number in range(2, 60)})
    bench.chill()
    yield from cost.price(bench, bench.night())

    bench.enlist({f"s{number}": bench.function for number in range(60, 100)})
    entries = entry_prefix(bench.name)  # Only the subscribers are made cold.
    bench.chill(entries)
    cold = bench.night()
    yield "100 subsystems, cold", f"{cold.seconds:.1f} s, {len(cold.run.report['jobs'])} called"
    warm = sorted((bench.night() for _ in range(5)), key=lambda measured: measured.seconds)[2]
    called = len(warm.run.report["jobs"])
    yield "100 subsystems, warm", f"{warm.seconds:.1f} s, {called} called: {warm.seconds / pair:.1f} times the run of 2"
    yield "  the fixed wait, warm", "{:.1f} s, {} called".format(*bench.fixed_wait())
    bench.chill(entries)
    answers = len(bench.recruiter.keys("answers/"))
    yield "  the fixed wait, cold", "{:.1f} s, {} called".format(*bench.fixed_wait())
    eventually(lambda: len(bench.recruiter.keys("answers/")) == answers + 100)
    bench.chill()
