"""Chooses a file's delimiter and header, where the export does not state them.

`csv.Sniffer` always has an answer. Here each delimiter is tried on the first rows, and a tie is an error.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, tee

from aggregator.errors import BadExport, excerpt
from aggregator.exports import Export
from aggregator.header import check_header, find_header
from aggregator.sample import Row, Sample

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_UNSPLIT = re.compile(r'[\t"]|[,;|](?! )')  # in a name, a sign that another delimiter was meant


@dataclass(frozen=True)
class Layout:
    sample: Sample
    index: int

    @property
    def delimiter(self) -> str:
        return self.sample.delimiter

    @property
    def header(self) -> Row:
        return self.sample.rows[self.index]

    @property
    def below(self) -> list[Row]:
        return self.sample.rows[self.index + 1 :]

    @cached_property
    def widths(self) -> range:
        """A row may leave out the header's padding. It may add its own only if every row does.

        One row with an extra empty cell is what an unquoted delimiter looks like when the last column is empty.
        """
        found = {len(row.cells) for row in self.below}
        wider = len(self.below) > 1 and len(found) == 1 and min(found) > len(self.header.cells)
        if wider and all(row.filled <= self.header.filled for row in self.below):
            return range(min(found), min(found) + 1)
        return range(max(self.header.filled) + 1, len(self.header.cells) + 1)

    @property
    def splits_most_rows(self) -> bool:
        rows = [self.header, *self.below]
        return sum(len(row.cells) > 1 for row in rows) * 2 > len(rows)

    @property
    def is_even(self) -> bool:
        return not self.sample.error and all(len(row.cells) in self.widths for row in self.below)

    @property
    def merit(self) -> tuple[bool, bool, bool, int, bool]:
        clean = not any(map(_UNSPLIT.search, self.header.cells))
        return self.splits_most_rows, clean, self.is_even, -self.header.line, self.delimiter == "\t"


def find_layout(lines: Iterable[str], export: Export) -> Layout:
    usual = export.delimiter or ("\t" if export.kind == "tsv" else ",")
    hint, skipped, rest = _skip(iter(lines), export.skip_rows or 0)
    delimiters = export.delimiter or hint or _DELIMITERS
    if len(delimiters) == 1:
        usual = delimiters
    samples = {
        delimiter: Sample.read(copy, delimiter, skipped)
        for delimiter, copy in zip(delimiters, tee(rest, len(delimiters)), strict=True)
    }
    if any(not sample.rows and not sample.error for sample in samples.values()):
        raise BadExport(
            f"there is no header at line {skipped + 1} or below. "
            + ("Lower `skip_rows`." if export.skip_rows else "Write one even when there are no rows.")
        )

    stated = export.skip_rows is not None
    layouts = [Layout(sample, 0 if stated else find_header(sample)) for sample in samples.values() if sample.rows]
    layout = _best(layouts) or Layout(samples[usual], 0)
    if layout.sample.error:
        raise layout.sample.error
    if not stated:
        check_header(layout.sample, layout.index, usual)
    return layout


def _skip(lines: Iterator[str], count: int) -> tuple[str | None, int, Iterator[str]]:
    """Pass over Excel's `sep=;` line and `skip_rows`, which counts that line too."""
    first = list(islice(lines, 1))
    hint = _EXCEL_HINT.fullmatch(first[0]) if first else None
    rest = chain(first, lines)
    skipped = sum(1 for _ in islice(rest, max(count, 1 if hint else 0)))
    return hint[1] if hint else None, skipped, rest


def _best(layouts: list[Layout]) -> Layout | None:
    """None when no delimiter makes a table of the file, which then has one column."""
    tables = [each for each in layouts if len(each.sample.rows[0].cells) > 1 or each.splits_most_rows]
    # What one delimiter reads as an even table, another may not pass over as a title.
    start = min((each.header.line for each in tables if each.is_even and each.below), default=None)
    tables = [each for each in tables if start is None or each.header.line <= start]
    if len(tables) < 2:
        return tables[0] if tables else None
    best, second, *_ = sorted(tables, key=lambda each: each.merit, reverse=True)
    if best.merit == second.merit:
        raise BadExport(
            f"line {best.header.line} is a doubtful header, as {best.delimiter!r} and {second.delimiter!r} both "
            f"split it: {excerpt(best.delimiter.join(best.header.cells))}. State the `delimiter`."
        )
    return best
