"""Wait For Turn: a run waits on a task token, which costs nothing until a run ahead of it ends."""

from recruiter.contract import Model
from recruiter.dates.queue import QueuedRun, in_the_way
from recruiter.steps.context import Context, RunEvent


class Event(RunEvent):
    token: str


class Waiting(Model):
    """The definition reads no reply."""


def wait_for_turn(context: Context, event: Event) -> Waiting:
    own, table = QueuedRun.of(event.load(context)[1]), context.queue_table()
    sleeper = table.add_sleeper(f"{own.rank} {context.clock.now().timestamp()}", event.token)
    runs = table.read()[0]  # The last may have looked for tokens before ours was there.
    if own.changed(outwaits=True) not in runs and not any(in_the_way(own, runs)):
        context.rouse(table, sleeper)
    return Waiting()
