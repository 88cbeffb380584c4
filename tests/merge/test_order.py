"""Which tables the recruiter asks for, and how they are spelt."""

import json
from pathlib import Path

import pytest

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize(("order", "name"), [({}, "orders"), ({"merge": ["Orders"]}, "Orders")])
def test_a_name_is_the_same_in_any_letter_case(world, order, name):
    world.job("a", world.file("a.csv", "id\n1\n", table="orders"))
    world.job("b", world.file("b.csv", "id\n2\n", table="ORDERS"))
    world.order = order
    assert {table: each["rows"] for table, each in world.merge()["tables"].items()} == {name: 2}
    assert len(world.table(name)) == 3


def test_an_unchanged_table_is_described_and_not_merged_again(world):
    world.job("a", world.file("a.csv", "id\n1\n", table="old"), world.file("b.csv", "id\n2\n", table="new"))
    first = world.merge("first")["tables"]
    world.order = {"merge": ["new"], "unchanged": {"old": "s3://recruitment/tables/first/manifest.json"}}
    tables = world.merge()["tables"]
    assert (tables["old"], tables["new"]["uri"]) == (first["old"], "s3://recruitment/tables/run-1/new.csv")
    assert not any(key.startswith("tables/run-1/old") for key in world.traces())


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_unchanged_table_may_be_an_earlier_releases(world, version):
    stored = (FORMATS / version / "tables/finished/manifest.json").read_bytes()
    world.s3.put_object(Bucket="recruitment", Key="tables/finished/manifest.json", Body=stored)
    earlier = json.loads(stored)["tables"]
    world.order = {"merge": [], "unchanged": dict.fromkeys(earlier, "s3://recruitment/tables/finished/manifest.json")}
    tables = world.merge()["tables"]
    assert earlier
    for name, table in earlier.items():
        assert all(tables[name][field] == table[field] for field in ("uri", "rows", "columns"))
