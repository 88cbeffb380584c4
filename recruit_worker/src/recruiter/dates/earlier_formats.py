"""A date of format 2 has no record. It takes over its official run, or else its newest, with that run's resumes."""

from collections.abc import Iterator, Sequence
from datetime import date

from recruiter.contract import DateState, Publication
from recruiter.dates import tables
from recruiter.dates.record import DateRecord, PublishedTable
from recruiter.planning.holdings import Holdings
from recruiter.reporting.snapshot import Snapshot
from recruiter.reporting.summary import marks
from recruiter.store import keys, results
from recruiter.store.bucket import Store
from recruiter.store.ledger import Ledger
from recruiter.store.records import Run


def record_of(store: Store, day: date, runs: Sequence[str]) -> DateRecord | None:
    """Enough to say how the date stands. `runs` are those in its index, the newest first."""
    official = store.peek(keys.publication(day), Publication) if runs else None
    if official and official.run_id == runs[0]:
        return _as_published(day, official)
    planned = (run.run_id for run in _runs(store, runs) if Ledger(store, run.run_id).plan())
    if not (first := official.run_id if official else next(planned, None)):
        return None
    last = next((each for each in reversed(Ledger(store, first).resumes()) if Ledger(store, each).plan()), first)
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
    return unfinished.changed(tables=_tables(official), manifest_uri=official.manifest_uri) if official else unfinished


def taken_over(store: Store, record: DateRecord, runs: Sequence[str]) -> DateRecord:
    """With what a run needs besides: the date's slot, and which jobs the published tables hold."""
    record = record.changed(slot=max(filter(None, (run.slot for run in _runs(store, runs))), default=None))
    if not (official := official_holdings(store, record.run_date)):
        return record
    published = {}
    for name, table in record.tables.items():
        jobs = [job for job in official.successes if name in (job.tables or ())]
        feeders = sorted({job.subsystem for job in jobs})
        published[name] = table.changed(fingerprint=tables.fingerprint(jobs), subsystems=feeders)
    return record.changed(tables=published, aggregated=tables.fingerprint(official.successes))


def official_holdings(store: Store, day: date) -> Holdings | None:
    official = store.peek(keys.publication(day), Publication)
    if not (official and (run := (ledger := Ledger(store, official.run_id)).run())):
        return None
    snapshot = Snapshot.take(ledger, run)
    return Holdings.after(run.run_id, snapshot.plan, run.options, results.with_tables(store, snapshot.jobs))


def restore_superseded(holdings: Holdings, official: Holdings) -> None:
    """Format 2 forgot a result as soon as its redo was planned, although its rows stayed published."""
    for name in holdings.subsystems.keys() & official.subsystems.keys():
        own, published = holdings.subsystems[name], official.subsystems[name]
        comparable = own.keyed or own.planned.settings.shards == published.planned.settings.shards
        successes = {job.key or job.index: job.success for job in published.jobs}
        for job in own.jobs:
            if not job.success and (success := successes.get(job.key or job.index)):
                job.generation = 2
                if comparable:
                    job.success = success
                else:
                    own.planned = own.planned.model_copy(update={"reshaped": True})


def _runs(store: Store, run_ids: Sequence[str]) -> Iterator[Run]:
    """Those of an earlier format."""
    return (run for run_id in run_ids if (run := Ledger(store, run_id).run()) and not run.kind)


def _as_published(day: date, official: Publication) -> DateRecord:
    return DateRecord(
        run_date=day,
        run_id=official.run_id,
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
