"""Merges files into tables: learn their columns, then copy their rows.

A table's header needs every file's columns, so the copy is a second pass.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aggregator.columns import ORIGIN, Columns
from aggregator.contract import MergedTable, SourceRows
from aggregator.errors import BadExport
from aggregator.fast.reading import learn_columns, read_batches
from aggregator.faults import Faults
from aggregator.files import File, Member
from aggregator.limits import Deadline
from aggregator.rows import Tally
from aggregator.survey import AHEAD, compare
from aggregator.table import TableWriter
from aggregator.uploads import Pending, complete, uploading
from recruiter.parallel import in_parallel
from recruiter.store.bucket import Store


@dataclass(frozen=True)
class Output:
    """Where a run's tables go."""

    store: Store
    run_id: str

    def csv_key(self, table: str) -> str:
        return f"tables/{self.run_id}/{table}.csv"

    def parquet_key(self, table: str, part: int) -> str:
        return f"tables/{self.run_id}/{table}/part-{part:05}.parquet"

    def described(self, table: str, columns: list[str], parts: int, sources: list[SourceRows]) -> MergedTable:
        return MergedTable(
            uri=self.store.uri(self.csv_key(table)),
            parquet_uris=[self.store.uri(self.parquet_key(table, part)) for part in range(parts)],
            rows=sum(source.rows for source in sources),
            columns=[ORIGIN, *columns],
            sources=sources,
        )


def merge(output: Output, files: Sequence[File], deadline: Deadline, faults: Faults) -> dict[str, MergedTable]:
    """In one invocation."""
    store = output.store
    members = in_parallel(faults.or_none(lambda file: learn_columns(store.s3, file, deadline)), files, AHEAD)
    tables: dict[str, MergedTable] = {}
    finished: list[Pending] = []
    with uploading(store, deadline) as start:
        for name, own in sorted(compare(filter(None, members), faults).items()):
            columns = columns_of(own)
            csv, parquet = start(output.csv_key(name)), start(output.parquet_key(name, 0))
            with TableWriter(csv, parquet, Columns(columns)) as writer:
                writer.write_header()
                counts = []
                for member in fetched_ahead(store, own):
                    with faults.noted():
                        counts.append(copy_rows(store, member, writer, deadline))
            finished += csv.finish(), parquet.finish()
            tables[name] = output.described(name, columns, 1, counts)
        faults.refuse_if_any()
        complete(store, finished)
    return tables


def columns_of(members: Iterable[Member]) -> list[str]:
    return Columns(name for file, reader in members for name in file.columns(reader)).names


def fetched_ahead(store: Store, members: Iterable[Member]) -> Iterator[Member]:
    def fetch(member: Member) -> Member:
        with suppress(BadExport):  # It will be met again, in its turn.
            return member[0].prefetched(store.s3), member[1]
        return member

    return in_parallel(fetch, members, AHEAD)


def copy_rows(store: Store, member: Member, writer: TableWriter, deadline: Deadline) -> SourceRows:
    (file, reader), tally = member, Tally()
    batches = read_batches(store.s3, file, reader, deadline, tally)
    rows = writer.append(file.source.job.subsystem, reader.columns, batches, file.constants)
    return file.counted(reader, rows, tally.empty_rows)
