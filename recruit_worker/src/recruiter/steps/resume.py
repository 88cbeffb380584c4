"""A resume's dealings with the run before it, for Open Run and Next Round."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from recruiter.aws import LAG
from recruiter.contract import JobReport, limits
from recruiter.contract.errors import Reason, Refusal, RunError, some
from recruiter.dates import request
from recruiter.planning.plan import Past
from recruiter.reporting.snapshot import Snapshot
from recruiter.scheduling.follow_up import Finding, follow_up
from recruiter.steps.context import Context
from recruiter.store import attempts, keys
from recruiter.store.ledger import Ledger
from recruiter.store.records import Outcome, Run, UnknownOutcome
from recruiter.workers.base import Busy, Ending

Chain = list[tuple[Ledger, Run]]


def lineage(context: Context, run_id: str) -> Chain:
    """The run, oldest first behind any runs that it set out to resume without getting as far as a plan."""
    ledger = Ledger(context.store, run_id)
    run = ledger.run()
    if run is None:
        raise _refused(Reason.NO_SUCH_RUN, f"There is no run {run_id} in {context.store.uri('')}")
    if run.refusal or run.options.dry_run or run.options.invoke:
        kind = "a trial of one job" if run.options.invoke else "a dry run"
        why = f"never began ({run.refusal.type})" if run.refusal else f"was {kind}"
        instead = f". It was meant to resume {run.options.resume}" if run.options.resume else ""
        raise _refused(Reason.NOTHING_TO_FINISH, f"Run {run_id} {why}, so there is nothing to finish{instead}")
    days = context.settings.expire_after_days
    if days and context.clock.now() >= run.first_started_at + timedelta(days=days):
        raise _expired(f"The work of {run_id} began more than ExpireAfterDays ({days}) ago")
    if ledger.plan():
        return [(ledger, run)]
    report, summary = ledger.report(), ledger.summary()
    if report and report.skipped and report.skipped.code == "SlotTaken":
        raise _refused(Reason.NOTHING_TO_FINISH, f"Run {run_id} left its slot to {report.skipped.run_id}. Resume that")
    if (report and report.jobs) or (summary and (summary.succeeded or summary.failed)) or ledger.has_work():
        raise _expired(f"The plan of {run_id} is gone")
    return [*(lineage(context, run.options.resume) if run.options.resume else []), (ledger, run)]


def admit(context: Context, run: Run, earlier_id: str) -> Run:
    """Refuse what can be refused before recruiting, and give the run the earlier one's input and options."""
    chain = lineage(context, earlier_id)
    ledger, earlier = chain[-1]
    payload, options = request.inherit(run.input, run.options, earlier, planned=ledger.plan() is not None)
    run = run.changed(
        input=payload,
        options=options,
        first_started_at=earlier.first_started_at,
        day=earlier.run_date,
        standing_input=earlier.standing_input,
    )
    for before, successor in _successions(run, chain):
        _check_successor(before, before.successor() or successor, successor)

    if not (ledger.summary() or ledger.report()):
        now, execution = context.clock.now(), context.describe(earlier.execution_arn)
        if execution["status"] == "RUNNING" if execution else now < earlier.started_at + LAG:
            raise _refused(Reason.STILL_GOING, f"Run {earlier_id} is still going. Wait for it, or stop it first")
    if not options.dry_run:
        # A claim writes its start and then looks for this; we write this and then look for starts.
        # So either the attempt gives way, or we see it.
        ledger.end(context.clock.now())
    past = look_back(context, run, chain)
    if not options.rerun:  # Otherwise only the plan tells which results are kept.
        check_results(context, past.jobs)
    return run


