"""What the bucket says across runs: whose each slot is, who was subscribed, and each date's runs and official run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from recruiter.contract import Publication, Record
from recruiter.dates.nightly import Calendar, why_not_official
from recruiter.dates.published import Published
from recruiter.dates.slots import Due
from recruiter.store import keys
from recruiter.store.bucket import Store
from recruiter.store.records import Link, Run, Subscribed


@dataclass(frozen=True)
class Nights:
    store: Store
    """Not a cached one, since some of these change."""

    def claim_slot(self, slot: datetime, run_id: str) -> str:
        """Returns the run that has it."""
        return self.store.write_once(keys.slot(slot), Link(run_id=run_id)).run_id

    def slot(self, slot: datetime) -> str | None:
        link = self.store.find(keys.slot(slot), Link)
        return link.run_id if link else None

    def missed(self, due: Iterable[Due], calendar: Calendar) -> Iterator[datetime]:
        """Those that no run has taken, unless a standing run of their date has made up for them since."""
        for slot in due:
            taken = next(self.store.listing(keys.SLOTS, after=keys.slot(slot.start - timedelta(seconds=1))), None)
            if taken and taken.key <= keys.slot(slot.end - timedelta(seconds=1)):
                continue
            index = keys.date_index(calendar.run_date(slot.at))
            if not any(entry.key < keys.index_entry("", slot.at, index) for entry in self.store.listing(index)):
                yield slot.at

    def told_of(self, missed: datetime) -> bool:
        return self.store.peek(keys.slot(missed, keys.MISSED), Record) is not None

    def record_told_of(self, missed: datetime) -> None:
        self.store.write_once(keys.slot(missed, keys.MISSED), Record())

    def subscribed(self) -> list[str]:
        record = self.store.peek(keys.SUBSCRIBED, Subscribed)
        return record.names if record else []

    def record_subscribed(self, names: Iterable[str]) -> None:
        self.store.overwrite(keys.SUBSCRIBED, Subscribed(names=sorted(names)))

    def index(self, run: Run) -> None:
        key = keys.index_entry(run.run_id, run.started_at, keys.date_index(run.run_date))
        self.store.write_once(key, Link(run_id=run.run_id))

    def runs(self, day: date | None = None) -> dict[date, list[str]]:
        """Of one date or of all, those that were meant to publish, the newest first."""
        found = defaultdict(list)
        for entry in self.store.listing(keys.date_index(day) if day else keys.DATE_INDEX):
            found[date.fromisoformat(entry.key.removeprefix(keys.DATE_INDEX)[:10])].append(keys.indexed_run(entry.key))
        return dict(found)

    def published_dates(self) -> Iterator[date]:
        return (
            date.fromisoformat(entry.key.removeprefix(keys.PUBLICATIONS)[:10])
            for entry in self.store.listing(keys.PUBLICATIONS)
        )

    def official(self, day: date) -> Publication | None:
        return self.store.peek(keys.publication(day), Publication)

    def last_publication(self, table: str) -> Publication | None:
        """Of the greatest date that has the table."""
        dates = Published(self.store).dates(table)
        return self.official(max(dates)) if dates else None

    def publish(self, candidate: Publication, calendar: Calendar) -> None:
        """Doing it again changes nothing, and finishes whatever a crash left undone."""
        assert candidate.run_date
        day, key = candidate.run_date, keys.publication(candidate.run_date)
        self.store.revise(
            key, Publication, lambda official: None if why_not_official(candidate, official) else candidate
        )

        def follow(latest: Publication | None) -> Publication | None:
            """It reads the date's after `latest.json`, so that a run which has been replaced cannot come back."""
            if latest and (latest.run_date or calendar.run_date(latest.run_started_at)) > day:
                return None
            return self.store.read(key, Publication)

        self.store.revise(keys.LATEST, Publication, follow)
        mirrored = None
        while (official := self.store.read(key, Publication)) != mirrored:  # A rival may have won while we copied.
            Published(self.store).mirror(mirrored := official)
