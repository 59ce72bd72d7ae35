"""Detect a text table's separator, title rows and header from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from sparkmine.columns import folded
from sparkmine.errors import InputError
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.cell_types import is_boolean, is_missing, is_value
from sparkmine.storage.text.head import Head, Row

SEPARATORS = "\t;|,"
"""A tie goes to the earlier one, since commas also occur inside cells."""

_MAX_TITLE_ROWS = 30
_JUDGED_ROWS = 200


@dataclass(frozen=True)
class TableLayout:
    separator: str
    names: tuple[str, ...]
    titles: list[str]
    """The lines above the table, blank ones too."""
    header: str | None
    """The text of the header row."""
    sample: list[Row]
    """The first data rows."""


def table_layout(head: Head, options: ReadOptions) -> TableLayout:
    skip = options.skip_rows or 0
    separator = options.separator or _sniff_separator(head, skip)
    rows = head.rows(separator, skip)
    if not rows:
        raise InputError(f"{head.name} has no rows below the {skip} skipped. (`skip_rows`)")
    if options.skip_rows is None:
        rows = rows[count_titles(rows) :]
    first = rows[0]
    titles = head.lines[: first.start]
    width = _width(rows)
    if not (_has_header(head, rows) if options.header is None else options.header):
        return TableLayout(separator, tuple(f"c{n + 1}" for n in range(width)), titles, None, rows)

    names = tuple(cell or f"c{n + 1}" for n, cell in enumerate(first.cells[:width]))
    repeated = [name for name, count in Counter(map(folded, names)).items() if count > 1]
    if repeated:
        raise InputError(
            f"{head.name} has several columns named {repeated[0]!r}. Rename one, or set `header` or "
            f"`skip_rows` if line {first.start + 1} is not the header."
        )
    return TableLayout(separator, names, titles, "\n".join(head.lines[first.start : first.stop]), rows[1:])


def without_quoted(lines: list[str]) -> list[str]:
    """Return the non-blank lines with each quoted cell replaced by a letter."""
    text = re.sub(r'(?<![^\s,;|])"(?:[^"]++|"")*+"', "q", "\n".join(lines))
    return [line for line in text.split("\n") if line.strip()]


def _sniff_separator(head: Head, skip: int) -> str:
    lines = without_quoted(head.lines[skip:])[:_JUDGED_ROWS] or [","]
    words = [line.split() for line in lines]
    if len(words[-1]) > 1 and all(map(is_value, words[-1])) and "\t" not in lines[-1]:
        return " "
    # The separator is in the header too, so it is in a longer run of lines than a mark inside the cells.
    runs = {
        mark: max(len(list(run)) for has_it, run in groupby(mark in line for line in lines) if has_it)
        for mark in SEPARATORS
        if 2 * sum(mark in line for line in lines) > len(lines)
    }
    if runs:
        return max(runs, key=runs.__getitem__)
    # One column of names or addresses must not be split, so the words have to line up.
    widths = {len(line) for line in words}
    return " " if len(widths) == 1 and widths.pop() > (1 if any(map(is_value, words[-1])) else 2) else ","


def _width(rows: list[Row]) -> int:
    """Count the first row's cells, less those at the end that are empty in every row."""
    width = len(rows[0].cells)
    while not any(cell for row in rows for cell in row.cells[width - 1 : width]):
        width -= 1
    return width


def count_titles(rows: list[Row]) -> int:
    """Count the rows at the top that are plainly no part of the table."""
    rows = rows[:_JUDGED_ROWS]
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    fullest = max(row.filled for row in rows if len(row.cells) == width)
    full = (n for n, row in enumerate(rows) if row.filled >= fullest and len(row.cells) <= width + 1)
    start = next(full)
    if not 0 < start <= _MAX_TITLE_ROWS:
        return 0
    words, values = words_and_values_over_values(rows[start:])
    if words and not values:
        return start
    # With no clear header below it, a title is a single word cell. With separators after it, it may be a sparse row.
    is_named = width > 2 and not any(map(is_value, rows[start].cells))
    lone = (
        row.filled == 1 and row.cells[0] and not is_value(row.cells[0]) and (is_named or len(row.cells) == 1)
        for row in rows[:start]
    )
    return start if all(lone) else 0


def words_and_values_over_values(rows: list[Row]) -> tuple[int, int]:
    """Among the columns of numbers or dates, count those whose first cell is a word, and a value."""
    words = values = 0
    for n, top in enumerate(rows[0].cells):
        below = [cell for row in rows[1:_JUDGED_ROWS] for cell in row.cells[n : n + 1] if not is_missing(cell)]
        if not is_missing(top) and 2 * sum(map(is_value, below)) > len(below):
            # A column of numbers may be named "true".
            is_word = not is_value(top) or (is_boolean(top) and not any(map(is_boolean, below)))
            words, values = words + is_word, values + (not is_word)
    return words, values


def _has_header(head: Head, rows: list[Row]) -> bool:
    words, values = words_and_values_over_values(rows)
    if bool(words) != bool(values):
        return bool(words)
    first = rows[0].cells[: _width(rows)]
    others = [row.cells for row in rows[1:] if row.cells != rows[0].cells or len(first) == 1]
    recurring = sum(any(cells[n : n + 1] == [top] for cells in others) for n, top in enumerate(first) if top)
    if not words and (2 * recurring >= rows[0].filled or all(map(is_value, filter(None, first)))):
        return False
    # pandas leaves the first name blank, above its index.
    if words or any(map(is_missing, first[1:])):
        raise InputError(
            f"Line {rows[0].start + 1} of {head.name} may be a header or a row: {', '.join(first)[:120]}. "
            "Set `header` to true or false."
        )
    return True
