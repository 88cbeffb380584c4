"""What a run stores, besides the public records in `contract`. Every later release must read all of these."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal, NamedTuple

from pydantic import AwareDatetime, JsonValue, field_serializer, model_validator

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
from recruiter.contract.options import Overlap, Unlisted


class Turn(Record):
    """How things stand when the run may begin: who must answer, and what it continues."""

    began_at: AwareDatetime
    subscribers: list[str]
    paused: dict[str, str]
    follows: str | None = None
    redoes_by_default: bool = False
    input: JsonObject | None = None
    first_started_at: AwareDatetime | None = None
    """Each of these replaces the run's own."""


class Wait(Record):
    """What a run is waiting for before it begins. It is written again whenever that changes."""

    why: str


class Run(Record):
    run_id: str
    execution_arn: str
    started_at: AwareDatetime
    first_started_at: AwareDatetime
    """Of the run that began the work which this one continues."""
    input: JsonObject = {}
    options: Options = Options()
    """All that apply to it."""
    chosen: JsonObject | None = None
    """The options that people gave it, which are what a resume inherits. Earlier formats do not tell them apart."""
    kind: Literal["date", "side"] | None = None
    """Earlier formats do not say: see `works_on_date`."""
    root: str | None = None
    """Of a side run's resume, the run that began it."""
    follows: str | None = None
    """The last run that had worked on its date, or on its side run, when it began."""
    redoes_by_default: bool = False
    """It redoes its date for being a later slot, or a plain start on a finished date."""
    day: date | None = None
    """The first release stored none: see `run_date`."""
    standing_input: bool = False
    """Only earlier formats use it: whether the input is `ScheduleInput`."""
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

    @property
    def known_date(self) -> date | None:
        """None if it was refused before it could tell."""
        return self.day if self.refusal else self.run_date

    def begun(self, turn: Turn) -> "Run":
        paused = {name: reason for name, reason in turn.paused.items() if name not in self.options.skip}
        options = self.options.changed(skip=[*self.options.skip, *paused])
        told = {name: value for name, value in turn if value is not None}
        return self.changed(**told | {"paused": paused, "options": options})

    @property
    def works_on_date(self) -> bool:
        if self.kind:
            return self.kind == "date"
        return self.standing_input and not (self.options.only or self.options.invoke or self.options.publish is False)

    @property
    def rehearses(self) -> bool:
        """A dry run and a trial leave everything as it was."""
        return self.options.dry_run or self.options.invoke is not None

    @property
    def publishes_apart(self) -> bool:
        """Whether it is a side run whose results its date is to adopt."""
        return bool(self.options.publish) and not (self.works_on_date or self.rehearses)

    @property
    def changes_date(self) -> bool:
        return (self.works_on_date and not self.rehearses) or self.publishes_apart

    @property
    def turns(self) -> list[str]:
        """What it must have to itself: its date, the side run that it resumes, both or neither."""
        if self.rehearses or not self.kind:
            return []
        turns = [f"run {self.root}"] if self.root else []
        return [*turns, str(self.run_date)] if self.changes_date else turns

    @property
    def takes_turns(self) -> bool:
        return self.overlap != "allow" or bool(self.turns)

    @property
    def queued(self) -> bool:
        return self.takes_turns and self.began_at is None

    @property
    def slot(self) -> datetime | None:
        """A resume tells its workers the slot that it inherits, and does not stand for it."""
        return None if self.options.resume else self.options.scheduled_at

    @property
    def redoes(self) -> bool:
        return self.options.redo or self.redoes_by_default

    @property
    def unlisted(self) -> Unlisted | None:
        return self.options.unlisted or ("keep" if self.redoes_by_default else None)

    @property
    def resumes(self) -> str | None:
        starts_anew = self.redoes and not self.options.only
        return self.options.resume or (None if starts_anew else self.follows)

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

    def fingerprint_for(self, purpose: str) -> str:
        """For the ids of jobs that are planned after its own plan."""
        return self.changed(execution_arn=f"{self.execution_arn}/{purpose}").fingerprint

    @property
    def times_out_at(self) -> datetime | None:
        seconds = self.options.timeout_seconds
        return (self.began_at or self.started_at) + timedelta(seconds=seconds) if seconds else None

    def within_timeout(self, moment: datetime) -> datetime:
        return min(moment, self.times_out_at or moment)

    def timed_out(self, now: datetime) -> bool:
        return self.times_out_at is not None and now >= self.times_out_at


