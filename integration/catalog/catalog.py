"""Keeps a Glue table over each published table. Athena projects the dates, so no partition has to be added."""

import os
import re
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import boto3
from aws_lambda_powertools import Logger
from botocore.exceptions import ClientError

from recruiter.contract import Summary
from recruiter.dates import tables
from recruiter.dates.dates import Dates
from recruiter.dates.published import Published
from recruiter.store import keys
from recruiter.store.bucket import CLIENT_CONFIG, Store, error_code, retried

if TYPE_CHECKING:
    from mypy_boto3_glue import GlueClient
    from mypy_boto3_glue.type_defs import TableInputTypeDef

logger = Logger()
PARTITION = "run_date"
_HIVE = "org.apache.hadoop.hive.ql.io.parquet"
_FITS_GLUE = re.compile(r"[^\x00-\x1f]{1,255}")
_RACES = {"AlreadyExistsException", "ConcurrentModificationException"}


class NameTaken(Exception):
    pass


@cache
def _clients() -> tuple["GlueClient", Store]:
    store = Store(boto3.client("s3", config=CLIENT_CONFIG), os.environ["RECRUIT_BUCKET"])
    return boto3.client("glue", config=CLIENT_CONFIG), store


def handler(event: dict[str, Any], _context: object) -> None:
    run = Summary.model_validate(event["detail"])
    logger.append_keys(run_id=run.run_id)
    assert run.run_date
    keep(*_clients(), os.environ["RECRUIT_DATABASE"], run.run_date)


def keep(glue: "GlueClient", store: Store, database: str, day: date) -> None:
    """One table whose name is taken does not hold up the others."""
    official, taken = Dates(store).glance(day), []
    for name, table in official.tables.items() if official else ():
        if dates := Published(store).dates(name):
            location = store.uri(keys.published(name))
            try:
                retried(partial(_put, glue, database, name, location, tables.columns(table), min(dates)), on=_RACES)
            except NameTaken as error:
                taken.append(str(error))
    if taken:
        raise NameTaken(" ".join(taken))


def _put(glue: "GlueClient", database: str, table: str, location: str, columns: list[str], first: date) -> None:
    """A column that was ever there stays, since earlier dates hold it."""
    name = re.sub(r"\W", "_", table.lower())
    try:
        there = glue.get_table(DatabaseName=database, Name=name)["Table"]
    except ClientError as error:
        if error_code(error) != "EntityNotFoundException":
            raise
        _provide(glue, database)
        glue.create_table(DatabaseName=database, TableInput=_definition(name, location, columns, first))
        return
    storage = there.get("StorageDescriptor", {})
    if storage.get("Location") != location:
        raise NameTaken(f"{database}.{name} is not over {location}. Drop that table, or rename this one.")
    known = [column["Name"] for column in storage["Columns"]]
    wanted = _definition(name, location, [*known, *columns], first)
    if (
        len(wanted["StorageDescriptor"]["Columns"]) > len(known)
        or wanted["Parameters"].items() - there["Parameters"].items()
    ):
        glue.update_table(DatabaseName=database, TableInput=wanted, VersionId=there["VersionId"], SkipArchive=True)


def _provide(glue: "GlueClient", database: str) -> None:
    try:
        glue.get_database(Name=database)
    except ClientError as error:
        if error_code(error) != "EntityNotFoundException":
            raise
        glue.create_database(DatabaseInput={"Name": database})


def _definition(name: str, location: str, columns: list[str], first: date) -> "TableInputTypeDef":
    """Athena finds a Parquet column by its name, in any letter case."""
    names = dict.fromkeys(column.lower() for column in columns if column.lower() != PARTITION)
    if unfit := [column for column in names if not _FITS_GLUE.fullmatch(column)]:
        logger.warning("Glue cannot hold these names, so the table lacks them", table=name, columns=unfit)
    return {
        "Name": name,
        "TableType": "EXTERNAL_TABLE",
        "PartitionKeys": [{"Name": PARTITION, "Type": "string"}],
        "Parameters": {
            "EXTERNAL": "TRUE",
            "classification": "parquet",
            "projection.enabled": "true",
            f"projection.{PARTITION}.type": "date",
            f"projection.{PARTITION}.format": "yyyy-MM-dd",
            f"projection.{PARTITION}.range": f"{first},NOW+2DAYS",  # NOW is UTC, and tomorrow may be published.
        },
        "StorageDescriptor": {
            "Columns": [{"Name": column, "Type": "string"} for column in names if column not in unfit],
            "Location": location,
            "InputFormat": f"{_HIVE}.MapredParquetInputFormat",
            "OutputFormat": f"{_HIVE}.MapredParquetOutputFormat",
            "SerdeInfo": {"SerializationLibrary": f"{_HIVE}.serde.ParquetHiveSerDe"},
        },
    }
