"""Play many histories: `python -m tests.histories --seeds 5000`. With one seed, tell its whole story."""

import argparse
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
    given = parser.parse_args()

    began, counts, broken = time.monotonic(), Counter(), defaultdict(list)
    for seed in range(given.first, given.first + given.seeds):
        history = History(seed)
        try:
            history.play()
        except Violation as violation:
            history.story.append(str(violation))
            broken[violation.kind].append((len(history.story), seed))
        except Exception as error:
            history.story.append(traceback.format_exc())
            broken[repr(error)[:100]].append((len(history.story), seed))
        if given.seeds == 1:
            print("\n".join(history.story))
        counts.update(histories=1, steps=history.steps, runs=len(history.site.runs), calls=len(history.site.log))

    counts["violations"] = sum(map(len, broken.values()))
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()), f"in {time.monotonic() - began:.0f} s")
    for kind, found in broken.items():
        shortest = " ".join(str(seed) for _, seed in sorted(found)[:10])
        print(f"{len(found):,} of {kind}. The shortest have the seeds {shortest}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
