"""What a run changes on its date before its first job: what is to be redone, added, kept and removed."""

from tests.histories.model.date import Job, Part, downstream
from tests.histories.model.facts import APPLIES, DECLINES, LEFT
from tests.histories.model.request import Refused


def mark(found, request, roll):
    whole = {name for name in request.rerun if "/" not in name}
    singles = [name.split("/") for name in request.rerun if "/" in name]
    named = whole | {name for name, _ in singles}
    if named - roll.says.keys():
        raise Refused
    for name, key in singles:
        _mark_one(found, name, key, roll.offer(name))

    waiting = downstream(named, roll.offers)
    for name, part in found.parts.items():
        covered = request.redo and (name in request.only or not request.only)
        part.anew |= name in whole or covered
        all_of_it = name in whole or ((covered or name in waiting) and not part.offer.run_once)
        for job in part.jobs.values():
            if all_of_it or (request.stale and job.stale):
                job.ask_again()


def _mark_one(found, name, key, offer):
    part = found.parts.get(name)
    if part and key in part.jobs:
        part.jobs[key].ask_again()
    elif not (offer and key in offer.keys) or (part and not (part.offer.keyed and offer.keyed)):
        raise Refused
    elif part:
        part.jobs[key] = Job()


def reshape(found, request, roll, doubt):
    """Returns the teams whose jobs cannot run until somebody says what becomes of those that are no longer offered."""
    choice = request.unlisted or ("keep" if request.keeps else None)
    stuck = set()
    for name in sorted(roll.chosen):
        part, offer = found.parts.get(name), roll.offer(name)
        if not part:
            if offer and offer.keys:
                found.parts[name] = Part(offer, {key: Job() for key in offer.keys})
            continue
        before = len(part.successes)
        if roll.says[name] in (DECLINES, LEFT) or (offer and not offer.keys):
            settled = _withdraw(part, choice, doubt) or roll.says[name] == APPLIES
        else:
            settled = not offer or _take_shards(part, offer, choice)
        if not settled:
            stuck.add(name)
        if len(part.successes) < before:
            found.outdate_users_of({name: part.offer})
        if not part.jobs:
            del found.parts[name]
    return stuck


def _withdraw(part, choice, doubt):
    for key in part.due:
        job = part.jobs[key]
        if choice == "drop":
            del part.jobs[key]
        elif job.success and (choice == "keep" or not (doubt.either() if job.tried is None else job.tried)):
            job.keep()
    part.anew &= bool(part.due)
    return not part.due


def _take_shards(part, offer, choice):
    unlisted = [key for key in part.due if key not in offer.keys or not offer.keyed]
    if not part.anew:
        if part.due and part.offer.keyed and offer.keyed:
            part.jobs |= {key: Job() for key in offer.keys if key not in part.jobs}
            if choice == "drop":
                part.jobs = {key: job for key, job in part.jobs.items() if job.success or key not in unlisted}
        return True

    if not part.offer.keyed:
        if len(part.due) == len(part.jobs):
            _replace(part, offer)
    else:
        finished = [key for key in unlisted if part.jobs[key].success]
        if finished and (not choice or (choice == "keep" and not offer.keyed)):
            return False
        for key in unlisted:
            if choice == "drop" or not offer.keyed:
                del part.jobs[key]
            elif key in finished:
                part.jobs[key].keep()
        if offer.keyed or not part.jobs:
            part.jobs |= {key: Job() for key in offer.keys if key not in part.jobs}
            part.offer = offer
    part.anew = False
    return True


def _replace(part, offer):
    if (part.offer.shards, part.offer.params) != (offer.shards, offer.params):
        part.replacing |= bool(part.successes)
        part.jobs = {key: part.jobs.get(key, Job()) for key in offer.keys}
        for job in part.jobs.values():
            job.success = None
    part.offer = offer
