"""`published/<table>/run_date=<date>/`: copies of the official run's Parquet files, and nothing else.

S3 cannot replace a folder at once. So the earlier run's further parts go first, then the first part is overwritten, and
then the new ones are added. A query never sees two runs' rows, and a table of one part changes in one step.
"""

import hashlib
from dataclasses import dataclass
from datetime import date

from botocore.exceptions import ClientError

from recruiter.contract import Publication
from recruiter.parallel import in_parallel
from recruiter.store import keys
from recruiter.store.bucket import Store, error_code, retried

_FIRST = "part-00000.parquet"
_SOURCE = "source"  # metadata, by which a copy that is there already is known


@dataclass(frozen=True)
class Published:
    store: Store

    def dates(self, table: str) -> list[date]:
        names = (name.removeprefix("run_date=") for name in self.store.folders(keys.published(table)))
        return [date.fromisoformat(name) for name in names]

    def mirror(self, official: Publication) -> None:
        """Doing it again copies only what is missing."""
        day, store = official.run_date, self.store
        wanted = {
            f"{keys.published(name, day)}part-{number:05}.parquet": store.key(uri)
            for name, table in official.tables.items()
            if all(uri.startswith(store.uri("tables/")) for uri in table.parquet_uris)
            for number, uri in enumerate(table.parquet_uris)
        }
        folders = [keys.published(name, day) for name in store.folders(keys.PUBLISHED)]
        there = [
            entry.key for listed in in_parallel(lambda folder: list(store.listing(folder)), folders) for entry in listed
        ]
        marks = zip(there, in_parallel(self._mark, there), strict=True)
        kept = {key for key, mark in marks if key in wanted and mark == _mark_of(wanted[key])}
        first = {key for key in wanted if key.endswith(_FIRST)}

        list(in_parallel(lambda key: store.s3.delete_object(Bucket=store.bucket, Key=key), {*there} - kept - first))
        for batch in (first - kept, wanted.keys() - first - kept):
            list(in_parallel(lambda key: self._copy(wanted[key], key), batch))

    def _mark(self, key: str) -> str | None:
        try:
            return self.store.s3.head_object(Bucket=self.store.bucket, Key=key)["Metadata"].get(_SOURCE)
        except ClientError as error:
            if error_code(error) != "404":
                raise
            return None

    def _copy(self, source: str, key: str) -> None:
        bucket = self.store.bucket
        retried(
            lambda: self.store.s3.copy_object(
                Bucket=bucket,
                Key=key,
                CopySource={"Bucket": bucket, "Key": source},
                Metadata={_SOURCE: _mark_of(source)},
                MetadataDirective="REPLACE",
            ),
            on={"NoSuchKey"},
        )


def _mark_of(source: str) -> str:
    """Metadata holds only ASCII."""
    return hashlib.sha256(source.encode()).hexdigest()
