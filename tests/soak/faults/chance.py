"""Each fault is drawn from the run's id, what is being done and how often it was tried.

So a seed repeats its faults, though not their timing.
"""

import contextvars
import random
import threading
from collections import Counter

from tests.soak.journal import note, seed_of

_tries, _lock = Counter(), threading.Lock()


def pick(kind, chances, about):
    """For a fault that may yet come to nothing. Whoever injects it notes it."""
    if seed_of(about) is None:
        return None
    with _lock:
        _tries[kind, about] += 1
        roll = random.Random(f"{kind} {about} {_tries[kind, about]}").random()
    for fault, chance in chances.items():
        if (roll := roll - chance) < 0:
            return fault
    return None


def injected(fault, about, **more):
    note(about, "fault", fault=fault, **more)


def draw(kind, chances, about, **more):
    if fault := pick(kind, chances, about):
        injected(f"{kind} {fault}", about, **more)
    return fault


def later(seconds, action, *arguments):
    threading.Timer(seconds, contextvars.copy_context().run, (action, *arguments)).start()
