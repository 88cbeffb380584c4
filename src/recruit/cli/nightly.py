"""The commands that look after the standing job."""

import json
from collections import Counter
from datetime import date
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from recruit.cli import completion
from recruit.cli.arguments import INTERRUPTED, check_range, date_option
from recruit.cli.target import Target
from recruit.errors import Problem, Usage

if TYPE_CHECKING:
    from recruit.operate.backfill import Backfill, Step

Subsystem = Annotated[str, Argument(metavar="NAME", help="The subsystem.", autocompletion=completion.subsystems)]
REASON_CHARS = 300  # Parameter Store holds 4 KB.


def backfill(
    target: Target,
    first: Annotated[date, date_option("--from", "The first date.")],
    last: Annotated[date, date_option("--to", "The last date.")],
    parallel: Annotated[int, Option(min=1, max=100, metavar="N", help="How many dates at once.")] = 1,
    redo: Annotated[bool, Option("--redo", help="Run every date anew, even one that is complete.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what each date needs; run nothing.")] = False,
) -> None:
    """Run the standing job for each date that is not complete. Interrupt it and give it again at any time."""
    from recruit.operate import dates
    from recruit.operate.backfill import Backfill
    from recruit.views import nights

    check_range(first, last, dates.MOST)
    deployment = target.deployment()
    work = Backfill.open(deployment, first, last, redo=redo)
    steps = work.steps()
    if dry_run:
        if target.json:
            print(json.dumps({"dates": [step.model_dump(mode="json") for step in steps]}, indent=2))
        else:
            nights.show_steps(steps)
        return
    tried = _carry_out(work, steps, parallel)
    found = dates.nights(deployment, first, last, dates.MOST)
    unfinished = {step.run_date for step in work.steps() if step.action != "nothing"}
    if target.json:
        print(json.dumps({"dates": [night.model_dump(mode="json") for night in found]}, indent=2))
    else:
        nights.show_ending(len(found), {day: tried.get(day) for day in sorted(unfinished)}, target.hints)
    kinds = Counter(night.published and night.status for night in found if night.run_date in unfinished)
    raise Exit(0 if not kinds else 3 if kinds.keys() == {"partial"} else 1)


def _carry_out(work: "Backfill", steps: list["Step"], parallel: int) -> dict[date, str | None]:
    from recruit.views import nights
    from recruit.views.terminal import progress, say

    days = [step.run_date for step in steps if step.action != "nothing"]
    say(f"{len(steps) - len(days):,} of {len(steps):,} dates are complete already.", console=progress)
    try:
        return {step.run_date: step.run_id for step in nights.show_progress(work.carry_out(days, parallel), len(days))}
    except KeyboardInterrupt:
        say("Detached. The runs that have begun go on. For the rest, give the same command again.", console=progress)
        raise Exit(INTERRUPTED) from None


def pause(
    target: Target,
    name: Subsystem,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever reads a run's report.")],
) -> None:
    """Skip a subsystem, and those that need it, in every run from now on."""
    from recruiter.api import Pause, roll_call
    from recruiter.contract.errors import some

    if len(reason) > REASON_CHARS:
        raise Usage(f"--reason must be at most {REASON_CHARS} characters (got {len(reason):,})")
    deployment = target.deployment()
    deployment.calendar()  # An older recruiter would pass over the pause.
    functions = roll_call.subscribed_functions(deployment.subscriptions(deployment.topic_arn))
    claimed = roll_call.subsystem_names(functions, deployment.name, deployment.trust).values()
    names = sorted(each for each in claimed if "@" not in each)  # No parameter can have such a name.
    if name not in names:
        raise Problem(f"No subsystem {name} is subscribed. There are: {some(names, separator=', ') or 'none'}")
    deployment.standing_orders.pause(name, Pause(reason=reason, paused_at=deployment.clock.now()))
    undo = target.hints.on(name, "unpause")
    _confirm(target, name, f"Paused {name}. Runs skip it and end partial, until: {undo}", paused=True)


def unpause(target: Target, name: Subsystem) -> None:
    """Let a paused subsystem run again."""
    from recruiter.contract.errors import some

    orders = target.deployment().standing_orders
    if name not in (paused := orders.read().paused):
        raise Problem(f"{name} is not paused. These are: {some(sorted(paused), separator=', ') or 'none'}")
    orders.unpause(name)
    missed = target.hints.command("runs", "--dates")
    _confirm(target, name, f"Unpaused {name}. See which dates it has missed: {missed}", paused=False)


def _confirm(target: Target, name: str, words: str, *, paused: bool) -> None:
    from recruit.views.terminal import say

    if target.json:
        print(json.dumps({"subsystem": name, "paused": paused}))
    else:
        say(words)
