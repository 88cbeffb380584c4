"""What a run stores, besides the public records in `contract`. Every later release must read all of these."""

import hashlib
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, JsonValue, field_serializer

from recruiter.arns import Arn
from recruiter.contract import (
    Failure,
    JobReport,
    JobSettings,
    JobStatus,
    JobType,
    JsonObject,
    Model,
    Options,
    Record,
    Shard,
    Skipped,
    Subsystem,
)
from recruiter.contract.base import Extensible, omitted
from recruiter.contract.options import Overlap


class Turn(Record):
    """Who must answer, as things stand when the run may begin."""

    began_at: AwareDatetime
    subscribers: list[str]
    paused: dict[str, str]


class Run(Record):
    run_id: str
    execution_arn: str
    started_at: AwareDatetime
    first_started_at: AwareDatetime
    """Along a chain of resumes, the first run's."""
    input: JsonObject = {}
    options: Options = Options()
    day: date | None = None
    """The first release stored none: see `run_date`."""
    standing_input: bool = False
    """Whether the input is `ScheduleInput`."""
    overlap: Overlap = "allow"
    began_at: AwareDatetime | None = None
    """Later than `started_at` if it waited for its turn."""
    subscribers: list[str] = []
    """The functions that must answer. One in another account is `<account>/<function>`."""
    paused: dict[str, str] = {}
    """Those in `options.skip` that are there only because they are paused."""
    refusal: Failure | None = None
    """Why the run never began."""

    @field_serializer("options")
    def _chosen(self, options: Options) -> JsonObject:
        """Only those that differ from the default, since the first release's command refuses any that it lacks."""
        return options.model_dump(mode="json", exclude_defaults=True)

    @property
    def run_date(self) -> date:
        """The first release's workers went by the day of `run_started_at`, so its unfinished jobs must too."""
        return self.day or self.first_started_at.astimezone(UTC).date()

    def begun(self, turn: Turn) -> "Run":
        paused = {name: reason for name, reason in turn.paused.items() if name not in self.options.skip}
        options = self.options.changed(skip=[*self.options.skip, *paused])
        return self.changed(began_at=turn.began_at, subscribers=turn.subscribers, paused=paused, options=options)

    @property
    def queued(self) -> bool:
        return self.overlap != "allow" and self.began_at is None

    def belongs_to(self, execution_arn: str, started_at: datetime) -> bool:
        """Step Functions lets a name, and so an ARN, be used again after 90 days."""
        return self.execution_arn == execution_arn and abs(self.started_at - started_at) < timedelta(seconds=1)

    @property
    def machine_arn(self) -> str:
        return Arn.parse(self.execution_arn).machine

    @property
    def fingerprint(self) -> str:
        """Differs between any two runs, even of different recruiters."""
        return hashlib.sha256(f"{self.execution_arn} {self.started_at.timestamp()}".encode()).hexdigest()[:16]

    @property
    def times_out_at(self) -> datetime | None:
        seconds = self.options.timeout_seconds
        return (self.began_at or self.started_at) + timedelta(seconds=seconds) if seconds else None

    def within_timeout(self, moment: datetime) -> datetime:
        return min(moment, self.times_out_at or moment)

    def timed_out(self, now: datetime) -> bool:
        return self.times_out_at is not None and now >= self.times_out_at


class Reshaped(Model):
    """A record whose version 1 had another shape. `storage.version1` migrates that."""

    version: Literal[2] = 2


class RosterLine(Subsystem):
    settings: JobSettings | None = None
    """Those of an application, or the `stage` and `needs` of a decline."""

    def public(self) -> Subsystem:
        return Subsystem(**self.model_dump(include=set(Subsystem.model_fields)))


class Roster(Reshaped):
    """Written once, which closes recruiting. It alone says who is in."""

    subsystems: list[RosterLine]
    ignored_answers: list[str] = []
    departed: list[str] = []


class Subscribed(Record):
    """Who was in the last standing run. Unlike a run's records, it is written again and again."""

    names: list[str]


class PlannedSubsystem(Model):
    name: str
    arn: str
    job_type: Extensible[JobType]
    settings: JobSettings
    generation: str
    """The fingerprint of the run that planned these jobs first, or asked to redo them all."""
    redone: dict[int, str] = {}
    """The generation of each shard that was redone alone."""
    has_run: bool = False
    """Whether an earlier run began one of these jobs."""
    final: bool = False
    """Whether something that waits for it has run, so that its unfinished jobs stay as they are."""
    stage: int = 1
    """Its own or the highest of its needs', whichever is higher."""
    needs: list[str] | None = None
    """Less the optional ones that are not there. If None, it waits for every lower stage."""
    previous: int | None = None
    """Its place in `Plan.sources`."""
    only_shard: int | None = None
    """In a trial."""
    account: str | None = None
    """None if it is the recruiter's own."""

    @property
    def shards(self) -> range:
        if self.only_shard is not None:
            return range(self.only_shard, self.only_shard + 1)
        given = self.settings.shards
        return range(given if isinstance(given, int) else len(given))

    def key(self, index: int) -> str | None:
        if isinstance(given := self.settings.shards, int):
            return None
        return item if isinstance(item := given[index], str) else item.key

    def shard(self, index: int) -> Shard:
        if isinstance(given := self.settings.shards, int):
            return Shard(index=index, count=given)
        params = {} if isinstance(item := given[index], str) else item.params
        return Shard(index=index, count=len(given), key=self.key(index), params=params)

    def job_id(self, shard: int) -> str:
        return f"{self.name}-{shard}-{self.redone.get(shard, self.generation)}"

    def job(self, shard: int, status: JobStatus, error: Failure | None = None, **more: object) -> JobReport:
        place = {"subsystem": self.name, "stage": self.stage, "shard": shard, "shard_key": self.key(shard)}
        place["account"] = self.account
        return JobReport.model_validate(place | more | {"job_id": self.job_id(shard), "status": status, "error": error})


