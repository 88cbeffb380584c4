"""The Glue tables over `published/`."""

from datetime import UTC, date, datetime

import pytest

import catalog
from recruiter.contract import Publication, Table
from recruiter.store import keys
from recruiter.store.bucket import Store
from tests.unit.wire import BUCKET


@pytest.fixture
def glue(session):
    return session.client("glue")


@pytest.fixture
def publish(session, glue):
    store = Store(session.client("s3"), BUCKET)

    def run(day, **tables):
        listed = {name: Table(uri="s3://x/y", rows=1, columns=columns) for name, columns in tables.items()}
        times = dict.fromkeys(("started_at", "run_started_at"), datetime(2026, 4, 1, tzinfo=UTC))
        official = Publication(run_id="r", run_date=day, status="succeeded", left_out=[], tables=listed, **times)
        store.overwrite(keys.publication(day), official)
        for name in tables:
            store.put_once(f"{keys.published(name, day)}part-00000.parquet", b"")
        catalog.keep(glue, store, "exports", day)

    return run


def described(glue, name):
    table = glue.get_table(DatabaseName="exports", Name=name)["Table"]
    columns = [column["Name"] for column in table["StorageDescriptor"]["Columns"]]
    return columns, table["Parameters"]["projection.run_date.range"], table["VersionId"]


def test_a_table_keeps_every_column_that_it_has_had_and_reaches_back_to_a_backfill(publish, glue):
    publish(date(2026, 4, 2), **{"Web orders": ["ID", "Run_Date", "two\nlines"]})
    publish(date(2026, 4, 3), **{"Web orders": ["id"]})
    assert described(glue, "web_orders") == (["id"], "2026-04-02,NOW+2DAYS", "1")
    publish(date(2026, 4, 1), **{"Web orders": ["price"]})
    assert described(glue, "web_orders")[:2] == (["id", "price"], "2026-04-01,NOW+2DAYS")


def test_somebody_elses_table_is_left_alone_and_named(publish, glue):
    glue.create_database(DatabaseInput={"Name": "exports"})
    glue.create_table(
        DatabaseName="exports", TableInput={"Name": "a", "StorageDescriptor": {"Location": "s3://theirs/"}}
    )
    with pytest.raises(catalog.NameTaken, match=r"exports\.a is not over"):
        publish(date(2026, 4, 1), a=["id"], b=["id"])
    assert glue.get_table(DatabaseName="exports", Name="a")["Table"]["StorageDescriptor"]["Location"] == "s3://theirs/"
    assert described(glue, "b")[0] == ["id"]
