"""Lets a merge go on past a bad export, so that one refusal names them all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice, zip_longest
from typing import TypeVar

from aws_lambda_powertools import Logger

from aggregator.errors import BadExport

logger = Logger()
_SHOWN, _LOGGED = 10, 500  # A log event holds 256 KB.

Item = TypeVar("Item")
Result = TypeVar("Result")


class Faults:
    """Collects the first fault of each export, whose message begins with its subsystem, to refuse them all at once."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except BadExport as error:
            self._messages.append(str(error))

    def or_none(self, function: Callable[[Item], Result]) -> Callable[[Item], Result | None]:
        def attempt(item: Item) -> Result | None:
            with self.noted():
                return function(item)
            return None

        return attempt

    def refuse_if_any(self) -> None:
        """The report clips a long message, so it names every subsystem first, and then one fault of each."""
        messages = sorted(self._messages)
        if len(messages) > 1:
            logger.error("Bad exports", faults=messages[:_LOGGED])
            by_subsystem = {name: list(own) for name, own in groupby(messages, key=lambda text: text.split()[0])}
            in_turns = filter(None, chain.from_iterable(zip_longest(*by_subsystem.values())))
            messages = [f"{len(messages)} exports are bad, from {', '.join(by_subsystem)}:", *islice(in_turns, _SHOWN)]
        if messages:
            raise BadExport("\n".join(messages))
