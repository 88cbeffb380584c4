"""What a run changes on its date before its first job: what is to be redone, added, kept and removed."""

from tests.histories.model.date import Job, Part, downstream, in_order
from tests.histories.model.facts import APPLIES, DECLINES, SILENT
from tests.histories.model.request import Refused
from tests.histories.model.tables import may_replace


def take_in_newcomers(found, request, roll):
    """One who had no shards is asked again like any newcomer."""
    for name in [name for name, part in found.parts.items() if not part.jobs]:
        if roll.offer(name) or _redoes_all_of(name, request):
            del found.parts[name]
    newcomers = {name: offer for name in sorted(roll.chosen - found.parts.keys()) if (offer := roll.offer(name))}
    found.parts |= {name: Part(offer, {key: Job() for key in offer.keys}) for name, offer in newcomers.items()}
    return set(newcomers)


def forget_those_that_never_apply(found, roll, doubt):
    """One who has not begun, and needs one who declines, has no jobs on the date."""
    for name in in_order(found.offers()):
        begun = found.parts[name].begun
        if _declines_by_needs(name, found, roll) and not (doubt.either() if begun is None else begun):
            roll.says[name] = DECLINES
            del found.parts[name]


def _redoes_all_of(name, request):
    return name in request.rerun or (request.redo and (name in request.only or not request.only))


def mark(found, request, roll, doubt):
    for part in found.parts.values():
        part.open = bool(part.due) and (part.open or len(part.successes) < len(part.jobs))
    named = {target.partition("/")[0] for target in request.rerun}
    if named - roll.says.keys():
        raise Refused
    for name, key in (target.split("/") for target in request.rerun if "/" in target):
        _mark_one(found.parts.get(name), key, roll.offer(name), doubt)

    waiting = downstream(named & found.parts.keys(), found.offers())
    for name, part in found.parts.items():
        part.anew |= _redoes_all_of(name, request)
        spared = part.offer.run_once and name not in request.rerun
        all_of_it = not spared and (name in waiting or _redoes_all_of(name, request))
        for job in part.jobs.values():
            if all_of_it or (request.stale and job.stale):
                job.ask_again()


def _mark_one(part, key, offer, doubt):
    if not part:  # Its keys may not be known.
        if doubt.either():
            raise Refused
    elif key in part.jobs:
        part.jobs[key].ask_again()
    elif key.isdigit() and int(key) < len(part.jobs):  # It has keys, in an order that the model does not keep.
        doubt.any_of(list(part.jobs.values())).ask_again()
    elif offer and offer.keyed and part.offer.keyed and key in offer.keys:
        part.jobs[key] = Job()
    else:
        raise Refused


def settle_departures(found, request, roll, run):
    found.gone = found.parts.keys() - run.answers.keys()
    if request.unlisted == "keep":
        for part in found.parts.values():
            part.known |= found.gone
    if request.unlisted == "drop":
        for old in {old for old, _ in may_replace(found)} & roll.chosen:
            for job in found.parts[old].jobs.values():
                job.ask_again()


def reshape(found, request, roll, doubt):
    """Returns the teams whose jobs cannot run until somebody says what becomes of those that are no longer offered."""
    choice = request.unlisted or ("keep" if request.keeps else None)
    stuck, shrunk = set(), {}
    for name in in_order(found.offers()):
        part = found.parts[name]
        if _declines_by_needs(name, found, roll):
            roll.says[name] = DECLINES
        if name in roll.left_out or name not in roll.chosen or roll.says[name] == SILENT:
            continue
        offer, jobs, results = roll.offer(name), len(part.jobs), len(part.successes)
        if offer and (offer.keys or not results):
            settled = _take_shards(part, offer, choice)
            part.replacing &= choice != "drop"
        else:
            settled = _withdraw(part, choice, doubt) or offer
        if not settled:
            stuck.add(name)
        if len(part.successes) < results:
            shrunk[name] = part.offer
        if jobs and not (part.jobs or offer):
            del found.parts[name]
    found.outdate_users_of(shrunk)
    return stuck


def _declines_by_needs(name, found, roll):
    needs = found.parts[name].offer.needs
    return roll.says[name] == APPLIES and any(_is_declined(need, found, roll) for need in needs)


def _is_declined(need, found, roll):
    return roll.says.get(need) == DECLINES and need not in found.parts and need not in roll.left_out


def _withdraw(part, choice, doubt):
    for key in part.due:
        job = part.jobs[key]
        if choice == "drop":
            del part.jobs[key]
        elif job.success and (choice == "keep" or not (doubt.either() if job.tried is None else job.tried)):
            job.keep()
    part.anew = False
    return not part.due


def _take_shards(part, offer, choice):
    """False if the redo must wait for a choice."""
    for key, job in part.jobs.items():
        if offer.keyed == part.offer.keyed and (key in offer.keys or not offer.keyed):
            job.kept = False  # It is offered again.
    unlisted = [key for key in part.due if key not in offer.keys or not offer.keyed]
    if not part.anew:
        if part.offer.keyed and choice == "drop":
            part.jobs = {key: job for key, job in part.jobs.items() if key not in unlisted}
        if part.open and part.offer.keyed and offer.keyed:
            part.add_jobs(offer)
        return True

    if part.offer.keyed and not _take_keys(part, offer, unlisted, choice):
        return False
    if not part.offer.keyed and len(part.due) == len(part.jobs):
        _replace(part, offer)
    part.anew, part.open = False, True
    return True


def _take_keys(part, offer, unlisted, choice):
    finished = [key for key in unlisted if part.jobs[key].success]
    if finished and (not choice or (choice == "keep" and not offer.keyed)):
        return False
    for key in unlisted:
        if choice == "drop" or not offer.keyed:
            del part.jobs[key]
        elif key in finished:
            part.jobs[key].keep()
    if offer.keyed or not part.jobs:
        part.add_jobs(offer)
        part.offer = offer
    return True


def _replace(part, offer):
    if (part.offer.shards, part.offer.params) != (offer.shards, offer.params):
        part.replacing |= bool(part.successes)
        part.jobs = {key: part.jobs.get(key, Job()) for key in offer.keys}
        for job in part.jobs.values():
            job.success = job.job_id = None
    part.offer = offer
