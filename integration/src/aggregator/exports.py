"""From the jobs' results to the files that are to be merged, in the order of their rows."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from aggregator import limits
from aggregator.contract import Job
from aggregator.errors import BadExport, excerpt

Format = Literal["csv", "tsv", "jsonl"]

_EXTENSIONS: dict[str, Format] = {
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_RERUN = "Mend the worker, then resume with `rerun` naming this subsystem."


class Export(BaseModel):
    """One entry of a result's `exports`."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    uri: str
    table: str = "data"
    format: Format | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    skip_rows: int | None = Field(default=None, ge=0, le=1_000_000)

    @property
    def kind(self) -> Format | None:
        return self.format or _EXTENSIONS.get(PurePosixPath(self.uri.lower().removesuffix(".gz")).suffix)

    @field_validator("uri")
    @classmethod
    def _names_an_object(cls, uri: str) -> str:
        if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]/[^\ud800-\udfff]{1,1024}(?<!/)", uri):
            raise ValueError("must name one object, as s3://bucket/key")
        return uri

    @field_validator("table")
    @classmethod
    def _fits_a_key(cls, table: str) -> str:
        if not re.fullmatch(r"\w([\w .-]{0,98}\w)?", table):
            raise ValueError("must be 1 to 100 letters, digits and underscores, with spaces, dots or hyphens between")
        return table

    @field_validator("encoding")
    @classmethod
    def _names_a_codec(cls, label: str) -> str:
        if label.lower() in {"windows-31j", "x-sjis"}:  # labels that browsers know, and not every Python
            return "cp932"
        try:
            "a".encode(label)
        except (LookupError, ValueError):
            raise ValueError("must be a text encoding, such as utf-8, cp932 or utf-16") from None
        name = codecs.lookup(label).name
        return "cp932" if name == "shift_jis" else name

    @field_validator("delimiter")
    @classmethod
    def _can_separate(cls, delimiter: str | None) -> str | None:
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("must be one character, other than a quote or a line end")
        return delimiter

    @model_validator(mode="after")
    def _has_a_format(self) -> Self:
        if self.kind is None:
            raise ValueError("needs a `format` (csv, tsv or jsonl), which the extension does not give")
        if self.kind == "jsonl" and self.delimiter is not None:
            raise ValueError("JSON Lines takes no `delimiter`")
        return self


class _Result(BaseModel):
    exports: list[Export] | None = None


@dataclass(frozen=True)
class Source:
    """An export, and the job that listed it."""

    subsystem: str
    shard: int
    export: Export

    def __str__(self) -> str:
        return f"{self.subsystem} (shard {self.shard}), {self.export.uri}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say whose file it was. Readers know only the line."""
        try:
            yield
        except BadExport as error:
            raise BadExport(f"{self}: {error}") from error


def sources_of(job: Job, result: object) -> list[Source]:
    if not isinstance(result, dict):
        return []
    try:
        exports = _Result.model_validate({"exports": result.get("exports")}).exports
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])[1:]
        rule = {
            "extra_forbidden": f"is not one of {', '.join(Export.model_fields)}",
            "model_type": 'must be an object, as {"uri": "s3://…"}',
        }.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise BadExport(
            f"{job.subsystem} (shard {job.shard}), {field}: {rule}; got {excerpt(first['input'])}. {_RERUN}"
        ) from error
    return [Source(job.subsystem, job.shard, export) for export in exports or []]


def checked(sources: Iterable[Source], recruitment_bucket: str) -> list[Source]:
    """Apply the rules that no single entry can."""
    tables: dict[str, Source] = {}
    files: dict[tuple[str, str, str], Source] = {}
    for source in sources:
        uri, table = source.export.uri, source.export.table
        if uri.startswith(f"s3://{recruitment_bucket}/"):
            raise BadExport(f"{source}: `uri` may not point into the recruitment bucket; use your own. {_RERUN}")
        if (first := tables.setdefault(table.lower(), source)).export.table != table:
            raise BadExport(
                f"{source}: `table` {table!r} differs only by case from {first.subsystem}'s {first.export.table!r}; "
                f"spell them alike. {_RERUN}"
            )
        if (first := files.setdefault((source.subsystem, table, uri), source)) is not source:
            raise BadExport(
                f"{source}: shard {first.shard} already lists this `uri` for table {table!r}, so its rows would count "
                f"twice; list each file once, and give each shard its own key. {_RERUN}"
            )
        limits.require(len(files), limits.FILES, "files or more")
        limits.require(len(tables), limits.TABLES, "tables or more")
    return list(files.values())
