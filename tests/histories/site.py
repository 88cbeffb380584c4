"""The recruiter in memory, with the teams' workers and whatever befalls its runs. It notes what can be seen of each."""

import json
from dataclasses import dataclass, field
from datetime import date, timedelta

from tests.histories import merging
from tests.histories.model.facts import Run, Work
from tests.rules.build import START
from tests.rules.states import Failed
from tests.rules.world import Crash, World

STANDING = "/recruit/demo/standing"
SLOT_HOURS = (2, 14)


@dataclass
class Trouble:
    failures: float = 0
    """The share of attempts that fail."""
    mishaps: float = 0
    """The share of calls that are throttled, or whose reply or lane is lost."""
    crashes: set = field(default_factory=set)
    """The moments at which a step dies. There is one before each write, and one after it."""
    fatal: bool = False
    """Whether the run is stopped before such a step is tried again."""
    at_call: dict = field(default_factory=dict)
    """What somebody does once so many workers have been called."""
    at_step: dict = field(default_factory=dict)
    late_event: bool = False
    """Whether EventBridge tells of a run's end only after the next has ended."""
    moments: int = 0
    calls: int = 0
    steps: int = 0


class Site(World):
    def __init__(self, dice, teams, tell, merges_really):
        super().__init__(dice, merges_exports=True)
        self.dice, self.teams, self.tell = dice, teams, tell
        self.trouble, self.schedule_input, self.has_schedule, self.paused = Trouble(), {}, False, set()
        self.runs, self.log, self.spans = {}, [], {}
        self.news = []
        """Each run twice: when it started, and when it ended."""
        self.merge = merging.merge_really if merges_really else merging.merge_quickly
        self.exported = {}
        """The teams' bucket: for each key, the attempt that last wrote it, and when."""
        self._overwritten, self._uses_fixed_keys = set(), merges_really
        self._errands, self._unannounced, self._may_crash = [], [], False
        self.states.on_end, self.memory.around_write = self._on_end, self._around_write
        self.states.sleep(SLOT_HOURS[0] * 3600)

    @property
    def today(self):
        return self.states.now.date()

    @property
    def days(self):
        """From the one before the history began."""
        first = START.date() - timedelta(days=1)
        return [first + timedelta(days) for days in range((self.today - first).days + 1)]

    @property
    def going(self):
        return [trace.run_id for trace in self.traces if trace.execution.status == "RUNNING"]

    @property
    def has_unannounced_stop(self):
        """Until the recruiter has heard of it, nothing more is known of that run's date than that it was stopped."""
        return any(execution.status == "ABORTED" for execution in self._unannounced)

    def set_schedule(self):
        schedule = {"expression": f"cron(0 {SLOT_HOURS[0]},{SLOT_HOURS[1]} * * ? *)", "time_zone": "UTC"}
        self.has_schedule, self.memory.parameters[f"{STANDING}/schedule"] = True, json.dumps(schedule)

    def set_schedule_input(self, given):
        self.schedule_input, self.memory.parameters[f"{STANDING}/input"] = given, json.dumps(given)

    def begin(self, given, name=None):
        name = name or f"run-{len(self.runs)}"
        self.states.sleep(1)
        self.tell(f"  {name} starts with {json.dumps(given)}")
        facts = self.today, self.schedule_input, self.has_schedule, self.teams.answers(), set(self.paused)
        self.runs[name] = Run(name, given, *facts)
        self.news.append(self.runs[name])
        answers = {name: team.answer() for name, team in self.teams.subscribed.items()}
        own = {key: value for key, value in given.items() if key != "recruit"}
        self.start(answers, given=own, run_id=name, **given.get("recruit", {}))

    def stop_now(self, name):
        self.tell(f"  {name} is stopped at once")
        self.states.stop_execution(self._trace(name).execution.arn)

    def go_on(self, seconds=None):
        """Until every run has ended, or for so long."""
        while self._errands or self.going:
            self.states.drive(until=lambda: self._errands or not self.going, seconds=seconds)
            while self._errands:
                self._errands.pop(0)()
            if seconds:
                return

    def published(self):
        """As a query finds them: the rows of each date and table."""
        found = {}
        for key, body in self.memory.objects.items():
            if key.startswith("published/"):
                _, table, partition, _ = key.split("/")
                tables = found.setdefault(date.fromisoformat(partition.removeprefix("run_date=")), {})
                tables.setdefault(table, []).extend(merging.rows_in(body))
        return found

    def named_by(self, pointer):
        """The rows of each table that `tables/latest.json`, or a date's like, names."""
        uri, store = f"tables/{pointer}.json", self.context.store
        tables = self.read(store.uri(uri))["tables"] if uri in self.memory.objects else {}
        files = {name: self.memory.objects[store.key(table["parquet_uris"][0])] for name, table in tables.items()}
        return {name: merging.rows_in(body) for name, body in files.items()}

    def _trace(self, name):
        return next(trace for trace in self.traces if trace.run_id == name)

    def _on_end(self, execution):
        if run := self.runs.get(execution.arn.rpartition(":")[2]):
            run.stopped = execution.status == "ABORTED"
            run.reported = f"runs/{run.name}/report.json" in self.memory.objects
            self.tell(f"  {run.name} ends: {execution.status} {_gist(execution.output)}")
            self._errands.append(lambda: self._after(run, execution))

    def _after(self, run, execution):
        self._unannounced.append(execution)
        while self._unannounced and not self.trouble.late_event:
            self._announce(self._unannounced.pop(0))
        while self.memory.invoked:
            self.merge(self, self.memory.invoked.pop(0))
        published, run.overwritten = self.published(), set(self._overwritten)
        run.published = {day: {name: set(rows) for name, rows in tables.items()} for day, tables in published.items()}
        self.news.append(run)

    def _announce(self, execution):
        self._may_crash, self.stepping = True, None
        try:
            self.announce(execution)
        except Crash:
            self._announce(execution)
        self._may_crash = False

    def _around_write(self, key):
        self.trouble.moments += self._may_crash
        if self._may_crash and self.trouble.moments in self.trouble.crashes:
            self.tell(f"  A step dies beside its write of {key}")
            if self.trouble.fatal and self.stepping:
                self.stop_now(self.stepping.run_id)
            raise Crash

    def _step(self, steps, event, execution, trace):
        self.trouble.steps += 1
        if errand := self.trouble.at_step.get(self.trouble.steps):
            self._errands.append(lambda: errand(trace.run_id))
        self._may_crash = True
        try:
            return (yield from super()._step(steps, event, execution, trace))
        finally:
            self._may_crash = False

    def _task(self, resource, parameters, execution):
        event = parameters.get("Payload", parameters)
        if "jobs_uri" in event:
            return {"Payload": self.merge(self, event)}
        return (yield from super()._task(resource, parameters, execution))

    def _work(self, job, execution, trace):
        """As a function with `recruit_job.py`, which stores its result before it returns."""
        dice, trouble = self.dice, self.trouble
        mishap = dice.choice(["throttled", "unheard", "killed"]) if dice.random() < trouble.mishaps else None
        if mishap == "throttled":
            raise Failed("Lambda.TooManyRequestsException")
        work = self._note(job, trace.run_id, succeeded=bool(mishap) or dice.random() >= trouble.failures)
        ending = f"gives row {work.number}" if work.succeeded else "fails"
        self.tell(f"    {work.team}/{work.key} generation {work.generation} {ending} {mishap or ''}")
        ends_at, _ = self.states.after(dice.choice([1, 1, 4]))
        self.spans[work.number] = self.states.now, ends_at
        result = {"work": work.number, "exports": [self._export(work, table) for table in work.tables]}
        if work.lists is not None:
            result["files"] = list(work.lists)
        if work.succeeded:
            self.memory.later[job.receipt_url] = ends_at, json.dumps({"version": 1, "result": result}).encode()
        trouble.calls += 1
        if errand := trouble.at_call.get(trouble.calls):
            self._errands.append(lambda: errand(trace.run_id))

        if mishap == "unheard":
            raise Failed("Lambda.ServiceException")
        if mishap == "killed":
            self.states.stop_execution(execution.arn)
        yield ends_at, None
        if not work.succeeded:
            raise Failed("Boom", json.dumps({"errorMessage": "it broke"}))
        return {"Payload": result, "SdkResponseMetadata": {"RequestId": f"request-{work.number}"}}

    def _note(self, job, run_id, succeeded):
        key = job.shard.key or str(job.shard.index)
        work = Work(
            number=len(self.log),
            team=job.subsystem,
            key=key,
            job_id=job.job_id,
            generation=job.generation,
            day=job.run_date,
            input=job.input,
            params=job.params,
            count=job.shard.count,
            previous=frozenset(each["work"] for results in (job.previous or {}).values() for each in results if each),
            succeeded=succeeded,
            tables=self.teams[job.subsystem].tables,
            lists=self.teams[job.subsystem].list_of(key),
        )
        self.log.append(work)
        self.runs[run_id].log.append(work)
        return work

    def _export(self, work, table):
        key = f"{work.team}/{work.key}/{table}.csv"
        if not (self._uses_fixed_keys and self.teams[work.team].fixed_key and self._is_at_rest(key)):
            key = f"{work.job_id}/{table}.csv"
        if key in self.exported:
            self._overwritten.add((self.exported[key][0], table))
        self.exported[key] = work.number, self.states.now
        return {"uri": f"s3://team/{key}", "table": table}

    def _is_at_rest(self, key):
        """Nobody could tell whose rows a file holds, if it was written over before its job had ended."""
        return key not in self.exported or self.spans[self.exported[key][0]][1] < self.states.after(-2)[0]


def _gist(output):
    output = output or {}
    return output.get("status") or f"{output.get('Error', '')} {output.get('Cause', '').partition('. Report: ')[0]}"
