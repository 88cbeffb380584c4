"""A typed job for a Recruit worker in Python. Copy this file beside the worker, and leave it unedited.

    @worker
    def handler(job: Job) -> object:
        return {"exports": [job.export("orders", orders_of(job.run_date))]}

It needs Python 3.11 or later, and only what the Lambda runtime has. A decider can use it too: see `decider`.
"""

import functools
import json
import os
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import IO, Any, NotRequired, Protocol, Self, TypedDict, TypeVar

Result = TypeVar("Result")
Given = TypeVar("Given", contravariant=True)
Returned = TypeVar("Returned", covariant=True)
Previous = dict[str, list[Any]]
Row = Mapping[str, object]

_TRIES, _TRY_SECONDS, _PATIENCE_SECONDS = 8, 2, 5


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1
    key: str | None = None
    """Such as the tenant, if the decider gave its shards keys."""
    params: Any = None


@dataclass(frozen=True)
class Job:
    run_id: str
    job_id: str
    """An idempotency key: it changes only when the job has succeeded and is redone."""
    run_date: date
    """The day to work on. It is not today in a resume or a backfill."""
    run_started_at: datetime
    subsystem: str
    stage: int
    shard: Shard
    attempt: int
    input: dict[str, Any]
    params: Any
    event: Mapping[str, Any] = field(repr=False)
    """The job as it arrived, with any field that a later release adds."""
    context: Any = field(repr=False)
    """Lambda's."""
    generation: int = 1
    """Rises by one whenever the job has succeeded and is redone."""
    backfill: bool = False
    scheduled_at: datetime | None = None
    """The schedule's slot, if the run has one."""

    @classmethod
    def of(cls, event: Mapping[str, Any], context: Any = None) -> Self:
        if "job_id" not in event:
            raise TypeError("This function is a Recruit worker, and the event is no job. Try it with `recruit invoke`")
        started_at, shard = datetime.fromisoformat(event["run_started_at"]), event["shard"]
        plain = ("run_id", "job_id", "subsystem", "stage", "attempt", "input", "params")
        return cls(
            **{name: event[name] for name in plain},
            run_date=date.fromisoformat(event["run_date"]) if event.get("run_date") else started_at.date(),
            run_started_at=started_at,
            shard=Shard(shard["index"], shard["count"], shard.get("key"), shard.get("params")),
            event=event,
            context=context,
            generation=event.get("generation", 1),
            backfill=event.get("backfill", False),
            scheduled_at=datetime.fromisoformat(slot) if (slot := event.get("scheduled_at")) else None,
        )

    @property
    def name(self) -> str:
        """As the run's report has it."""
        key = self.shard.key
        return f"{self.subsystem}[{self.shard.index}]" if key is None else f"{self.subsystem}/{key}"

    @functools.cached_property
    def previous(self) -> Previous:
        """The results of what the subsystem waited for, by name and shard. Large ones need the results policy."""
        if self.event.get("previous") is None and (uri := self.event.get("previous_uri")):
            bucket, _, key = uri.removeprefix("s3://").partition("/")
            return dict(json.load(_s3().get_object(Bucket=bucket, Key=key)["Body"]))
        return dict(self.event.get("previous") or {})

    def export(self, table: str, rows: Iterable[Row], *, part: str = "rows") -> dict[str, str]:
        """Write the rows to the bucket in EXPORT_BUCKET. Returns the entry to list under `exports` in the result.

        A retry overwrites the file. For several files of one table, give each a `part` of its own.
        """
        key = f"exports/{self.run_date}/{self.job_id}/{table}/{part}.jsonl"
        if key in self._exported:
            raise ValueError(f"This job has exported {table} already. Give this call another `part`")
        with tempfile.TemporaryFile() as file:
            encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_cell).encode
            file.writelines(f"{encode(dict(row))}\n".encode() for row in rows)
            file.seek(0)
            uri = self._upload(table, key, file)
        self._exported.add(key)
        return {"uri": uri, "table": table}

    def log(self, message: str, **facts: object) -> None:
        """One line of JSON that names the run, the job and the attempt."""
        who = {"run_id": self.run_id, "job": self.name, "job_id": self.job_id, "attempt": self.attempt}
        request = {"request_id": getattr(self.context, "aws_request_id", None)}
        print(json.dumps({"message": message, **who, **request, **facts}, ensure_ascii=False, default=str), flush=True)

    @functools.cached_property
    def _exported(self) -> set[str]:
        return set()

    def _upload(self, table: str, key: str, file: IO[bytes]) -> str:
        if not (bucket := os.environ.get("EXPORT_BUCKET")):
            raise RuntimeError("To export, set EXPORT_BUCKET as `recruit new --exports` does")
        _s3().upload_fileobj(file, bucket, key)
        return f"s3://{bucket}/{key}"


class FakeJob(Job):
    """For tests. It keeps what it exports, and calls no AWS."""

    @functools.cached_property
    def exported(self) -> dict[str, list[dict[str, Any]]]:
        """Each table's rows, as they were written."""
        return {}

    def _upload(self, table: str, key: str, file: IO[bytes]) -> str:
        self.exported.setdefault(table, []).extend(map(json.loads, file))
        return f"s3://test/{key}"


