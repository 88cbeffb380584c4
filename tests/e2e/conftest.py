import os
from pathlib import Path

import pytest

from tests import released
from tests.rig.account import CloudAccount, SandboxAccount
from tests.rig.subsystems import Rig


@pytest.hookimpl(tryfirst=True)  # Before -m chooses.
def pytest_collection_modifyitems(items):
    """A scenario is slow unless it is marked as quick."""
    for item in (item for item in items if item.path.is_relative_to(Path(__file__).parent)):
        quick = item.get_closest_marker("quick")
        if not quick or (quick.args and item.callspec.id not in quick.args):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def account():
    """`make test-cloud` sets the variable."""
    with (CloudAccount if os.environ.get("RECRUIT_TEST_CLOUD") == "1" else SandboxAccount).open() as account:
        yield account


@pytest.fixture(scope="session")
def shared_rig(account, tmp_path_factory):
    rig = Rig(account, tmp_path_factory.mktemp("rig"))
    assert rig.play(a=rig.function()).ending == "succeeded"  # Warms it, so that short deadlines are fair.
    return rig


@pytest.fixture
def rig(shared_rig):
    """Tests share its stacks, but none sees another's runs."""
    return shared_rig.afresh()


@pytest.fixture
def past_run(rig):
    assert rig.play(a=rig.function()).ending == "succeeded"


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    return released.unpack("0.1.0", tmp_path_factory.mktemp("released"))


@pytest.fixture
def emulated(account):
    return "AWS_ENDPOINT_URL" in account.env


@pytest.fixture(scope="module")
def agent(shared_rig):
    with shared_rig.agent(slots=6):
        yield


@pytest.fixture(params=range(3), ids=["a is a function", "a is a machine", "a is a command"])
def cast(request, rig, agent):
    """Turns scripts into roles. In a test's three turns, each puppet is each kind of worker once."""
    kinds = rig.function, rig.machine, rig.command
    return lambda **scripts: {
        name: kinds[("abcd".index(name) + request.param) % 3](**script) for name, script in scripts.items()
    }


@pytest.fixture(scope="session")
def team(account):
    """An account that recruiters trust."""
    with account.other("SECOND") as team:
        yield team


@pytest.fixture(scope="session")
def stranger(account):
    with account.other("THIRD") as stranger:
        yield stranger
