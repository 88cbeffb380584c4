"""Merges files into tables: learn their columns, then copy their rows.

A table's header needs every file's columns, so the copy is a second pass.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby

from aggregator.columns import ORIGIN, Columns
from aggregator.contract import MergedTable, SourceRows
from aggregator.fast.reading import learn_columns, read_batches
from aggregator.faults import Faults
from aggregator.files import File, Member
from aggregator.limits import AHEAD, Deadline
from aggregator.rows import Tally
from aggregator.survey import columns_by_table, compare
from aggregator.table import TableWriter
from aggregator.uploads import Pending, abort, complete, uploading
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
            sources=list(_by_file(sources)),
        )


def _by_file(sources: Iterable[SourceRows]) -> Iterator[SourceRows]:
    """One for each file, however many pieces it was read in."""
    for _, same in groupby(sources, key=lambda source: (source.subsystem, source.shard, source.uri)):
        pieces = list(same)
        rows, empty_rows = sum(piece.rows for piece in pieces), sum(piece.empty_rows for piece in pieces)
        yield pieces[0].changed(rows=rows, empty_rows=empty_rows)


def merge(output: Output, files: Sequence[File], deadline: Deadline, faults: Faults) -> dict[str, MergedTable]:
    """In one invocation. A table with a fault is still read to its end, so that its refusal names them all."""
    store = output.store
    members = in_parallel(faults.or_none(lambda file: learn_columns(store.s3, file, deadline)), files, AHEAD)
    by_table = compare(filter(None, members), faults)
    tables: dict[str, MergedTable] = {}
    finished: list[Pending] = []
    refused: list[Pending] = []
    with uploading(store, deadline) as start:
        for name, columns in columns_by_table(by_table, faults).items():
            csv, parquet = start(output.csv_key(name)), start(output.parquet_key(name, 0))
            with TableWriter(csv, parquet, Columns(columns)) as writer:
                writer.write_header()
                counts = []
                for member in fetched_ahead(store, by_table[name]):
                    with faults.noted():
                        counts.append(copy_rows(store, member, writer, deadline))
            if name in faults.tables:
                refused += csv.finish(), parquet.finish()
            else:
                finished += csv.finish(), parquet.finish()
                tables[name] = output.described(name, columns, 1, counts)
        abort(store, refused)
        complete(store, finished)
    return tables


def fetched_ahead(store: Store, members: Iterable[Member]) -> Iterator[Member]:
    return in_parallel(lambda member: (member[0].prefetched(store.s3), member[1]), members, AHEAD)


def copy_rows(store: Store, member: Member, writer: TableWriter, deadline: Deadline) -> SourceRows:
    (file, reader), tally = member, Tally()
    borrowed = file.borrowed
    own = [name not in borrowed for name in reader.columns]
    batches = (list(compress(batch, own)) for batch in read_batches(store.s3, file, reader, deadline, tally))
    rows = writer.append(file.source.job.subsystem, list(compress(reader.columns, own)), batches, file.constants)
    return file.counted(reader, rows, tally.empty_rows)
