"""The keys of a `ForEach` follow its source: that team's jobs, or the list in its results."""

from dataclasses import replace

from tests.histories.model.date import NOT_LISTED, Job
from tests.histories.model.shards import take_shards


def offered(part, source):
    lacks = tuple(key for key in source.offer.keys if key not in source.jobs and not source.offer.keyed)
    return replace(part.offer, shards=source.as_it_stands.shards, lacks=(*source.offer.lacks, *lacks))


def listed(part, lister):
    """None if the list is bad."""
    lists = [work.lists for work in lister.successes]
    return None if None in lists else replace(part.offer, shards=sum(lists, ()))


def extend_from(part, source):
    """Even one who does not run gains new keys. Until a list is read, one job stands in for those that it may add."""
    if source and not part.offer.over_list:
        _extend(part, offered(part, source))
    elif source and (part.list_due or part.due):
        part.list_due, had = True, part.jobs if part.offer.keyed else ()
        _extend(part, replace(part.offer, shards=(*had, NOT_LISTED)))


def _extend(part, offer):
    """A job that has no result goes with its key."""
    if part.offer.keyed and offer.keyed:
        part.jobs = {key: job for key, job in part.jobs.items() if job.success or key in offer.keys}
        part.add_jobs(offer)
    elif not part.successes and part.jobs.keys() != set(offer.keys):
        part.offer, part.jobs = offer, {key: Job() for key in offer.keys}


def follow(part, offer, choice):
    """False if it must wait for a choice, or for a `rerun` of all its shards without keys."""
    _extend(part, offer)
    fits = offer.keyed if part.offer.keyed else (part.offer.shards, *part.jobs) == (offer.shards, *offer.keys)
    if not fits and 0 < len(part.due) < len(part.jobs):
        return False
    was_anew = part.anew
    part.anew |= offer.keyed or not fits
    settled = take_shards(part, offer, choice)
    part.anew &= was_anew
    return settled
