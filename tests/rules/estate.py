"""A recruiter in memory whose teams export rows, for the tests of what a date holds."""

import json
from datetime import date

from recruiter.dates.due import DueDates
from recruiter.dates.overview import Overview
from recruiter.dates.standing import Pause
from recruiter.reporting.executions import Execution
from tests.rules.build import START, execution_arn
from tests.rules.world import World

DAY = "2026-03-30"


class Estate(World):
    def __init__(self, tables=None, **others):
        """`tables` has those that each subsystem exports. Otherwise each has one of its own name."""
        super().__init__(**{"merges_exports": True} | others)
        self.exports = lambda job: (tables or {}).get(job.subsystem, [job.subsystem])

    def night(self, answers, fates=(), day=DAY, **options):
        trace = self.run(answers, fates, standing=True, date=day, **options)
        trace.event = self.announce(trace.execution)
        return trace

    def rows(self, table, day=DAY):
        """The run that made each published row."""
        body = self.memory.objects.get(f"published/{table}/run_date={day}/part-00000.parquet")
        return body and [row.split()[0] for row in json.loads(body)]

    def overview(self):
        now = self.states.now
        schedules = self.context.nights.schedules(self.context.standing_orders.schedule(), now)

        def execution(run_id):
            described = self.context.describe(execution_arn(run_id))
            return described and Execution.model_validate(described)

        return Overview(self.context.store, DueDates(self.context.calendar, schedules, now), execution)

    def state(self, day=DAY):
        return self.overview().of(date.fromisoformat(day)).state

    def pause(self, name):
        self.context.standing_orders.pause(name, Pause(reason="Moving", paused_at=START))

    def unpause(self, name):
        self.context.standing_orders.unpause(name)

    def set_input(self, **given):
        self.memory.parameters["/recruit/demo/standing/input"] = json.dumps(given)

    def set_schedule(self, expression, zone="UTC"):
        name = "/recruit/demo/standing/schedule"
        self.memory.parameters[name] = json.dumps({"expression": expression, "time_zone": zone})
        self.memory.modified[name] = self.states.now


def called(trace):
    """The jobs that the workers were given."""
    return sorted(f"{c.job.subsystem}/{c.job.shard.key or c.job.shard.index}" for c in trace.calls)


def identities(trace):
    return {job.name: (job.job_id, job.generation) for job in trace.report.jobs}
