import argparse
import functools
import sys
import time

from tests.soak.campaign import soak
from tests.soak.mutations import MUTATIONS

parser = argparse.ArgumentParser(prog="python -m tests.soak")
parser.add_argument("--seeds", type=int, default=200, help="how many; the last quarter get a Lambda concurrency of 10")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--without", choices=MUTATIONS, help="take this safeguard out, and succeed if that is noticed")
arguments = parser.parse_args()

began, seeds = time.monotonic(), range(arguments.first, arguments.first + arguments.seeds)
roomy = len(seeds) - len(seeds) // 4
run = functools.partial(soak, without=arguments.without, tell=functools.partial(print, flush=True))
findings = run(seeds[:roomy])
if seeds[roomy:]:
    run(seeds[roomy:], findings, concurrency=10)

print(
    f"\n{len(seeds)} seeds, {findings.endings.total()} runs, {findings.calls} calls, {time.monotonic() - began:.0f} s"
)
for title, counts in (
    ("Runs", findings.endings),
    ("Faults", findings.faults),
    ("Unrecorded work repeated", findings.repeats),
):
    print(f"{title}: " + (", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "none"))
around = (f"{record} {n['S3 crash before']}/{n['S3 crash after']}" for record, n in sorted(findings.crashed_at.items()))
print(f"Crashes before/after each write: {', '.join(around)}")
kinds = sorted({kind for _, kind, _ in findings.violations})
print(
    f"Violations: {len(findings.violations)} in {len({seed for seed, *_ in findings.violations})} seeds {kinds or ''}"
)
sys.exit(bool(findings.violations) != bool(arguments.without))
