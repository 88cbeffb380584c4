"""Tests wait by polling to a deadline. Each suite sets its own patience."""

import time


def poll(look, seconds, pause=0.05):
    """The first true thing that `look` sees, or its last answer."""
    deadline = time.monotonic() + seconds
    while not (seen := look()) and time.monotonic() < deadline:
        time.sleep(pause)
    return seen


def waiter(patience, pause):
    """A `poll` for which running out of time is an error."""

    def eventually(look, seconds=patience):
        if not (seen := poll(look, seconds, pause)):
            raise TimeoutError(f"{look!r} still gives {seen!r} after {seconds} s")
        return seen

    return eventually
