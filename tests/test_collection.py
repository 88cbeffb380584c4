"""xdist runs nothing unless its workers collect the same tests, whenever each of them starts."""

import os
import subprocess
import sys

import pytest

from tests.rig.account import ROOT

COLLECT = """
import sys, time
real = time.time
time.time = lambda: real() + float(sys.argv[1])
import pytest
sys.exit(pytest.main(["--collect-only", "--quiet", "-p", "no:cacheprovider"]))
"""


def collected(seconds_ahead, hash_seed):
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-c", COLLECT, seconds_ahead]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True)
    return [line for line in done.stdout.splitlines() if "::" in line]


@pytest.mark.slow
def test_the_same_tests_are_collected_at_another_time_and_with_other_dice():
    first = collected("0", "1")
    assert first
    assert collected("100000", "2") == first
