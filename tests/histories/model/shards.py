"""How a team's jobs on a date change when it is offered other shards."""

from tests.histories.model.date import Job


def take_shards(part, offer, choice):
    """False if the redo must wait for a choice."""
    for key, job in part.jobs.items():
        if offer.keyed == part.offer.keyed and (key in offer.keys or not offer.keyed):
            job.kept = False  # It is offered again.
    unlisted = [key for key in part.due if key not in offer.keys or not offer.keyed]
    if not part.anew:
        if part.offer.keyed and choice == "drop":
            part.jobs = {key: job for key, job in part.jobs.items() if key not in unlisted}
        if (part.open or part.never_finished) and part.offer.keyed and offer.keyed:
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
    if (part.offer.shards, part.offer.params, set(part.jobs)) != (offer.shards, offer.params, set(offer.keys)):
        part.replacing |= bool(part.successes)
        part.jobs = {key: part.jobs.get(key, Job()) for key in offer.keys}
        for job in part.jobs.values():
            job.success = job.job_id = None
    part.offer = offer
