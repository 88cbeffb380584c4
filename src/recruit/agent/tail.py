"""Stores the end of a command's output as it runs, so that nobody need log in to the server to see it."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from recruit.agent.log import JobLog
from recruiter.api import Store
from recruiter.contract import limits
from recruiter.contract.commands import Order, Output, output_key

FIRST_PAUSE_SECONDS, SHORTEST_PAUSE_SECONDS = 2, 5


def pause_after(seconds: float) -> float:
    """A twentieth of the time so far: under 100 writes in an hour, and under 250 in the longest attempt."""
    return max(SHORTEST_PAUSE_SECONDS, seconds / 20)


class Tail:
    """It is given only text that is masked already."""

    def __init__(self, order: Order, store: Store) -> None:
        self._order, self._store = order, store
        self._lock = threading.Lock()
        self._lines: deque[str] = deque()
        self._chars = self._dropped = 0
        self._redrawn = ""
        self._stored = Output(lines=[])

    def add(self, text: str) -> None:
        """Whole lines. Of one that was drawn over, the last drawing counts."""
        lines = text.removesuffix("\n").split("\n")
        # A loud command must not wait for us, so lines that would be dropped at once are only counted.
        kept = text[-limits.OUTPUT_CHARS :].count("\n") + 1
        shown = list(map(_as_shown, lines[-kept:]))
        with self._lock:
            if len(lines) > kept:
                self._dropped += len(self._lines) + len(lines) - kept
                self._lines, self._chars = deque(), 0
            self._lines += shown
            self._chars += sum(map(len, shown)) + len(shown)
            while self._chars > limits.OUTPUT_CHARS:
                self._chars -= len(self._lines.popleft()) + 1
                self._dropped += 1
            self._redrawn = ""

    def redraw(self, text: str) -> None:
        """The line that has not ended, as far as its last carriage return."""
        self._redrawn = _as_shown(text)

    @contextmanager
    def storing(self) -> Iterator[Self]:
        done, began = threading.Event(), time.monotonic()

        def keep_storing() -> None:
            pause: float = FIRST_PAUSE_SECONDS
            while not done.wait(pause):
                self._write(ended=False)
                pause = pause_after(time.monotonic() - began)

        (thread := threading.Thread(target=keep_storing, daemon=True)).start()
        try:
            yield self
        finally:
            done.set()
            thread.join()  # Or a slow write could land after the last one.
            self._write(ended=True)

    def _write(self, *, ended: bool) -> None:
        with self._lock:
            output = Output(lines=list(self._lines), dropped=self._dropped, redrawn=self._redrawn, ended=ended)
        if output == self._stored or not (output.lines or output.redrawn):
            return
        try:
            self._store.overwrite(output_key(self._order.receipt_key), output)
            self._stored = output
        except Exception as error:  # Whatever it is, it must not harm the job.
            JobLog(self._order).trouble("could not store the output", error)


def _as_shown(line: str) -> str:
    drawn = line.rstrip("\r").rpartition("\r")[2]
    return drawn if len(drawn) <= limits.MESSAGE_CHARS else limits.clip(drawn)
