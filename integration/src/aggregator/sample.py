"""The first rows of a delimited file, as one delimiter splits them."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from aggregator import limits
from aggregator.errors import BadExport

_ROWS = 40
_CHARS = limits.MIB

csv.field_size_limit(limits.VALUE_CHARS)


@dataclass(frozen=True)
class Row:
    line: int
    last_line: int
    """Later than `line` when a value holds a newline."""
    cells: list[str]
    after_gap: bool = False
    """Whether an empty row comes just before it."""

    @cached_property
    def filled(self) -> frozenset[int]:
        return frozenset(index for index, cell in enumerate(self.cells) if cell.strip())


@dataclass
class Sample:
    delimiter: str
    rows: list[Row] = field(default_factory=list)
    """Without the empty ones."""
    error: BadExport | None = None
    """What cut the sample short. Under the wrong delimiter, that is no fault of the file."""

    @classmethod
    def read(cls, lines: Iterable[str], delimiter: str, skipped: int) -> Self:
        sample = cls(delimiter)
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        line, chars, gap = skipped + 1, 0, False
        try:
            for cells in reader:
                if text := "".join(cells).strip():
                    sample.rows.append(Row(line, skipped + reader.line_num, cells, gap))
                line, chars, gap = skipped + reader.line_num + 1, chars + len(text), not text
                if len(sample.rows) == _ROWS or chars > _CHARS:
                    break
        except csv.Error as error:
            sample.error = bad_quoting(error, line)
        return sample


def bad_quoting(error: csv.Error, line: int) -> BadExport:
    if "field limit" in str(error):
        return BadExport(
            f"line {line} has an unclosed quote, or a value of more than {limits.VALUE_CHARS:,} characters. "
            "Close the quote, or shorten the value."
        )
    return BadExport(
        f"line {line} has an unclosed quote, or text after a closing one ({error}). "
        'Put quotes round the whole value, and write a quote inside it as "".'
    )
