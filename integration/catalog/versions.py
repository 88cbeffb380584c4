"""The folders that partitions point at. Athena fails if a file changes under a query, so these never do.

published/-versions/<Glue table>/<date>/<digest>/  One version's Parquet files.
published/-replaced/<Glue table>/<date>/<digest>   Empty. It was written when a partition last left that version.

No table's name begins with a hyphen, and Athena would pass over a folder whose name began with `_` or `.`.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from botocore.exceptions import ClientError

from glue_tables import GlueTable
from recruiter.store import keys
from recruiter.store.bucket import Store, error_code

KEPT = timedelta(days=1)  # longer than Athena lets a query run
_VERSIONS = f"{keys.PUBLISHED}-versions/"
_REPLACED = f"{keys.PUBLISHED}-replaced/"


@dataclass(frozen=True)
class Version:
    name: str
    day: str
    digest: str

    @property
    def folder(self) -> str:
        return f"{_VERSIONS}{self.name}/{self.day}/{self.digest}/"

    @property
    def marker(self) -> str:
        return f"{_REPLACED}{self.name}/{self.day}/{self.digest}"


def version_of(table: GlueTable, day: date, sources: list[str]) -> Version:
    return Version(table.name, str(day), hashlib.sha256("\n".join(sources).encode()).hexdigest()[:16])


@dataclass(frozen=True)
class Versions:
    store: Store

    def fill(self, table: GlueTable, day: date, sources: list[str]) -> bool:
        """False if the files have expired. `published/` may still have those that have gone from `tables/`."""
        folder = version_of(table, day, sources).folder
        there = {entry.key for entry in self.store.listing(folder)}
        for number, source in enumerate(sources):
            part = f"part-{number:05}.parquet"
            key, mirrored = folder + part, keys.published(table.table, day) + part
            if key not in there and not (self._copy(source, key) or self._copy(mirrored, key)):
                return False
        return True

    def mark_replaced(self, table: GlueTable, day: date, by: Version | None) -> None:
        for digest in self.store.folders(f"{_VERSIONS}{table.name}/{day}/"):
            if (version := Version(table.name, str(day), digest)) != by:
                self.store.s3.put_object(Bucket=self.store.bucket, Key=version.marker, Body=b"")

    def long_replaced(self, now: datetime) -> Iterator[Version]:
        for entry in self.store.listing(_REPLACED):
            path = entry.key.removeprefix(_REPLACED).split("/")
            if len(path) == 3 and keys.day_in(path[1]) and entry.written_at + KEPT <= now:
                yield Version(*path)

    def delete(self, version: Version) -> None:
        for entry in list(self.store.listing(version.folder)):
            self.store.s3.delete_object(Bucket=self.store.bucket, Key=entry.key)

    def unmark(self, version: Version) -> None:
        self.store.s3.delete_object(Bucket=self.store.bucket, Key=version.marker)

    def _copy(self, source: str, key: str) -> bool:
        bucket = self.store.bucket
        try:
            self.store.s3.copy_object(Bucket=bucket, Key=key, CopySource={"Bucket": bucket, "Key": source})
        except ClientError as error:
            if error_code(error) != "NoSuchKey" or self.store.exists(source):  # A new bucket may not show it yet.
                raise
            return False
        return True
