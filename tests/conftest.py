import pytest

collect_ignore = ["own_tools"]  # They need CDK and Terraform: see .ci/own_tools.


@pytest.hookimpl(tryfirst=True)  # Before -m and xdist look at the marks.
def pytest_collection_modifyitems(items):
    """A scenario is slow unless it is marked as quick.

    One worker takes a whole file, for its fixtures' sake. The quick scenarios on the common rig go to one worker too,
    since each worker would deploy a rig of its own.
    """
    for item in items:
        group = item.nodeid.partition("::")[0]
        if item.path.parent.name == "e2e":
            quick = item.get_closest_marker("quick")
            if not quick or (quick.args and item.callspec.id not in quick.args):
                item.add_marker("slow")
            elif "rig" in item.fixturenames and not hasattr(item.module, "shared_rig"):
                group = "rig"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def pauses(monkeypatch):
    """Every sleep that was asked for. None is taken."""
    asked = []
    monkeypatch.setattr("time.sleep", asked.append)
    return asked


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of a test's id, since gzip's hold the time and xdist's workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None