class RosterLine(Subsystem):
    settings: JobSettings | None = None
    """Those of an application, or the `stage` and `needs` of a decline."""

    def public(self) -> Subsystem:
        return Subsystem(**self.model_dump(include=set(Subsystem.model_fields)))


class Roster(Model):
    """Written once, which closes recruiting. It alone says who is in."""

    version: Literal[2] = 2
    subsystems: list[RosterLine]
    ignored_answers: list[str] = []
    departed: list[str] = []


class Subscribed(Record):
    """Who was in the last standing run. Unlike a run's records, it is written again and again."""

    names: list[str]


JobKey = str | int
"""A job's key or, if its subsystem's shards have none, its index."""


class Identity(Model):
    """What a job carries from run to run, besides its result."""

    job_id: str
    generation: int = 1
    first_started_at: AwareDatetime | None = omitted()
    tried: bool = omitted(False)
    """Whether an attempt has been made in this generation."""


class PlannedSubsystem(Model):
    name: str
    arn: str
    job_type: Extensible[JobType]
    settings: JobSettings
    minted_by: str
    """The fingerprint of a run, from which each job's id follows unless `identities` has it."""
    identities: dict[int, Identity] = {}
    indexes: list[int] | None = None
    """The shards that are jobs, if not all are: a trial has one, and shards without keys keep their numbers."""
    has_run: bool = False
    """Whether an earlier run began one of these jobs."""
    to_replan: bool = False
    """It is to be redone whole, and has yet to take the shards that it now offers."""
    replanned: bool = False
    """It has taken them, and has not finished since."""
    reshaped: bool = False
    """Those replaced other shards, whose results cannot stand in for them."""
    peers: list[str] | None = None
    """Once it has left, the subsystems that are known not to replace it."""
    stage: int = 1
    """Its own or the highest of its needs', whichever is higher."""
    needs: list[str] | None = None
    """Less the optional ones that are not there. If None, it waits for every lower stage."""
    awaits_list: str | None = omitted()
    """The subsystem whose list its keys have yet to be taken from. That is itself, or one that it follows."""
    missed_list: bool = omitted(False)
    """Its list may have changed while it declined or had left, and is to be read once it applies again."""
    previous: int | None = None
    """Its place in `Plan.sources`."""
    account: str | None = None
    """None if it is the recruiter's own."""

    @model_validator(mode="before")
    @classmethod
    def _from_version_2(cls, stored: Any) -> Any:
        if not (isinstance(stored, dict) and "generation" in stored):
            return stored
        redone, only = stored.get("redone", {}), stored.get("only_shard")
        return stored | {
            "minted_by": stored["generation"],
            "identities": {int(index): {"job_id": mint(stored["name"], index, redone[index])} for index in redone},
            "indexes": None if only is None else [only],
        }

    @property
    def shards(self) -> Sequence[int]:
        if self.indexes is not None:
            return self.indexes
        given = self.settings.shards
        return range(given if isinstance(given, int) else len(given))

    @property
    def follows(self) -> list[str]:
        """Those of its needs that each job waits for by its key."""
        return [name for name in self.settings.followed if name in (self.needs or ())]

    @property
    def whole_needs(self) -> list[str]:
        followed = self.settings.followed
        return [name for name in self.needs or () if name not in followed]

    def discards(self, options: Options) -> bool:
        return self.settings.on_failure == "discard" and self.name not in options.expect

    def job_key(self, index: int) -> JobKey:
        return self.key(index) or index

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
        identity = self.identities.get(shard)
        return identity.job_id if identity else mint(self.name, shard, self.minted_by)

    def generation(self, shard: int) -> int:
        identity = self.identities.get(shard)
        return identity.generation if identity else 1

    def job(self, shard: int, status: JobStatus, error: Failure | None = None, **more: object) -> JobReport:
        identity = self.identities.get(shard)
        known = {
            "subsystem": self.name,
            "stage": self.stage,
            "shard": shard,
            "shard_key": self.key(shard),
            "account": self.account,
            "job_id": self.job_id(shard),
            "generation": self.generation(shard),
            "first_started_at": identity and identity.first_started_at,
        }
        return JobReport.model_validate(known | more | {"status": status, "error": error})


def mint(subsystem: str, shard: int, fingerprint: str) -> str:
    return f"{subsystem}-{shard}-{fingerprint}"


class Absent(Subsystem):
    stage: int = 1
    """The stage that it counts against. One that gave no answer might have belonged to the first."""