def make_job(
    *,
    run_date: date = date(2026, 4, 1),
    shard: Shard | None = None,
    input: Mapping[str, Any] | None = None,
    params: Any = None,
    previous: Previous | None = None,
    attempt: int = 1,
    subsystem: str = "test",
    generation: int = 1,
    backfill: bool = False,
    scheduled_at: datetime | None = None,
) -> FakeJob:
    """A whole job for a test: `handler(make_job(input={"tenant": "acme"}))`."""
    shard = shard or Shard()
    event = {
        "run_id": "test",
        "job_id": f"{subsystem}-{shard.index}-test",
        "run_date": str(run_date),
        "run_started_at": datetime(run_date.year, run_date.month, run_date.day, tzinfo=UTC).isoformat(),
        "generation": generation,
        "backfill": backfill,
        "scheduled_at": scheduled_at.isoformat() if scheduled_at else None,
        "subsystem": subsystem,
        "stage": 1,
        "shard": vars(shard),
        "attempt": attempt,
        "input": dict(input or {}),
        "params": params,
        "previous": previous,
        "previous_uri": None,
    }
    return FakeJob.of(event)


class Handler(Protocol[Given, Returned]):
    def __call__(self, event: Mapping[str, Any] | Given, context: Any = None) -> Returned: ...


def worker(function: Callable[[Job], Result]) -> Handler[Job, Result]:
    """Make a Lambda handler of a function that takes a `Job`, and returns any JSON up to 200 KiB or raises.

    The result is stored before it is returned, so it survives a stopped run or a lost reply.
    """

    @functools.wraps(function)
    def handler(event: Mapping[str, Any] | Job, context: Any = None) -> Result:
        job = event if isinstance(event, Job) else Job.of(event, context)
        job.log("Job started")
        try:
            result = function(job)
            receipt = json.dumps({"version": 1, "result": result}, allow_nan=False, default=_as_lambda_does)
        except Exception as error:
            job.log("Job failed", error=f"{type(error).__name__}: {error}"[:1000])
            raise
        if url := job.event.get("receipt_url"):
            _store(job, url, receipt.encode())
        job.log("Job succeeded")
        return result

    return handler


@dataclass(frozen=True)
class Recruitment:
    """What a decider is asked about."""

    run_id: str
    run_date: date
    run_started_at: datetime
    resumes: str | None
    """The run that this one is to finish."""
    input: dict[str, Any]
    dry_run: bool

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> Self:
        if "run_date" not in event:
            raise TypeError("This function is a Recruit decider, and the event is no recruitment with a run_date")
        return cls(
            **{name: event[name] for name in ("run_id", "resumes", "input", "dry_run")},
            run_date=date.fromisoformat(event["run_date"]),
            run_started_at=datetime.fromisoformat(event["run_started_at"]),
        )


def make_recruitment(
    *, run_date: date = date(2026, 4, 1), input: Mapping[str, Any] | None = None, resumes: str | None = None
) -> Recruitment:
    """A whole recruitment for a test: `decide(make_recruitment(input={"tenant": "acme"}))`."""
    job = make_job(run_date=run_date, input=input)
    return Recruitment(job.run_id, job.run_date, job.run_started_at, resumes, job.input, dry_run=False)


class KeyedShard(TypedDict):
    key: str
    params: NotRequired[Any]


class Decision(TypedDict):
    apply: bool
    reason: NotRequired[str]
    """Why it declines."""
    shards: NotRequired[int | Sequence[str | KeyedShard]]
    """How many jobs, or a key for each."""
    params: NotRequired[Any]
    """For every job."""


def decider(function: Callable[[Recruitment], Decision]) -> Handler[Recruitment, Decision]:
    """Make a Lambda handler of a function that takes a `Recruitment`. Dry runs call it too, so it must only read."""

    @functools.wraps(function)
    def handler(event: Mapping[str, Any] | Recruitment, context: Any = None) -> Decision:
        return function(event if isinstance(event, Recruitment) else Recruitment.of(event))

    return handler


def _store(job: Job, url: str, receipt: bytes) -> None:
    """The URL is signed for this attempt's receipt alone. Failing to store it must not fail work that is done."""
    request = urllib.request.Request(url, receipt, {"If-None-Match": "*"}, method="PUT")
    left = job.context.get_remaining_time_in_millis() / 1000 - 0.5 if job.context else _PATIENCE_SECONDS
    give_up_at, why = time.monotonic() + min(left, _PATIENCE_SECONDS), "The function is out of time"
    for tries in range(_TRIES):
        if (left := give_up_at - time.monotonic()) <= 0:
            break
        try:
            urllib.request.urlopen(request, timeout=min(left, _TRY_SECONDS)).close()
            return
        except Exception as error:
            status, why = error.code if isinstance(error, urllib.error.HTTPError) else None, str(error)
        if status == 412:  # An earlier try stored it, and its reply was lost.
            return
        if status == 403:
            break
        time.sleep(min(0.05 * tries, max(0, give_up_at - time.monotonic())))
    job.log("The result was not stored, so a stop or a lost reply would lose it", error=why)


def _as_lambda_does(value: object) -> float:
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"A result must be JSON, and cannot hold a {type(value).__name__}")


def _cell(value: object) -> str:
    """A Decimal keeps its digits, and a date or a time is in ISO 8601."""
    if isinstance(value, bytes | set | frozenset):
        raise TypeError(f"A row cannot hold {type(value).__name__}. Make it text or a list")
    return value.isoformat() if isinstance(value, date) else str(value)


@functools.cache
def _s3() -> Any:
    import boto3  # Only now, since loading it is most of a cold start.

    return boto3.client("s3")