def look_back(context: Context, run: Run, chain: Chain) -> Past:
    ledger, earlier = chain[0]
    snapshot = Snapshot.take(ledger, earlier)
    plan, jobs = snapshot.plan, {(job.subsystem, job.shard): job for job in snapshot.jobs}
    if (report := ledger.report()) and any(
        job.status == "succeeded" and jobs[job.subsystem, job.shard].status != "succeeded" for job in report.jobs
    ):
        raise _expired(f"Some attempts of {earlier.run_id} are gone")

    doubts = {doubt.job_id: doubt for doubt in plan.doubts}
    unfinished = {
        place for place, job in jobs.items() if job.status != "succeeded" and (job.history or job.job_id in doubts)
    }
    names = {name for name, _ in unfinished}
    listed = ledger.list_claims([s for s in plan.subsystems if s.name in names])
    claims = ledger.read_claims({claim: listed[claim] for claim in listed if claim[:2] in unfinished})
    claims = {place: claims.get(place, {}) for place in sorted(unfinished)}
    summary, ended = ledger.summary(), ledger.ended()
    over_by = (summary and summary.ended_at) or (ended.ended_at if ended else context.clock.now())
    running = {}
    for finding in follow_up(context, earlier, plan, claims, over_by):
        place, news = (finding.work.subsystem.name, finding.work.ticket.shard), finding.news
        job = jobs[place]
        if isinstance(news, Ending) and not news.error and len(news.result) <= limits.RESULT_BYTES:
            jobs[place] = attempts.succeed(job, ledger.keep_result(*place, news.result), news.ended_at)
        elif _in_doubt(finding, claims[place].values()):
            since = doubts[job.job_id].run_id if not job.history else earlier.run_id
            doubts[job.job_id] = UnknownOutcome(job_id=job.job_id, run_id=since, receipt_keys=finding.awaited_keys)
        if isinstance(news, Busy):
            until = f", until {news.until:%H:%M:%S} UTC at most" if news.until else ""
            running[f"{job.name} ({news.why}{until})"] = job.subsystem
    if running and not run.options.force:
        message = f"Attempts of {earlier.run_id} may still be running: {some(list(running))}. Wait, or add force"
        raise _refused(Reason.MAY_BE_RUNNING, message, running.values())

    options = earlier.options
    named = [*options.only, *options.skip, *(options.tolerate if isinstance(options.tolerate, list) else ())]
    names = {*(line.name for line in snapshot.roster.subsystems if line.status != "missing"), *named}
    return Past(plan, list(jobs.values()), list(doubts.values()), names)


def _in_doubt(finding: Finding, records: Iterable[object]) -> bool:
    unheard = any(isinstance(record, Outcome) and record.unheard for record in records)
    news = finding.news
    return (
        unheard or bool(finding.awaited_keys) or isinstance(news, Busy) or (isinstance(news, Ending) and news.unheard)
    )


def check_results(context: Context, jobs: Iterable[JobReport]) -> None:
    """A result that is to be reused must still be there."""
    by_run = defaultdict(set)
    for uri in (job.result_uri for job in jobs if job.result_uri):
        by_run[keys.run_of_result(context.store.key(uri))].add(uri)
    for run_id, uris in by_run.items():
        if uris - Ledger(context.store, run_id).results().keys():
            raise _expired(f"Results of {run_id} are gone")


def claim(run: Run, chain: Chain) -> None:
    """Become the one successor. Of two resumes at once, the second is refused here."""
    for before, successor in _successions(run, chain):
        _check_successor(before, before.name_successor(successor), successor)


def _successions(run: Run, chain: Chain) -> list[tuple[Ledger, str]]:
    successors = [earlier.run_id for _, earlier in chain[1:]] + [run.run_id]
    return [(ledger, successor) for (ledger, _), successor in zip(chain, successors, strict=False)]


def _check_successor(ledger: Ledger, standing: str, wanted: str) -> None:
    if standing != wanted:
        message = f"Run {ledger.run_id} was already resumed by {standing}. If that is unfinished, resume it instead"
        raise _refused(Reason.ALREADY_RESUMED, message)


def _expired(what: str) -> Refusal:
    return _refused(Reason.EXPIRED, f"{what}, so its records have expired and cannot tell what is finished")


def _refused(reason: Reason, message: str, subsystems: Iterable[str] = ()) -> Refusal:
    return Refusal(RunError.RESUME_REFUSED, message, reason=reason, subsystems=subsystems)
