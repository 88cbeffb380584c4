"""How deep other people's JSON may be. pydantic reads 200 levels, and a record that holds it needs a few of those."""

from pydantic import JsonValue

MOST_LEVELS = 190


def depth(value: JsonValue) -> int:
    levels, layer = 0, [value]
    while containers := [each for each in layer if isinstance(each, dict | list)]:
        levels += 1
        layer = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    return levels


def objection(value: JsonValue) -> str | None:
    levels = depth(value)
    return f"must be nested at most {MOST_LEVELS} levels deep (got {levels})" if levels > MOST_LEVELS else None
