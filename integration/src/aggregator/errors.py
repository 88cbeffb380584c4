"""The two ways in which a merge is refused. Their names and messages become `aggregate.error` in the report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class BadExport(Exception):
    """An export is malformed, unreadable, or could be read in more than one way."""


class TooMuchData(Exception):
    """The exports do not fit in one invocation."""


class Faults:
    """Collects the first fault of each file, so that sixty teams need not mend theirs one resume at a time."""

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
        if count := len(self._messages):
            raise BadExport("\n".join([f"{count} files are bad:"] * (count > 1) + sorted(self._messages)))


def excerpt(value: object) -> str:
    """Quote somebody's data briefly: the report clips long messages, and the cure comes last."""
    text = repr(value)
    return text if len(text) <= 120 else text[:119] + "…"
