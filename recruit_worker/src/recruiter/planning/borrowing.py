"""Reading the results that a trial borrows. It changes nothing in the run that has them."""

from typing import NamedTuple

from recruiter.contract import JobReport
from recruiter.planning import lists, trial
from recruiter.store.bucket import Store
from recruiter.store.ledger import Ledger
from recruiter.store.records import Plan, PlannedSubsystem, Run


class Borrowed(NamedTuple):
    subsystem: PlannedSubsystem
    """With the keys that its `ForEach` gives."""
    sources: list[str]
    jobs: list[JobReport]


def borrow(store: Store, run_id: str, run: Run, subsystem: PlannedSubsystem) -> Borrowed:
    """What the trial's job is handed. Raises a refusal if the earlier run does not have it all."""
    earlier = Ledger(store, run_id)
    if not (plan := earlier.plan()):
        raise trial.no_results(subsystem, f"run {run_id} ran nothing, or is not there")
    if (lender := earlier.run()) and lender.options.invoke:
        raise trial.no_results(subsystem, f"run {run_id} was itself a trial of one job")
    names = trial.sources(subsystem, plan)
    jobs = earlier.jobs(plan, [each for each in plan.subsystems if each.name in {*names, subsystem.name}])
    trial.check_results(subsystem, run_id, plan, jobs)
    jobs = [job for job in jobs if job.subsystem in names]
    if subsystem.settings.for_each:
        subsystem = _with_keys(store, subsystem, plan, jobs)
        jobs = trial.for_key(run, subsystem, run_id, jobs)
    return Borrowed(subsystem, names, jobs)


def _with_keys(store: Store, subsystem: PlannedSubsystem, plan: Plan, jobs: list[JobReport]) -> PlannedSubsystem:
    settings = subsystem.settings
    shards = next(each for each in plan.subsystems if each.name == settings.source).settings.shards
    if settings.listed_in:
        try:
            shards = lists.shards_in(store, settings, [job for job in jobs if job.subsystem == settings.source])
        except lists.BadList as fault:
            raise trial.no_results(subsystem, f"its list cannot be used. {fault}") from fault
    return subsystem.changed(settings=settings.changed(shards=shards))
