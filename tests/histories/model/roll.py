"""Who is there for a run, and whom it concerns."""

from dataclasses import dataclass

from tests.histories.model.date import in_order, upstream
from tests.histories.model.facts import APPLIES, DECLINES, LEFT, LEFT_OUT, SILENT, Offer


@dataclass
class Roll:
    says: dict
    """Of everyone who is subscribed, has jobs on the date, or is needed."""
    offers: dict
    """Today's, or the date's for one who gives none. One of whom nothing is known may be of stage 1."""
    chosen: set

    def offer(self, name):
        return self.offers[name] if self.says[name] == APPLIES else None


def call_roll(found, request, run):
    says = dict.fromkeys(found.parts, LEFT) | {name: answer.says for name, answer in run.answers.items()}
    heard = {name: answer.offer for name, answer in run.answers.items() if answer.says != SILENT}
    offers = dict.fromkeys(says, Offer()) | found.offers() | heard
    for name in in_order(offers):
        if says[name] == APPLIES and request.side and offers[name].run_once and name not in request.only:
            says[name] = DECLINES
        if name in run.paused or name in request.skip:
            says[name] = LEFT_OUT
        required = [need for need in offers[name].needs if need in says and need not in found.parts]
        if says[name] == APPLIES and any(says[need] == DECLINES for need in required):
            says[name] = DECLINES
    planned = {name: offer if name in found.parts or says[name] != DECLINES else Offer(stage=offer.stage, needs=("",))
               for name, offer in offers.items()}  # fmt: skip
    chosen = {*request.only, *upstream(request.only, planned)} if request.only else set(says)
    return Roll(says, offers, chosen & says.keys())
