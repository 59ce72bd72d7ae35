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

FLAGS = {"1", "1.0", "true", "0", "0.0", "false", ""}
"""The cells of a yes-or-no column that no other kind of column is made of."""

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
    below_header: tuple[str, ...] = ()
    """The text of the skipped rows below the header, such as units."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The names as they are matched."""
        return tuple(map(folded, self.names))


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
    stop = 1 + (_is_units_row(rows[1:]) if options.skip_below_header is None else options.skip_below_header)
    header, *below = ("\n".join(head.lines[row.start : row.stop]) for row in rows[:stop])
    return TableLayout(separator, names, titles, header, rows[stop:], tuple(below))


def _is_units_row(rows: list[Row]) -> bool:
    """Only a row with no value at all is skipped unasked: words above the numbers, and blanks above the text."""
    if len(rows) < 2:
        return False
    words, values = words_and_values_over_values(rows)
    cells = [(n, cell) for n, cell in enumerate(rows[0].cells) if not is_missing(cell)]
    recurs = any(row.cells[n : n + 1] == [cell] for n, cell in cells for row in rows[1:_JUDGED_ROWS])
    return len(rows[0].cells) > 1 and not values and 0 < words == len(cells) and not recurs


def names_flags(rows: list[Row]) -> bool:
    """Say whether the first row names items, perhaps by number, above columns of 0 and 1. The first may be an id."""
    first, below = rows[0].cells, [row.cells for row in rows[1:]]
    cells, names = {cell.lower() for row in below for cell in row[1:]}, first[1:]
    if len(names) < 2 or not cells - {""} or not cells <= FLAGS or any(len(row) != len(first) for row in below):
        return False
    if first[-len(names) :] in ([*map(str, range(len(names)))], [*map(str, range(1, len(first)))]):
        return "" not in cells
    return not FLAGS & {name.lower() for name in names} and ("" not in cells or not is_value(first[0]))


def without_quoted(lines: list[str]) -> list[str]:
    """Return the non-blank lines with each quoted cell replaced by a letter."""
    text = re.sub(r'(?<![^\s,;|])"(?:[^"]++|"")*+"', "q", "\n".join(lines))
    return [line for line in text.split("\n") if line.strip()]


def _sniff_separator(head: Head, skip: int) -> str:
    lines = without_quoted(head.lines[skip:])[:_JUDGED_ROWS] or [","]
    words = [line.split() for line in lines]
    # The separator is in the header too, so it is in a longer run of lines than a mark inside the cells.
    runs = {
        mark: max(len(list(run)) for has_it, run in groupby(mark in line for line in lines) if has_it)
        for mark in SEPARATORS
        if 2 * sum(mark in line for line in lines) > len(lines)
    }
    mark = max(runs, key=runs.__getitem__, default=None)
    # In "1,5 2,5" the commas are decimal marks, unless a line of words has one too.
    are_numbers = [all(map(is_value, each)) for each in words]
    is_in_words = any(mark and mark in line and not numbers for line, numbers in zip(lines, are_numbers, strict=True))
    if len(words[-1]) > 1 and are_numbers[-1] and "\t" not in lines[-1] and not is_in_words:
        return " "
    if mark:
        return mark
    # One column of names or addresses must not be split, so the words have to line up.
    widths = {len(line) for line in words}
    return " " if len(widths) == 1 and widths.pop() > (1 if any(map(is_value, words[-1])) else 2) else ","


def _width(rows: list[Row]) -> int:
    """Count the first row's cells, less those at the end that are empty in every row."""
    return min(len(rows[0].cells), max(row.width for row in rows))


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
    if names_flags(rows):
        return True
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
