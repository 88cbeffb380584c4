"""A file of a table, and its reader. Both are plain data, which pydantic can pass from one invocation to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, TYPE_CHECKING, Annotated, Self

from pydantic import Field

from aggregator.contract import SourceRows
from aggregator.delimited import Delimited
from aggregator.dynamodb import DynamoDbItems
from aggregator.json_array import JsonArray
from aggregator.jsonl import JsonLines
from aggregator.limits import Deadline
from aggregator.objects import S3Object
from aggregator.parquet_input import Parquet
from aggregator.rows import Cells, Empty, Tally
from aggregator.sources import Source
from aggregator.text import read_lines

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

Reader = Annotated[Delimited | JsonLines | JsonArray | DynamoDbItems | Parquet | Empty, Field(discriminator="kind")]


@dataclass(frozen=True)
class File:
    source: Source
    """Its export names this one object, even if the worker listed a prefix."""
    stored: S3Object
    constants: dict[str, str | None] = field(default_factory=dict)
    """The columns that its `name=value` folders give to each of its rows."""

    def columns(self, reader: Reader) -> list[str]:
        return [*reader.columns, *self.constants]

    @property
    def borrowed(self) -> set[str]:
        return set(self.stored.published.borrowed) if self.stored.published else set()

    def prefetched(self, s3: "S3Client") -> Self:
        return replace(self, stored=self.stored.prefetched(s3))

    @contextmanager
    def lines(self, s3: "S3Client", deadline: Deadline, *, whole: bool = True) -> Iterator[Iterator[str]]:
        encoding = self.source.export.encoding
        with (
            self.source.blamed(),
            self.stored.open(s3) as stream,
            read_lines(stream, encoding, deadline, whole=whole, mid_file=self.stored.starts_mid_file) as lines,
        ):
            yield lines

    @contextmanager
    def seekable(self, s3: "S3Client") -> Iterator[IO[bytes]]:
        with self.source.blamed(), self.stored.open_seekable(s3) as stream:
            yield stream

    @contextmanager
    def rows(self, s3: "S3Client", reader: Reader, deadline: Deadline, tally: Tally) -> Iterator[Iterator[Cells]]:
        """Without the constants."""
        if isinstance(reader, Empty):
            tally.empty_rows += reader.empty_rows
            yield iter(())
        elif isinstance(reader, Parquet):
            with self.seekable(s3) as stream:
                yield reader.rows(stream, deadline)
        else:
            with self.lines(s3, deadline, whole=not isinstance(reader, JsonArray)) as lines:
                yield reader.rows(lines, tally)

    def counted(self, reader: Reader, rows: int, empty_rows: int) -> SourceRows:
        """Its entry in the manifest."""
        job = self.source.job
        header_line = (reader.header.line or None) if isinstance(reader, Delimited) else None
        if published := self.stored.published:
            empty_rows, header_line = published.empty_rows, published.header_line
        return SourceRows(
            subsystem=job.subsystem,
            shard=job.shard,
            shard_key=job.shard_key,
            uri=self.stored.uri,
            rows=rows,
            empty_rows=empty_rows,
            header_line=header_line,
        )


Member = tuple[File, Reader]
