"""What a run changes on its date before its first job: what is to be redone, added, kept and removed."""

from dataclasses import replace

from tests.histories.model import following
from tests.histories.model.date import NOT_LISTED, Job, Part, in_order, waits
from tests.histories.model.facts import APPLIES, DECLINES, SILENT
from tests.histories.model.request import Refused
from tests.histories.model.shards import take_shards
from tests.histories.model.tables import may_replace


def forget_stand_ins(found):
    for name, part in list(found.parts.items()):
        if part.jobs.pop(NOT_LISTED, None) and not part.jobs:
            del found.parts[name]


def take_in_newcomers(found, request, roll, doubt):
    """One who had no shards is asked again like any newcomer. A `ForEach` without keys stays, to follow its source."""
    for name, part in list(found.parts.items()):
        is_followed = any(other.offer.source == name for other in found.parts.values())
        if not part.jobs and is_followed and name not in roll.chosen and doubt.either():
            continue  # It is not asked now, so it may stay as it was.
        if not part.jobs and ((roll.offer(name) and not part.offer.source) or _redoes_all_of(name, request)):
            del found.parts[name]
        elif offer := roll.offer(name):  # A name may have become optional.
            part.offer = replace(part.offer, needs=offer.needs)
    newcomers = {name: offer for name in sorted(roll.chosen - found.parts.keys()) if (offer := roll.offer(name))}
    found.parts |= {name: Part(offer, {key: Job() for key in offer.keys}) for name, offer in newcomers.items()}
    for name in in_order(newcomers):
        part = found.parts[name]
        following.extend_from(part, found.parts.get(part.offer.source))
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
        part.open &= bool(part.due)
        part.never_finished = len(part.successes) < len(part.jobs)
    named = {target.partition("/")[0] for target in request.rerun}
    if named - roll.says.keys():
        raise Refused
    rerun = {name: set() for name in found.parts}
    for name, key in (target.split("/") for target in request.rerun if "/" in target):
        if part := found.parts.get(name):
            rerun[name].add(key := _key_named(part, key, roll.offer(name), doubt))
            part.jobs.setdefault(key, Job()).ask_again()
        elif doubt.either():  # Its keys may not be known.
            raise Refused

    offers = found.offers()
    in_turn = in_order(offers)
    for name in sorted(named - found.parts.keys()):
        if doubt.either():  # A rerun of one who has no jobs here may still reach those who would wait for it.
            rerun[name], offers[name] = {"no key"}, roll.offers[name]
    for name in in_turn:
        part = found.parts[name]
        keys = _keys_to_come(part, rerun, roll.offer(name) if name in request.rerun else None)
        reached = {key for key in keys if name in request.rerun or waits(name, key, rerun, offers)}
        rerun[name] |= reached
        part.anew |= _redoes_all_of(name, request)
        spared = part.offer.run_once and name not in request.rerun
        for key, job in part.jobs.items():
            if not spared and (key in reached or _redoes_all_of(name, request) or (request.stale and job.stale)):
                job.ask_again()


def _keys_to_come(part, rerun, offer):
    """A rerun also passes through the keys that it adds, and through one who has no shards."""
    keys = set(part.jobs)
    if part.offer.source in part.offer.by_key:
        keys |= rerun.get(part.offer.source, set())
    if offer and not offer.source:
        keys |= set(offer.keys)
    return keys or {"no key"}


def _key_named(part, key, offer, doubt):
    if key in part.jobs or (offer and offer.keyed and part.offer.keyed and key in offer.keys):
        return key
    if key.isdigit() and int(key) < len(part.jobs):  # It has keys, in an order that the model does not keep.
        return doubt.any_of(list(part.jobs))
    raise Refused


def doubt_who_is_new(found, newcomers, run, doubt):
    """One who returns to the date may count as new or not, and so may a `ForEach` that has yet to get a result."""
    gone = found.parts.keys() - run.answers.keys()
    for name, part in found.parts.items():
        if name in newcomers and gone & found.knew.get(name, set()) and doubt.either():
            part.known |= found.knew[name]
        elif part.offer.source and not part.successes and (gone - found.gone) & part.known and doubt.either():
            part.known -= gone - found.gone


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
    stuck, lost, offers = set(), {}, found.offers()
    for name in in_order(offers):
        part = found.parts[name]
        source = found.parts.get(part.offer.source)
        part.list_due |= bool(source and (source.due or lost[part.offer.source]))
        if _declines_by_needs(name, found, roll):
            roll.says[name] = DECLINES
        offer, jobs, results = roll.offer(name), len(part.jobs), part.keys_with_results
        lost[name] = set()
        if name in roll.left_out or name not in roll.chosen or roll.says[name] == SILENT:
            following.extend_from(part, source)
            continue
        if offer and offer.source:
            settled = _follow(part, source, offer, request.choice)
        elif offer and (offer.keys or not results):
            settled = take_shards(part, offer, request.choice)
            part.replacing &= request.choice != "drop"
        else:
            settled = _withdraw(part, request.choice, doubt) or offer
            part.replacing &= bool(part.due)
        if not settled:
            stuck.add(name)
        lost[name] = results - part.keys_with_results
        if jobs and not (part.jobs or offer):
            del found.parts[name]
    for name in found.parts:
        found.outdate(name, lost, offers)
    return stuck


def _follow(part, source, answered, choice):
    if answered.over_list and answered.keyed:  # A side run has read the list.
        offer, part.list_due = answered, False
    elif answered.over_list or not source:
        following.extend_from(part, source)
        return True
    else:
        offer = following.offered(part, source)
    settled = following.follow(part, replace(offer, params=answered.params) if part.anew else offer, choice)
    part.replacing &= choice != "drop"
    return settled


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
