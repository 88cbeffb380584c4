"""A date of format 2 has no record. It takes over its official run, or else its newest, with that run's resumes."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from recruiter.contract import DateState, Publication
from recruiter.dates import tables
from recruiter.dates.record import DateRecord, PublishedTable
from recruiter.planning.holdings import DateJob, DateSubsystem, Holdings
from recruiter.reporting.snapshot import Snapshot
from recruiter.reporting.summary import marks
from recruiter.store import keys, results
from recruiter.store.bucket import Store
from recruiter.store.ledger import Ledger
from recruiter.store.records import Progress, Run


def record_of(store: Store, day: date, runs: Sequence[str]) -> DateRecord | None:
    """Enough to say how the date stands. `runs` are those in its index, the newest first."""
    official = store.peek(keys.publication(day), Publication) if runs else None
    if not (first := _taken_over_run(store, official, runs)):
        return None
    resumes = _planned(store, reversed(Ledger(store, first).resumes()[1:]))
    last = next((run.run_id for run in resumes), first)
    if official and official.run_id == last:
        return _as_published(day, official)
    ledger = Ledger(store, last)
    if not (run := ledger.run()):
        return None
    summary, roster = ledger.summary(), ledger.roster()
    state: DateState = "running" if not summary else "stopped" if summary.status == "stopped" else "failed"
    unfinished = DateRecord(
        run_date=day,
        run_id=last,
        state=state,
        subsystems=marks(summary, roster.subsystems) if summary and roster else {},
        input=run.input,
        first_started_at=run.first_started_at,
        oldest_at=run.first_started_at,
    )
    if not official:
        return unfinished
    return unfinished.changed(tables=_tables(official), manifest_uri=official.manifest_uri, official=official.run_id)


def _taken_over_run(store: Store, official: Publication | None, runs: Sequence[str]) -> str | None:
    """A later run that has not ended has not lost to the official one."""
    if official:
        later = itertools.takewhile(lambda run_id: run_id != official.run_id, runs)
        runs = [run_id for run_id in later if not Ledger(store, run_id).has_ended()]
    standing = (run.run_id for run in _planned(store, runs) if run.works_on_date)
    return next(standing, official.run_id if official else None)


def taken_over(store: Store, record: DateRecord, runs: Sequence[str]) -> DateRecord:
    """With what a run needs besides: the date's slot, and which jobs the published tables hold."""
    record = record.changed(slot=max(filter(None, (run.slot for run in _planned(store, runs))), default=None))
    if (last := Ledger(store, record.run_id).run()) and not last.standing_input:
        record = record.changed(input=None)
    if not record.official:
        return record
    successes, published = _holdings(store, record.official).successes, {}
    for name, table in record.tables.items():
        jobs = [job for job in successes if name in (job.tables or ())]
        feeders = sorted({job.subsystem for job in jobs})
        published[name] = table.changed(fingerprint=tables.fingerprint(jobs), subsystems=feeders)
    return record.changed(tables=published, aggregated=tables.fingerprint(successes))


def restore_superseded(store: Store, holdings: Holdings, record: DateRecord | None) -> None:
    """Format 2 forgot a result as soon as its redo was planned, although its rows stayed published."""
    if not (record and record.official and record.official != record.run_id):
        return
    for name, published in _holdings(store, record.official).subsystems.items():
        if name in holdings.subsystems and holdings.subsystems[name].jobs:
            _restore_jobs(holdings.subsystems[name], published)
        elif published.successes:  # It had declined or left, or had no shards.
            holdings.subsystems[name] = DateSubsystem(
                published.planned, [_kept(job) for job in published.jobs if job.success]
            )
            holdings.progress[name] = Progress(state="finished", word="succeeded")
    holdings.subsystems = dict(sorted(holdings.subsystems.items(), key=lambda each: each[1].planned.stage))


def _restore_jobs(own: DateSubsystem, published: DateSubsystem) -> None:
    if not (own.keyed and published.keyed) and _division(own) != _division(published):
        if published.successes and not own.finished:
            own.planned = own.planned.changed(reshaped=True)
        return
    jobs = {job.job_key: job for job in own.jobs}
    for old in published.jobs:
        if not old.success:
            continue
        if not (job := jobs.get(old.job_key)):
            own.jobs.append(replace(_kept(old), index=len(own.jobs)))
        elif not job.success:
            job.success, job.generation = old.success, 2


def _kept(job: DateJob) -> DateJob:
    return replace(job, kept=True, stale=False)


def _division(own: DateSubsystem) -> tuple[object, object]:
    """Of its work into shards."""
    return own.planned.settings.shards, own.planned.settings.params


def _holdings(store: Store, run_id: str) -> Holdings:
    ledger = Ledger(store, run_id)
    if not (run := ledger.run()):
        return Holdings()
    snapshot = Snapshot.take(ledger, run)
    return Holdings.after(run_id, snapshot.plan, run.options, results.with_tables(store, snapshot.jobs))


def _planned(store: Store, run_ids: Iterable[str]) -> Iterator[Run]:
    """Those of an earlier format that got as far as a plan."""
    for run_id in run_ids:
        ledger = Ledger(store, run_id)
        if (run := ledger.run()) and not run.kind and ledger.plan():
            yield run


def _as_published(day: date, official: Publication) -> DateRecord:
    return DateRecord(
        run_date=day,
        run_id=official.run_id,
        official=official.run_id,
        state="complete" if official.status == "succeeded" else "partial",
        subsystems=official.subsystems,
        left_out=official.left_out,
        input=official.input,
        first_started_at=official.run_started_at,
        oldest_at=official.run_started_at,
        ended_at=official.started_at,
        tables=_tables(official),
        manifest_uri=official.manifest_uri,
    )


def _tables(official: Publication) -> dict[str, PublishedTable]:
    origin = {"run_id": official.run_id, "manifest_uri": official.manifest_uri}
    return {name: PublishedTable(**table.model_dump() | origin) for name, table in official.tables.items()}