class Absent(Subsystem):
    stage: int = 1
    """The stage that it counts against. One that gave no answer might have belonged to the first."""


class UnknownOutcome(Model):
    """An earlier run began this job and never heard how that ended."""

    job_id: str
    run_id: str
    receipt_keys: list[str] = []
    """Where word of it may yet come."""


class Plan(Reshaped):
    subsystems: list[PlannedSubsystem]
    """In order of stage, and each after its needs."""
    sources: list[list[str]] = []
    """Whose results make up each distinct `previous`. No two accounts share one."""
    rulings: list[Subsystem] = []
    """Lines of the roll call that the graph or the options changed or added."""
    absent: list[Absent] = []
    """Those who should have applied or declined."""
    excused: list[str] = []
    """Those whose lack only makes the run partial: skipped, or unheard although an earlier run planned them."""
    settled: list[JobReport] = []
    """Jobs that this run will not start: reused, final, left out, or of a subsystem that no longer applies."""
    doubts: list[UnknownOutcome] = []


class Tally(NamedTuple):
    """As much of a subsystem's ending as others' fate depends on."""

    succeeded: int = 0
    failed: int = 0
    discarded: int = 0
    skipped: int = 0
    inexcusable: int = 0
    """Of the failed, those that no `tolerate` covers."""


class NextAttempt(Model):
    """Where a job stands between two claims."""

    claim: int = 1
    """Numbers the job's records. It runs ahead of `attempt` once a claim is given up unused."""
    attempt: int = 1
    waiting_since: AwareDatetime | None = None
    """Since when the worker could not be started, and nothing moved."""


class Round(Record):
    """One Map Run, and all that its lanes need. A run has a second only if lanes died or wore out."""

    run: Run
    plan: Plan
    """Without `settled`."""
    todo: dict[str, list[int]]
    """Each subsystem's shards to run."""
    begun: dict[str, NextAttempt] = {}
    """By job id, those of them that have been claimed before."""
    tallies: dict[str, Tally] = {}
    """Of the subsystems that have ended."""
    fruitless: int = 0
    """How many rounds in a row before this one changed nothing."""


class Previous(Record):
    """A job's `previous` and `previous_uri`."""

    results: dict[str, list[JsonValue]] | None
    uri: str


class Jobs(Record):
    jobs: list[JobReport]


class MergeOrder(Jobs):
    """What Integration's aggregator finds at `jobs_uri`. It keeps a copy of each of these jobs' exports."""

    merge: list[str]
    """The tables to merge, as they are to be spelt. `jobs` holds every job that exports one, in any letter case."""
    unchanged: dict[str, str]
    """The date's other whole tables, each with the URI of the manifest that describes it."""


class Verdict(Record):
    """How the run's work ended, which is decided once. Only the aggregation can still fail it."""

    status: Literal["succeeded", "partial", "failed", "planned", "skipped"]
    error: Failure | None = None
    skipped: Skipped | None = None
    left_out: list[str] = []
    jobs: list[JobReport] = []
    rulings: list[Subsystem] = []
    """As in a plan, if the run was refused one."""


class Start(Record):
    """The claim on one attempt."""

    owner: str
    """The child execution that may run it."""
    started_at: AwareDatetime
    execution_arn: str | None = None
    """As in `Attempt`."""


class StoredResult(Model):
    uri: str
    size: int
    inlined: bool = False
    value: JsonValue = None


class Outcome(Record):
    status: Literal["succeeded", "retry", "failed", "discarded"]
    started_at: AwareDatetime | None
    """None if the worker was never called."""
    ended_at: AwareDatetime
    result: StoredResult | None = None
    error: Failure | None = None
    execution_arn: str | None = None
    request_id: str | None = omitted()
    unheard: bool = False
    """The worker may have done its work all the same."""
    waiting_since: AwareDatetime | None = None
    """As in `NextAttempt`, if the claim was given up unused."""


Claims = dict[int, Start | Outcome]
"""A job's records by number: each claim's outcome or, failing that, its start."""


class Ended(Record):
    """The execution is over, or is to stop. No attempt starts once this is there, not even after a redrive."""

    ended_at: AwareDatetime


class Link(Record):
    """Names a run: as the successor of another, as a slot's, or in an index."""

    run_id: str
