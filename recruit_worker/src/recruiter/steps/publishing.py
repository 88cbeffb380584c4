"""Making a run the official one of its date. The report says that it is, and only then do the pointers move.

So a run that is stopped before its report publishes nothing, and one that is stopped after it is published by Announce.
"""

from recruiter.contract import Report
from recruiter.dates import nightly
from recruiter.parallel import in_parallel
from recruiter.steps.context import Context
from recruiter.store.records import Run

_UNFINISHED = {"failed": "It failed", "skipped": "It was skipped"}


def decide(context: Context, run: Run, report: Report) -> Report:
    why_not = (
        _UNFINISHED.get(report.status)
        or nightly.why_not_meant_to_publish(run, context.calendar)
        or nightly.why_not_official(nightly.publication(run, report), context.nights.official(run.run_date))
    )
    return report.changed(published=why_not is None, not_published=why_not)


def compare_columns(context: Context, report: Report) -> Report:
    if not (aggregate := report.aggregate):
        return report
    tables = {name: table for name, table in aggregate.tables.items() if nightly.columns(table)}
    lasts = zip(tables, in_parallel(context.nights.last_publication, tables), strict=True)
    changes = (nightly.column_change(name, tables[name], last) for name, last in lasts if last)
    return report.changed(aggregate=aggregate.changed(column_changes=list(filter(None, changes))))


def carry_out(context: Context, run: Run, report: Report) -> None:
    if report.published:
        context.nights.publish(nightly.publication(run, report), context.calendar)
