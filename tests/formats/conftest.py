import pytest

from tests import released


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The modules of the recruiter that wrote format 2."""
    return released.import_recruiter(released.unpack("0.2.0", tmp_path_factory.mktemp("released")))
