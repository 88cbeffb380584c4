"""Planning a trial, for Next Round."""

from recruiter.planning import trial
from recruiter.planning.borrowing import borrow
from recruiter.steps import resume
from recruiter.steps.context import Context
from recruiter.store.ledger import Ledger
from recruiter.store.records import Plan, Roster, Run


def plan_trial(context: Context, ledger: Ledger, run: Run, roster: Roster) -> Plan:
    subsystem = trial.applicant(run, roster)
    if not trial.waits(subsystem):
        return ledger.record_plan(trial.make_plan(run, subsystem, None))
    if not run.options.from_run:
        raise trial.no_results(subsystem, "recruit.from_run names no run that has them")
    names, jobs = borrow(Ledger(context.store, run.options.from_run), subsystem)
    resume.check_results(context, jobs)
    plan = trial.make_plan(run, subsystem, names)
    ledger.record_previous(plan, 0, jobs)  # First, since a step that finds the plan takes this for done.
    return ledger.record_plan(plan)
