"""What users send and receive. `schemas/` is generated from these models; add to them, never take away."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from recruiter import limits

JobType = Literal["lambda", "state_machine", "command"]
JsonObject = dict[str, JsonValue]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
RunId = Annotated[str, Field(pattern=r"^[^\s/:]{1,80}$")]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Record(Model):
    """Something stored in the bucket, or sent to a program that is deployed separately."""

    version: Literal[1] = 1


class Typed(Model):
    """Something that a person typed: a misspelt field or a value of the wrong type is an error, never a guess."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Options(Typed):
    """The `recruit` key of a run's input."""

    deadline_seconds: int = Field(default=180, ge=1, le=limits.DEADLINE_SECONDS)
    """The longest wait for answers."""
    min_applicants: int = Field(default=1, ge=0)
    """With fewer, nothing runs and the run fails."""
    expect: list[Name] = []
    """Subsystems that must apply and succeed."""
    tolerate: Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern=r"^(100|[0-9]{1,2}(\.[0-9]+)?)%$")] = 0
    """Failures that a stage may have and still pass: a count, or a share of its jobs such as "10%"."""
    max_concurrency: int = Field(default=40, ge=1, le=limits.CONCURRENCY)
    """Jobs at once."""
    timeout_seconds: int | None = Field(default=None, ge=1, le=limits.TIMEOUT_SECONDS)
    """For the whole run: after it no attempt starts."""
    dry_run: bool = False
    """Recruit and plan; run nothing."""
    resume: RunId | None = None
    """The run to finish."""
    rerun: list[Name] = []
    """With `resume`: redo these subsystems and every later stage."""
    force: bool = False
    """With `resume`: go on although an attempt of the earlier run may still be running."""


class Recruitment(Record):
    """The SNS message that asks every subscriber for an answer."""

    run_id: str
    input: JsonObject
    dry_run: bool
    bucket: str
    answer_prefix: str
    """Answer by writing `<answer_prefix><your function's name>.json` in `bucket`."""
    closes_at: AwareDatetime


class Terms(Model):
    """How a subsystem wants its worker run."""

    stage: int = Field(default=1, ge=1)
    shards: int = Field(default=1, ge=1, le=limits.SHARDS)
    max_attempts: int = Field(default=1, ge=1, le=limits.ATTEMPTS_PER_JOB)
    timeout_seconds: int = Field(default=3600, ge=1, le=limits.TIMEOUT_SECONDS)
    on_failure: Literal["stop", "discard"] = "stop"
    params: JsonValue = {}

    @field_validator("params")
    @classmethod
    def _small(cls, params: JsonValue) -> JsonValue:
        if (size := len(limits.encode(params))) > limits.PARAMS_BYTES:
            raise ValueError(f"must be at most {limits.PARAMS_BYTES} bytes, not {size}")
        return params


def _having(**fields: JsonValue) -> JsonValue:
    return {"required": list(fields), "properties": fields}


class Answer(Terms, Typed):
    """A subscriber's reply: an application (`arn` and `job_type`), a decline (`apply` false) or an `error`."""

    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [  # `_names_a_worker`, for the schema.
                _having(arn={"type": "string", "minLength": 1}, job_type={"type": "string"}),
                _having(apply={"const": False}),
                _having(error={"type": "string"}),
            ]
        }
    )

    version: Literal[1] = 1
    apply: bool = True
    reason: str | None = None
    error: str | None = None
    """Why the subscriber could not decide."""
    arn: str | None = None
    job_type: JobType | None = None

    @model_validator(mode="after")
    def _names_a_worker(self) -> Self:
        if self.apply and self.error is None and not (self.arn and self.job_type):
            raise ValueError("an application needs `arn` and `job_type`")
        return self


class Shard(Model):
    index: int
    count: int


class Job(Model):
    """What a worker receives."""

    run_id: str
    job_id: str
    """An idempotency key: retries and resumes keep it."""
    run_started_at: AwareDatetime
    """In a resume, the first run's."""
    subsystem: str
    stage: int
    shard: Shard
    attempt: int
    input: JsonObject
    params: JsonValue
    previous: dict[str, list[JsonValue]] | None = None
    """The preceding stage's results by subsystem and shard. Null in the first stage, and past 16 KiB."""
    previous_uri: str | None = None
    """The same in S3, whatever its size. Null in the first stage."""


class Failure(Model):
    type: str
    message: str
    exit_code: int | None = None
    host: str | None = None
    stderr_tail: str | None = None
    logs: str | None = None
    """Where to read more."""

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


class Subsystem(Model):
    """One line of the roll call. `awaited` is seen only while recruiting is open."""

    name: str
    status: Literal["applied", "declined", "silent", "error", "missing", "awaited"]
    reason: str | None = None
    job_type: JobType | None = None
    arn: str | None = None


ABSENT = ("silent", "error", "missing")


class Attempt(Model):
    number: int
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    """Null while no outcome is recorded."""
    error: Failure | None = None


JobStatus = Literal["succeeded", "failed", "discarded", "skipped", "pending", "queued", "running", "stopped"]


class JobReport(Model):
    """A job ends `succeeded`, `failed`, `discarded` or `skipped`. The other statuses belong to unfinished runs."""

    subsystem: str
    stage: int
    shard: int
    job_id: str
    status: JobStatus
    attempts: int = 0
    reused: bool = False
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    result: JsonValue = None
    result_inlined: bool = False
    """False when the result is only at `result_uri`."""
    result_bytes: int = 0
    result_uri: str | None = None
    """Holds the result alone, as JSON. Every succeeded job has one."""
    error: Failure | None = None
    history: list[Attempt] = []


class Table(Model):
    """An aggregator may say more than this; Integration's adds `columns` and `sources`."""

    model_config = ConfigDict(extra="allow")

    uri: str
    rows: int


class Aggregate(Model):
    tables: dict[str, Table] = {}
    result: JsonValue = None
    """What an aggregator returned, if that was not a list of tables."""
    error: Failure | None = None


RunStatus = Literal["succeeded", "partial", "failed", "planned", "running", "stopped"]


class Report(Record):
    """Everything about one run. `running` and `stopped` are assembled by `recruit status`, and never stored."""

    run_id: str
    status: RunStatus
    input: JsonObject
    started_at: AwareDatetime
    ended_at: AwareDatetime | None
    resumes: str | None = None
    """The run that this one set out to finish."""
    error: Failure | None = None
    subsystems: list[Subsystem] = []
    ignored_answers: list[str] = []
    """Functions that answered without being subscribed."""
    jobs: list[JobReport] = []
    aggregate: Aggregate | None = None


class Aggregation(Record):
    """What the aggregator receives."""

    run_id: str
    status: Literal["succeeded", "partial"]
    left_out: list[str]
    """In a partial run, the subsystems whose work is not all there."""
    started_at: AwareDatetime
    run_started_at: AwareDatetime
    """In a resume, the first run's."""
    input: JsonObject
    bucket: str
    jobs_uri: str
    """Holds `{"version": 1, "jobs": […]}`: the succeeded jobs as the report lists them."""


class Summary(Record):
    """The detail of the `Run Ended` event."""

    recruiter: str
    run_id: str
    status: RunStatus
    error: str | None
    started_at: AwareDatetime
    ended_at: AwareDatetime | None
    succeeded: list[str]
    """Subsystems whose every job succeeded."""
    failed: list[str]
    """Subsystems with a job that failed, was discarded or was cut short."""
    absent: list[str]
    """Subsystems that were silent, in error or missing."""
    report_uri: str | None
    text: str
    """All of this in one line, for an alert."""
