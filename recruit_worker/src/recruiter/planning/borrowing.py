"""Reading the results that a trial borrows. It changes nothing in the run that has them."""

from recruiter.contract import JobReport
from recruiter.planning import trial
from recruiter.store.ledger import Ledger
from recruiter.store.records import PlannedSubsystem


def borrow(earlier: Ledger, subsystem: PlannedSubsystem) -> tuple[list[str], list[JobReport]]:
    """Whose results the subsystem is handed, and their jobs. Raises a refusal if they are not all there."""
    if not (plan := earlier.plan()):
        raise trial.no_results(subsystem, f"run {earlier.run_id} ran nothing, or is not there")
    if (run := earlier.run()) and run.options.invoke:
        raise trial.no_results(subsystem, f"run {earlier.run_id} was itself a trial of one job")
    names = trial.sources(subsystem, plan)
    wanted = set(names)
    jobs = earlier.jobs(plan, [each for each in plan.subsystems if each.name in wanted or each.name == subsystem.name])
    trial.check_results(subsystem, earlier.run_id, plan, jobs)
    return names, [job for job in jobs if job.subsystem in wanted]
