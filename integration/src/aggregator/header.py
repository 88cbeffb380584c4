"""Tells a header from a title above it and from the data below.

A wrong choice loses rows without a trace, so a line is passed over only on evidence, and doubt is an error.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from aggregator.errors import BadExport, excerpt
from aggregator.sample import Row, Sample

_TITLE_ROWS = 20
_DIGITS = re.compile(r"\d+")
_FIGURE = re.compile(r"[\d@]|://")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")


def find_header(sample: Sample) -> int:
    """The index of the likeliest header. `check_header` says whether to trust it."""
    rows = sample.rows
    first = next((index for index, row in enumerate(rows) if len(row.cells) > 1 and len(row.filled) > 1), 0)
    # A title may fill several cells, as `Exported,2026-04-01` does, but leaves columns of the table without a name.
    for index in range(first, min(len(rows) - 1, _TITLE_ROWS)):
        row, below = rows[index], rows[index + 1 :]
        if index > first and _names_over_figures(row, below) and not _is_data(row, below):
            slight = all(
                len(title.filled) * 2 <= len(row.filled) or _is_prose(title) or _is_dated(title) or _is_spread(title)
                for title in rows[:index]
            )
            if row.filled > rows[first].filled and (slight or row.after_gap):
                return index
        if all(other.filled <= row.filled for other in below[:3]):
            break
    return first


def check_header(sample: Sample, index: int, usual_delimiter: str) -> None:
    titles, header, below = sample.rows[:index], sample.rows[index], sample.rows[index + 1 :]
    if titles and not _ends_the_titles(titles, header, below, sample.delimiter in (usual_delimiter, "\t")):
        raise _doubt(sample, titles[0], header)
    for upper, lower in pairwise(titles):
        if _make_a_table(upper, lower):
            raise _doubt(sample, upper, header)
    if _is_data(header, below):
        raise BadExport(
            f"line {header.line} is a doubtful header, as it looks like data: {_shown(sample, header)}. "
            f"Add a header; or, if this is one, state `skip_rows`: {header.line - 1}."
        )
    if rival := _rival(header, below):
        raise _doubt(sample, header, rival)


def _ends_the_titles(titles: Sequence[Row], header: Row, below: Sequence[Row], usual: bool) -> bool:
    """The alternative is a file of one column, some of whose values hold the delimiter."""
    if len(titles) > _TITLE_ROWS:
        return False
    if _names_over_figures(header, below):
        return True
    if below and sum(len(row.filled) > 1 for row in below) * 2 <= len(below):
        return False
    set_apart = header.after_gap or all(len(title.cells) > 1 for title in titles)
    plain = usual and len(titles) <= 2 and not _is_prose(header)
    if below:
        return set_apart or plain
    return not any(map(_DIGITS.match, header.cells)) and (set_apart or (plain and len(header.filled) > 2))


def _make_a_table(upper: Row, lower: Row) -> bool:
    """Whether two title lines are rather a header and its row. `Report,Sales` over `Period,April` has labels."""
    if len(upper.filled) < 2 or lower.filled != upper.filled or not _has_only_words(upper):
        return False
    first, *others = (lower.cells[column].strip() for column in sorted(lower.filled))
    return len(others) > 1 or bool(_FIGURE.search(first) or _NUMBER.fullmatch(others[0]))


def _rival(header: Row, below: Sequence[Row]) -> Row | None:
    """A later row that would make as good a header, under a title as wide as the table."""
    one_column = len(header.filled) == 1
    for index, row in enumerate(below[:_TITLE_ROWS]):
        is_next = index == 0
        if not (is_next or row.after_gap) or row.filled != header.filled or not _has_only_words(row):
            continue
        rest = below[index + 1 :]
        only_gap = row.after_gap and not any(other.after_gap for other in rest)
        split_wrongly = _is_prose(header) and any("\t" in cell or ";" in cell for cell in row.cells)
        padded = len(header.cells) > len(row.cells)
        if is_next and (_is_dated(header) or split_wrongly or (one_column and (only_gap or padded))):
            return row
        # One word above figures may only be an "n/a". It takes a second sign.
        evidence = _names_over_figures(row, rest)
        header_is_weak = not _names_over_figures(header, rest if is_next else below[:index])
        second_sign = one_column or header_is_weak or _is_prose(header) or (is_next and row.after_gap)
        if evidence > 1 or (evidence and second_sign):
            return row
    return None


def _has_only_words(row: Row) -> bool:
    """Whether its cells could all be names: no two alike, and no figures."""
    words = {row.cells[column].strip() for column in row.filled}
    return len(words) == len(row.filled) and not any(map(_DIGITS.search, words))


def _names_over_figures(row: Row, below: Sequence[Row]) -> int:
    """How many cells are words, above values that are all figures: ids, amounts, dates, addresses."""
    return sum(
        bool(values := _values(below, column)) and all(map(_FIGURE.search, values))
        for column in row.filled
        if not _FIGURE.search(row.cells[column])
    )


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a cell is a number, or has the pattern of a value below it, as `A-001` has above `A-002`."""
    cells = {column: row.cells[column].strip() for column in sorted(row.filled) if _DIGITS.search(row.cells[column])}
    counts_up = len(cells) > 2 and list(cells.values()) in (
        [str(number) for number in range(start, start + len(cells))] for start in (0, 1)
    )
    if counts_up and 0 not in cells:  # `shop,1,2,3`: days or months
        return False
    for column, cell in cells.items():
        values = _values(below, column)
        if column and _YEAR.fullmatch(cell) and not (values and all(map(_YEAR.fullmatch, values))):
            continue  # `region,2025,2026`
        if _NUMBER.fullmatch(cell) or _DIGITS.sub("0", cell) in {_DIGITS.sub("0", value) for value in values}:
            return True
    return False


def _is_prose(row: Row) -> bool:
    """Whether it is one phrase that its punctuation split, as `Sales, April` is."""
    return len(row.filled) > 1 and all(row.cells[column].startswith(" ") for column in sorted(row.filled)[1:])


def _is_dated(row: Row) -> bool:
    """Whether it is a short line with a year in it, as `Sales for April 2026` and `Exported,2026-04-01` are."""
    return len(row.filled) <= 2 and any(map(_YEAR.search, row.cells))


def _is_spread(row: Row) -> bool:
    """Whether it is a phrase with a numbered note at the far side, as `Sales,,Page 1` is."""
    return len(row.filled) == 2 and 1 not in row.filled and bool(_DIGITS.search(row.cells[max(row.filled)]))


def _values(rows: Sequence[Row], column: int) -> list[str]:
    return [value for row in rows if column < len(row.cells) and (value := row.cells[column].strip())]


def _shown(sample: Sample, row: Row) -> str:
    return excerpt(sample.delimiter.join(row.cells))


def _doubt(sample: Sample, upper: Row, lower: Row) -> BadExport:
    return BadExport(
        f"the header is doubtful: it could be line {upper.line}, {_shown(sample, upper)}, or line {lower.line}, "
        f"{_shown(sample, lower)}. State `skip_rows`: {upper.line - 1} or {lower.line - 1}; "
        f"or remove the title, or quote the values that hold {sample.delimiter!r}."
    )
