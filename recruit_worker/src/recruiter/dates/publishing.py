"""Publishing a date's tables. The date's record names them first, so whoever comes after a crash can finish the job."""

from dataclasses import dataclass
from datetime import date

from recruiter.contract import Publication, Table
from recruiter.contract.report import ColumnChange
from recruiter.dates import tables
from recruiter.dates.calendar import Calendar
from recruiter.dates.dates import Dates
from recruiter.dates.published import Published
from recruiter.dates.record import DateRecord
from recruiter.store import keys
from recruiter.store.bucket import Store
from recruiter.store.records import Run

PUBLISHED_STATES = ("complete", "partial")
_SAME_WORK = {"status", "left_out", "subsystems", "tables"}


@dataclass(frozen=True)
class Publishing:
    store: Store
    calendar: Calendar

    def column_change(self, name: str, table: Table) -> ColumnChange | None:
        """Against the greatest date that has the table."""
        since = max(Published(self.store).dates(name), default=None) if tables.columns(table) else None
        last = Dates(self.store).glance(since) if since else None
        return tables.column_change(name, table, last.tables.get(name), last.run_date) if last else None

    def mirror(self, record: DateRecord) -> None:
        """Make `published/` match the record. A later run may publish while we copy, and then it has the last word."""
        names, mirrored = record.uncopied, None
        while names and (wanted := {name: record.tables.get(name) for name in names}) != mirrored:
            Published(self.store).mirror(record.run_date, mirrored := wanted)
            record = Dates(self.store).stored(record.run_date) or record

    def move_pointers(self, record: DateRecord, run: Run, *, did_work: bool) -> None:
        """Of a date that is complete or partial. Doing it again changes nothing."""
        day, key, candidate = record.run_date, keys.publication(record.run_date), _publication(record, run)

        def of_the_date(stored: Publication | None) -> Publication | None:
            same = stored and stored.model_dump(include=_SAME_WORK) == candidate.model_dump(include=_SAME_WORK)
            current = Dates(self.store).stored(day)  # After the pointer, so that a run which was overtaken gives way.
            return None if (same and not did_work) or (current and current.run_id != run.run_id) else candidate

        def of_the_latest(latest: Publication | None) -> Publication | None:
            """It reads the date's after `latest.json`, so that a run which has been replaced cannot come back."""
            return None if latest and self._date_of(latest) > day else self.store.find(key, Publication)

        self.store.revise(key, Publication, of_the_date)
        self.store.revise(keys.LATEST, Publication, of_the_latest)

    def _date_of(self, publication: Publication) -> date:
        return publication.run_date or self.calendar.run_date(publication.run_started_at)


def _publication(record: DateRecord, run: Run) -> Publication:
    return Publication(
        run_id=run.run_id,
        run_date=record.run_date,
        input=run.input if record.input is None else record.input,
        status="succeeded" if record.state == "complete" else "partial",
        left_out=record.left_out,
        forced=bool(run.options.publish),
        started_at=run.started_at,
        run_started_at=run.first_started_at,
        subsystems=record.subsystems,
        manifest_uri=record.manifest_uri,
        tables={name: table.public() for name, table in record.tables.items()},
    )
