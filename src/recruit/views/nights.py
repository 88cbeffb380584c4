"""`recruit runs --dates`: dates against subsystems, the gaps, and the commands that close them."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from recruit.operate.dates import Night
from recruit.views import digest
from recruit.views.advice import unpausing
from recruit.views.grid import show_legend, show_marks
from recruit.views.hints import Hint, Hints
from recruit.views.terminal import say, show_hints, text
from recruiter.contract.errors import some

WHOLE = "(the date)"  # No subsystem has such a name.
STRETCHES = 5  # for each of which a redo is offered


def show_nights(nights: Sequence[Night], hints: Sequence[Hint]) -> None:
    show_completeness(nights)
    for month, group in itertools.groupby(nights, key=lambda night: f"{night.run_date:%Y-%m}"):
        block = list(group)
        names = sorted({name for night in block for name in night.subsystems})
        rows = [(name, [night.subsystems.get(name) for night in block]) for name in names]
        whole = (WHOLE, [night.status for night in block])
        show_marks(month, [f"{night.run_date:%d}" for night in block], [whole, *rows])
    marks = (mark for night in nights for mark in (night.status, *night.subsystems.values()))
    show_legend(marks)
    if gaps(nights):
        say()
    show_gaps(nights)
    show_hints(hints)


def show_completeness(nights: Sequence[Night]) -> None:
    say(text(f"{sum(night.complete for night in nights):,} of {digest.count(len(nights), 'date')} complete", "bold"))


def show_gaps(nights: Sequence[Night]) -> None:
    for why, days in gaps(nights).items():
        say(text(f"{why}: ", "yellow"), days)


def gaps(nights: Sequence[Night]) -> dict[str, str]:
    """The dates that are not complete, by the reason. One may have several."""
    whys = {night.run_date: list(_whys(night)) for night in nights}
    reasons = dict.fromkeys(why for own in whys.values() for why in own)
    return {why: spans(nights, lambda night, why=why: why in whys[night.run_date]) for why in reasons}  # type: ignore[misc]


def _whys(night: Night) -> Iterator[str]:
    if not night.complete:
        yield night.status.capitalize()
    if night.held and night.state not in ("running", "expired"):
        yield f"Held back, {some(night.held, separator=', ')}"
    if night.input_changed:
        yield "Begun under another ScheduleInput"


def closing(nights: Sequence[Night], hints: Hints, paused: Collection[str], **options: Any) -> list[Hint]:
    """The commands that close their gaps. A redo covers only the dates that need one."""
    open_ones = [night for night in nights if not night.complete and night.state != "running"]
    found = unpausing(hints, paused) if open_ones else []
    for first, last in stretches(nights, lambda night: night.state == "expired")[-STRETCHES:]:
        found.append(("Redo what has expired", hints.backfill(first.run_date, last.run_date, redo=True)))
    for first, last in stretches(nights, lambda night: night.input_changed)[-STRETCHES:]:
        found.append(("Redo with the new ScheduleInput", hints.backfill(first.run_date, last.run_date, redo=True)))
    if changed := [night for night in nights if night.input_changed]:
        found.append(("Or see how to finish one with the old input", _status(hints, changed[0])))
    plain = [night for night in open_ones if night.state != "expired" and not night.input_changed]
    if failed := [night for night in plain if night.state == "failed"]:
        found.append((f"See why {failed[-1].run_date} failed", _status(hints, failed[-1])))
    if plain:
        stale = any(night.state == "stale" or "stale" in night.subsystems.values() for night in plain)
        command = hints.backfill(plain[0].run_date, plain[-1].run_date, stale=stale, **options)
        found.append(("Fill the gaps, and redo what is stale" if stale else "Fill the gaps", command))
    return found


def _status(hints: Hints, night: Night) -> str:
    return hints.command("status", "--date", str(night.run_date))


def stretches(nights: Sequence[Night], chosen: Callable[[Night], bool]) -> list[tuple[Night, Night]]:
    """The first and the last of each row of due dates that are all chosen."""
    places = (place for place, night in enumerate(nights) if chosen(night))
    return [(nights[first], nights[last]) for first, last in digest.stretches(places)]


def spans(nights: Sequence[Night], chosen: Callable[[Night], bool]) -> str:
    """Such as `2027-01-03 to 2027-01-05, 2027-01-09`."""
    ends = [(first.run_date, last.run_date) for first, last in stretches(nights, chosen)]
    return some([f"{first} to {last}" if last > first else str(first) for first, last in ends], 20, ", ")