class UnknownOutcome(Model):
    """An earlier run began this job and never heard how that ended."""

    job_id: str
    run_id: str
    receipt_keys: list[str] = []
    """Where word of it may yet come: keys, or the ARNs of executions."""
    stale: bool = omitted(False)
    """Whether that word would be out of date."""


class Progress(Model):
    """How far a subsystem has got with its date, or with a side run."""

    state: Literal["finished", "excused", "unasked", "stopped", "blocked", "failed"]
    word: str
    """As the grids show it."""


class Plan(Model):
    """It holds every job of its date, even those that the run leaves alone, so the next run needs no earlier plan."""

    version: Literal[2, 3] = 3
    subsystems: list[PlannedSubsystem]
    """In order of stage, and each after its needs."""
    sources: list[list[str]] = []
    """Whose results make up each distinct `previous`. No two accounts share one."""
    rulings: list[Subsystem] = []
    """Lines of the roll call that the graph or the options changed or added."""
    absent: list[Absent] = []
    """Those who should have applied or declined."""
    excused: list[str] = []
    """Those whose lack only makes the run partial, since a pause or `skip` leaves them out."""
    skipped_stages: dict[int, str] = {}
    """Each stage in which one of those has no jobs here, and may have had work."""
    settled: list[JobReport] = []
    """Jobs that this run will not start: reused, left out, held, or of a subsystem that no longer applies."""
    superseded: list[JobReport] = []
    """The last success of each job that is to be redone. It stands until there is a newer one."""
    doubts: list[UnknownOutcome] = []
    carried: dict[str, Progress] = {}
    """Of the subsystems that this run does not work on."""
    follows: str | None = None
    """The run whose jobs it started from."""
    after_expiry: bool = False
    """The date had earlier records, so nobody knows what was done then."""
    kept: list[str] = []
    removed: list[str] = []
    not_taken: list[str] = []
    made_stale: list[str] = []
    lost: dict[str, list[JobKey]] = {}
    """The results that a list removed, which was too late to mark what they made stale."""

    def with_list(self, part: "Plan") -> "Plan":
        """`part` plans some of the subsystems anew, now that their keys are known."""
        anew = {subsystem.name: subsystem for subsystem in part.subsystems}
        return self.changed(
            subsystems=[anew.get(subsystem.name, subsystem) for subsystem in self.subsystems],
            settled=[*(job for job in self.settled if job.subsystem not in anew), *part.settled],
            superseded=[*(job for job in self.superseded if job.subsystem not in anew), *part.superseded],
            kept=[*self.kept, *part.kept],
            removed=[*self.removed, *part.removed],
            lost=self.lost | part.lost,
        )

    def with_last_successes(self, jobs: Iterable[JobReport]) -> list[JobReport]:
        """A job whose redo has no result is replaced by the success that still stands."""
        superseded = {(job.subsystem, job.shard): job for job in self.superseded}
        return [job if job.result_uri else superseded.get((job.subsystem, job.shard), job) for job in jobs]

    def for_lanes(self) -> "Plan":
        """Without the lists of jobs that only chores need."""
        return self.changed(settled=[], superseded=[], kept=[], removed=[], not_taken=[])


class Tally(NamedTuple):
    """As much of a subsystem's ending as others' fate depends on."""

    succeeded: int = 0
    failed: int = 0
    discarded: int = 0
    skipped: int = 0
    inexcusable: int = 0
    """Of the failed, those that no `tolerate` covers."""
    held_back: int = 0
    """Skipped for what they wait for. They are not among the `skipped`, which were left out."""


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
    todo: dict[str, list[int]]
    """Each subsystem's shards to run."""
    begun: dict[str, NextAttempt] = {}
    """By job id, those of them that have been claimed before."""
    unsuccessful: dict[str, dict[int, Extensible[JobStatus]]] = {}
    """By subsystem and shard, the jobs that have ended without success."""
    tallies: dict[str, Tally] = {}
    """Of the subsystems that have ended."""
    fruitless: int = 0
    """How many rounds in a row before this one changed nothing."""


class Crash(Record):
    """Why a lane of a round gave up, if that was a fault that will not pass."""

    cause: str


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
    published: dict[str, str] = {}
    """The changed tables that were published before, each with the URI of that manifest. They hold finished rows."""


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
    tables: list[str] | None = None


class Outcome(Record):
    status: Literal["succeeded", "retry", "failed", "discarded", "skipped"]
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
