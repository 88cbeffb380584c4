"""What the aggregator receives and what it writes."""

from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel


class Run(BaseModel):
    version: Literal[1] = 1
    run_id: str
    status: str
    left_out: list[str]
    started_at: AwareDatetime
    run_started_at: AwareDatetime


class Aggregation(Run):
    bucket: str
    jobs_uri: str


class Job(BaseModel):
    subsystem: str
    shard: int
    result: Any = None
    result_inlined: bool = False
    result_uri: str


class Jobs(BaseModel):
    version: Literal[1] = 1
    jobs: list[Job]


class Table(BaseModel):
    uri: str
    rows: int


class SourceRows(BaseModel):
    subsystem: str
    shard: int
    uri: str
    rows: int
    header_line: int | None = None
    """The lines above it were passed over as a title. JSON Lines has none."""


class MergedTable(Table):
    columns: list[str]
    sources: list[SourceRows]


class Manifest(Run):
    tables: dict[str, MergedTable]


class Latest(Run):
    manifest_uri: str
    tables: dict[str, Table]
