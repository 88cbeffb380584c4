"""Play many histories: `make histories ARGS="--seeds 5000"`. With one seed, tell its whole story."""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter, defaultdict

from tests.histories.model.facts import Violation
from tests.histories.player import History


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.histories", description=__doc__)
    parser.add_argument("--seeds", type=int, default=500, metavar="N", help="how many histories")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first one's seed")
    parser.add_argument("--until-violation", action="store_true", help="stop at the first")
    given = parser.parse_args()

    gc.freeze()  # Or every collection would go through all that has been imported.
    began, broken = time.monotonic(), defaultdict(list)
    counts = Counter(histories=0, with_for_each=0, steps=0, runs=0, calls=0, violations=0, crashes=0)
    for seed in range(given.first, given.first + given.seeds):
        history = History(seed)
        try:
            history.play()
        except Violation as violation:
            history.story.append(str(violation))
            broken[violation.kind].append((len(history.story), seed))
            counts["violations"] += 1
        except Exception as error:
            history.story.append(traceback.format_exc())
            broken[repr(error)[:100]].append((len(history.story), seed))
            counts["crashes"] += 1
        if given.seeds == 1:
            print("\n".join(history.story))
        counts.update(histories=1, steps=history.steps, runs=len(history.site.runs), calls=len(history.site.log))
        counts["with_for_each"] += any(team.offer.source for team in history.site.teams.values())
        if given.until_violation and counts["violations"]:
            break

    print(
        ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items()),
        f"in {time.monotonic() - began:.0f} s",
    )
    for kind, found in broken.items():
        shortest = " ".join(str(seed) for _, seed in sorted(found)[:10])
        print(f"{len(found):,} of {kind}. The shortest have the seeds {shortest}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
