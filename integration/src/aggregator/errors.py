"""The two ways in which a merge is refused. Their names and messages become `aggregate.error` in the report."""


class BadExport(Exception):
    """An export is malformed, unreadable, or could be read in more than one way."""


class TooMuchData(Exception):
    """The exports do not fit in one invocation."""


def excerpt(value: object) -> str:
    """Quote somebody's data briefly: the report clips long messages, and the cure comes last."""
    text = repr(value)
    return text if len(text) <= 120 else text[:119] + "…"
