import pytest

from tests.rig.account import ROOT

FILES = sorted([*ROOT.glob("*/src/requirements.txt"), *ROOT.glob("[!.]*/*/src/requirements.txt")])


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.parents[1].name)
def test_a_function_is_built_with_the_versions_that_it_is_tested_with(file):
    assert set(file.read_text().splitlines()) <= set((ROOT / "requirements.lock").read_text().splitlines())
