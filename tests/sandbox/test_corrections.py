import subprocess
import sys
from pathlib import Path

import pytest

from recruit.local.sandbox import Sandbox
from tests.sandbox import (  # noqa: F401 (they add to PROBES)
    account_probes,
    catalog_probes,
    concurrency_probes,
    log_probes,
    schedule_probes,
)
from tests.sandbox.cloud import Cloud
from tests.sandbox.probes import PROBES

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def corrected():
    with Sandbox.temporary() as sandbox:
        yield Cloud(sandbox)


@pytest.fixture(scope="module")
def stock():
    with Sandbox.temporary(module="tests.sandbox.stock", settings={"PYTHONPATH": str(ROOT)}) as sandbox:
        yield Cloud(sandbox, corrected=False)


def test_every_correction_has_a_probe():
    # In a process of its own, because importing MiniStack starts a thread and takes over logging.
    script = "from recruit.local.corrections import CORRECTIONS; print(*CORRECTIONS)"
    assert set(PROBES) == set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.slow
def test_the_sandbox_behaves_as_aws_does(corrected, name):
    probe = PROBES[name]
    assert probe.look(corrected) == probe.aws, probe.look.__doc__


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.slow
def test_stock_ministack_still_needs_the_correction(stock, name):
    probe = PROBES[name]
    seen = probe.look(stock)
    assert seen != probe.aws, f"MiniStack does this by itself now. Remove the correction `{name}` and its probe"
    assert seen == probe.stock, "MiniStack is wrong in a new way. Check that the correction still fits"
