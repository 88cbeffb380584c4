"""A recruiter in memory that has an earlier release's functions until it is upgraded. Its executions go on."""

import contextlib
import json
from collections import defaultdict

from recruiter import handlers
from recruiter.contract.exports import tables_of
from recruiter.dates.queue import QueuedRun
from tests.formats.earlier_board import EarlierBoard
from tests.rules.estate import Estate


class Upgrading(Estate):
    def __init__(self, release, tables=None, **others):
        super().__init__(tables, **others)
        today, module, boards = self.context, release["recruiter.steps.context"], defaultdict(EarlierBoard)

        class Earlier(module.Context):
            def board_table(_, run, round_number):
                return boards[run.run_id, round_number]

            def queue_table(_):
                return self.queue

        settings = module.Settings.model_validate(today.settings.model_dump(by_alias=True))
        self._earlier = Earlier(self.memory, today.bucket, settings, today.function_arn, clock=self.clock)
        self._handlers = release["recruiter.handlers"]
        self.upgraded = False

    def upgrade(self):
        """What DynamoDB holds is read again, as today's types."""
        if not self.upgraded:
            self.upgraded = True
            self.queue.runs = [QueuedRun.model_validate_json(run.model_dump_json()) for run in self.queue.runs]

    def announce(self, execution):
        if self.upgraded:
            return super().announce(execution)
        with contextlib.redirect_stdout(None):
            self._handlers.call(self._handlers.announce, self._earlier, self.states.describe_execution(execution.arn))
        return self.memory.sent[-1]

    def again(self, earlier, answers, fates=(), **options):
        trace = self.run(answers, fates, resume=earlier.run_id, **options)
        self.announce(trace.execution)
        return trace

    def published(self):
        return {key: body for key, body in self.memory.objects.items() if key.startswith("published/")}

    def _serve(self, steps, event):
        if self.upgraded:
            return super()._serve(steps, event)
        theirs = self._handlers.RUN_STEPS if steps is handlers.RUN_STEPS else self._handlers.JOB_STEPS
        return self._handlers.serve(theirs, self._earlier, event)

    def _merge(self, event):
        """An earlier release's order names no tables, so all are merged."""
        if "merge" in (order := self.read(event["jobs_uri"])):
            return super()._merge(event)
        store = self.context.store
        jobs = [job | {"tables": tables_of(store.get(store.key(job["result_uri"])))} for job in order["jobs"]]
        names = sorted({name for job in jobs for name in job["tables"]})
        self.memory.objects["order.json"] = json.dumps({"jobs": jobs, "merge": names, "unchanged": {}}).encode()
        return super()._merge(event | {"jobs_uri": "order.json"})
