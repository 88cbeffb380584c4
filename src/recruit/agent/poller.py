"""Takes as many messages as there are free slots, and gives each a thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from botocore.exceptions import ConnectionError, HTTPClientError

from recruit.agent.errors import AWS_ERRORS, may_pass, pauses
from recruit.agent.log import log
from recruit.agent.queue import BATCH, POLL_SECONDS, Queue
from recruiter.api import error_code

if TYPE_CHECKING:
    from mypy_boto3_sqs.type_defs import MessageTypeDef


class Poller(threading.Thread):
    def __init__(self, queue: Queue, handle: Callable[[MessageTypeDef], None], slots: int) -> None:
        super().__init__(daemon=True)  # a poll that hangs must not keep the agent from exiting
        self._queue = queue
        self._work = handle
        self._free = threading.Semaphore(slots)
        self._workers = ThreadPoolExecutor(slots)
        self._has_polled = False
        self.stopping = threading.Event()
        self.error: Exception | None = None
        """What ended the polling, if it was not asked to end."""

    def run(self) -> None:
        try:
            while slots := self._take_slots():
                messages = self._receive(slots)
                for message in messages:
                    if self.stopping.is_set():
                        self._queue.give_back(message)
                    else:
                        self._workers.submit(self._fill_slot, message)
                if unused := slots - len(messages):
                    self._free.release(unused)
        except Exception as error:
            self.error = error

    def finish(self) -> None:
        """Take no more work, see the open poll out, and wait for the work in hand."""
        self.stopping.set()
        self._free.release()  # wakes a poller that waits for a slot
        self.join(POLL_SECONDS + 2)
        self._workers.shutdown()

    def _take_slots(self) -> int:
        """Wait for one slot, and take any others that are free. None are taken when stopping."""
        self._free.acquire()
        slots = 1
        while slots < BATCH and self._free.acquire(blocking=False):
            slots += 1
        return 0 if self.stopping.is_set() else slots

    def _receive(self, most: int) -> list[MessageTypeDef]:
        backoff = pauses(longest=10)
        while True:
            try:
                messages = self._queue.receive(most)
            except AWS_ERRORS as error:
                if not self._has_polled and _misconfigured(error):
                    raise
                log.warning("could not poll the queue: %s", error)
                if self.stopping.wait(next(backoff)):
                    return []
            else:
                self._has_polled = True
                return messages

    def _fill_slot(self, message: MessageTypeDef) -> None:
        try:
            self._work(message)
        except Exception:
            log.exception("could not handle message %s", message["MessageId"])
        finally:
            self._free.release()


def _misconfigured(error: Exception) -> bool:
    """A server may boot before its network does. Anything else that fails the first poll needs a person."""
    if isinstance(error, ConnectionError | HTTPClientError):
        return False
    code = error_code(error)
    return not code or code.startswith("ExpiredToken") or not may_pass(error)
