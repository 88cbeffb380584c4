"""Record Crash: say why a lane cannot go on. The run's function does it, since the lanes' own may be what is broken."""

from recruiter.contract import Model
from recruiter.scheduling.lanes import End, Lane
from recruiter.steps.context import Context
from recruiter.store.records import Crash
from recruiter.workers.task_errors import Caught


class Event(Model):
    lane: Lane
    caught: Caught

    @property
    def run_id(self) -> str:
        return self.lane.run_id


def record_crash(context: Context, event: Event) -> End:
    crash = Crash(cause=str(event.caught.as_failure()))
    context.ledger(event.run_id).record_crash(event.lane.round, crash)
    return End(why=crash.cause)
