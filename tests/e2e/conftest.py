import os

import pytest

from tests.rig.account import CloudAccount, SandboxAccount
from tests.rig.subsystems import Rig


@pytest.fixture(scope="session")
def account():
    """`make test-cloud` sets the variable."""
    with (CloudAccount if os.environ.get("RECRUIT_TEST_CLOUD") == "1" else SandboxAccount).open() as account:
        yield account


@pytest.fixture(scope="session")
def rig(account, tmp_path_factory):
    rig = Rig(account, tmp_path_factory.mktemp("rig"))
    assert rig.play(a=rig.function()).ending == "succeeded"  # Warms it, so that short deadlines are fair.
    return rig
