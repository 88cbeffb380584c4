"""Which day a run is for, whether it is the standing job, and which run is a date's official one."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from recruiter.contract import Options, Publication, Report, Table
from recruiter.contract.options import Overlap
from recruiter.contract.report import ColumnChange
from recruiter.reporting.summary import marks, summarise
from recruiter.store.records import Run

_PUBLISHED = {"uri", "parquet_uris", "rows", "columns"}


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    offset_days: int = 0

    def today(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def tomorrow(self, moment: datetime) -> date:
        return self.today(moment) + timedelta(days=1)

    def run_date(self, moment: datetime) -> date:
        return self.today(moment) + timedelta(days=self.offset_days)


def overlap(options: Options, of_the_schedule: Overlap) -> Overlap:
    if options.dry_run:
        return "allow"
    return options.overlap or (of_the_schedule if options.scheduled_at else "wait" if options.backfill else "allow")


def why_not_standing(run: Run, calendar: Calendar) -> str | None:
    if run.options.dry_run:
        return "It is a dry run"
    if run.options.invoke:
        return "It is a trial of one job"
    if not run.standing_input:
        return "Its input is not ScheduleInput"
    if run.options.only:
        return "It has `only`"
    if run.run_date > calendar.tomorrow(run.started_at):
        return f"Its date, {run.run_date}, is later than tomorrow"
    return None


def why_not_meant_to_publish(run: Run, calendar: Calendar) -> str | None:
    if run.options.publish is None or run.options.dry_run:
        return why_not_standing(run, calendar)
    return None if run.options.publish else "It has `publish: false`"


def why_not_official(candidate: Publication, official: Publication | None) -> str | None:
    """A partial run gives way to one that succeeded whichever ends first, unless it was told to publish."""
    if official is None or official.run_id == candidate.run_id:
        return None
    which = f"{official.run_id}, the official run of {official.run_date}"
    if candidate.status != official.status:
        if candidate.status == "partial" and not candidate.forced:
            return f"It is partial, and {which}, succeeded"
        if official.status == "partial" and not official.forced:
            return None
    later = (official.started_at, official.run_id) > (candidate.started_at, candidate.run_id)
    return f"{which}, started later" if later else None


def publication(run: Run, report: Report) -> Publication:
    aggregate = report.aggregate
    return Publication(
        run_id=run.run_id,
        run_date=run.run_date,
        input=run.input,
        status=report.status,
        left_out=report.left_out,
        forced=bool(run.options.publish),
        started_at=run.started_at,
        run_started_at=run.first_started_at,
        subsystems=marks(summarise(report, "", None), report.subsystems),
        manifest_uri=aggregate.manifest_uri if aggregate else None,
        tables={name: Table(**table.model_dump(include=_PUBLISHED)) for name, table in aggregate.tables.items()}
        if aggregate
        else {},
    )


def columns(table: Table | None) -> list[str]:
    """Integration's aggregator names them. Another need not, or may mean something else by the word."""
    found = getattr(table, "columns", None)
    return found if isinstance(found, list) and all(isinstance(name, str) for name in found) else []


def column_change(name: str, table: Table, last: Publication) -> ColumnChange | None:
    now, before = columns(table), columns(last.tables.get(name))
    if not (now and before and last.run_date) or now == before:
        return None
    added, removed = (
        [column for column in one if column not in other] for one, other in ((now, {*before}), (before, {*now}))
    )
    return ColumnChange(table=name, since=last.run_date, added=added, removed=removed)
