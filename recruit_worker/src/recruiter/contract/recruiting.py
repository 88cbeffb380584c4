"""The recruitment, and a subsystem's answer to it."""

from collections import Counter
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Discriminator, Field, JsonValue, Tag, model_validator

from recruiter.contract import limits
from recruiter.contract.base import NAME, JobType, JsonObject, Model, Record


class Recruitment(Record):
    """The SNS message that asks every subscriber for an answer."""

    run_id: str
    run_date: date
    run_started_at: AwareDatetime
    """Of the run that began this work, if this run continues it."""
    resumes: str | None
    backfill: bool = False
    scheduled_at: AwareDatetime | None = None
    """The slot."""
    input: JsonObject
    dry_run: bool
    bucket: str
    answer_prefix: str
    """Answer by writing `<answer_prefix><your function's name>.json` in `bucket`."""
    closes_at: AwareDatetime
    """An answer that is written by then counts."""


def _storable(params: JsonValue) -> JsonValue:
    if (size := len(limits.encode(params))) > limits.PARAMS_BYTES:
        raise ValueError(f"must be at most {limits.PARAMS_BYTES} bytes, not {size}")
    if rule := limits.too_deep(params):
        raise ValueError(rule)
    return params


Params = Annotated[JsonValue, AfterValidator(_storable)]
Key = Annotated[str, Field(min_length=1, max_length=limits.KEY_CHARS, pattern=r"^[^\x00-\x1f\x7f]*$")]


class KeyedShard(Model):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    key: Key
    params: Params = {}


def _distinct(shards: list[str | KeyedShard]) -> list[str | KeyedShard]:
    counts = Counter(shard if isinstance(shard, str) else shard.key for shard in shards)
    if len(counts) < len(shards):
        raise ValueError(f"keys must be distinct, and {counts.most_common(1)[0][0]} is there more than once")
    return shards


ShardCount = Annotated[int, Field(ge=0, le=limits.SHARDS), Tag("count")]
ShardItem = Annotated[
    Annotated[Key, Tag("key")] | Annotated[KeyedShard, Tag("object")],
    Discriminator(lambda item: "object" if isinstance(item, dict | KeyedShard) else "key"),
]
ShardList = Annotated[
    list[ShardItem], Field(max_length=limits.SHARDS, fail_fast=True), AfterValidator(_distinct), Tag("list")
]


class JobSettings(Model):
    """How a subsystem wants its worker run."""

    stage: int = Field(default=1, ge=1)
    needs: list[Annotated[str, Field(pattern=rf"^{NAME}\??$")]] = Field(default=[], max_length=limits.NEEDS)
    """Subsystems to wait for. One whose name ends in `?` may decline, or not be subscribed."""
    shards: Annotated[
        ShardCount | ShardList, Discriminator(lambda shards: "list" if isinstance(shards, list) else "count")
    ] = 1
    """How many jobs, or a key for each."""
    max_concurrency: int | None = Field(default=None, ge=1, le=limits.CONCURRENCY)
    """Jobs of this subsystem at once, in one run."""
    max_attempts: int = Field(default=1, ge=1, le=limits.ATTEMPTS_PER_JOB)
    timeout_seconds: int = Field(default=3600, ge=1, le=limits.TIMEOUT_SECONDS)
    on_failure: Literal["stop", "discard"] = "stop"
    run_once: bool = False
    """A finished job is redone only if `rerun` names it, and a side run is declined unless `only` names it."""
    params: Params = {}

    @property
    def needed(self) -> list[str]:
        """The names in `needs`, optional or not."""
        return list(dict.fromkeys(need.removesuffix("?") for need in self.needs))


def _having(**fields: JsonValue) -> JsonValue:
    return {"required": list(fields), "properties": fields}


class Answer(JobSettings):
    """A subsystem's reply: an application (`arn` and `job_type`), a decline (`apply` false) or an `error`."""

    model_config = ConfigDict(
        json_schema_extra={
            "additionalProperties": False,
            "anyOf": [  # `_names_a_worker`, for the schema.
                _having(arn={"type": "string", "minLength": 1}, job_type={"type": "string"}),
                _having(apply={"const": False}),
                _having(error={"type": "string"}),
            ],
        }
    )

    version: Literal[1] = 1
    apply: bool = True
    reason: str | None = None
    error: str | None = None
    """Why the subsystem could not decide."""
    arn: str | None = None
    job_type: JobType | None = None

    @model_validator(mode="after")
    def _names_a_worker(self) -> Self:
        if self.apply and self.error is None and not (self.arn and self.job_type):
            raise ValueError("an application needs `arn` and `job_type`")
        return self
