"""Nobody outside can see how far a stopped run got. So the model follows every possibility until one is ruled out."""

import pickle

from tests.histories.model.facts import Violation


class Doubt:
    def __init__(self, decided):
        self.decided, self.taken = decided, []

    def either(self):
        self.taken.append(self.decided[len(self.taken)] if len(self.taken) < len(self.decided) else False)
        return self.taken[-1]

    def any_of(self, choices):
        return next((choice for choice in choices[1:] if self.either()), choices[0])


def outcomes(model, run):
    """Each model that `run` may have left, and each reason why it cannot have left another."""
    saved, pending = pickle.dumps(model), [[]]
    while pending:
        doubt, copy = Doubt(pending.pop()), pickle.loads(saved)
        try:
            copy.follow(run, doubt)
            yield copy
        except Violation as violation:
            yield violation
        pending += [[*doubt.taken[:place], True] for place in range(len(doubt.decided), len(doubt.taken))]


def narrow(results):
    """Raises the first violation if no model is left."""
    models, violations = [], []
    for result in results:
        if isinstance(result, Violation):
            violations.append(result)
        elif result not in models:
            models.append(result)
    if not models:
        raise violations[0]
    return models
