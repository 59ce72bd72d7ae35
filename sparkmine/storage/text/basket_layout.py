"""Detect, from its first lines, how a text file holds one basket a line."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.errors import InputError
from sparkmine.storage.input_files import suffix
from sparkmine.storage.item_lists import ITEMS_NAME, is_bracketed, item_slots, list_separator
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.cell_types import is_value
from sparkmine.storage.text.head import Head, Row
from sparkmine.storage.text.layout import (
    FLAGS,
    SEPARATORS,
    count_titles,
    names_flags,
    without_quoted,
    words_and_values_over_values,
)
from sparkmine.storage.text.records import leading_cells

_COLUMN_NAME = re.compile(
    r"(basket|cart|customer|invoice|item|order|product|receipt|sku|transaction|user|t?id)"
    r"(s|\(s\))?[ _]?(id|no|number|name|code|\d+)?",
    re.IGNORECASE,
)
_MAX_TITLE_LINES = 6
_MAX_LEADING_COLUMNS = 10


@dataclass(frozen=True)
class BasketLayout:
    separator: str
    header: bool
    leading: tuple[str, ...] = ()
    """The name, or "", of each column before the items, such as a basket's id or size."""
    item_separator: str | None = None
    """What stands between the items, if they are a list in one cell."""
    numbered: bool = False
    """Whether the items are in numbered columns, which a short basket pads."""


def basket_layout(head: Head, options: ReadOptions, lines: DataFrame, *, find_lists: bool) -> BasketLayout:
    """Without `find_lists`, a cell is a list only if it is in brackets."""
    skip = options.skip_rows or 0
    separator = options.separator or _find_separator(head, skip, lines)
    rows, layout = head.rows(separator, skip), BasketLayout(separator, bool(options.header))
    if not rows:
        return layout
    _refuse_flags(head, rows, options.header)
    if listed := _bracketed_lists(head, rows, layout, options.header):
        return listed
    if options.header is not False and (named := _named_columns(head, rows, layout)):
        layout = named
    else:
        if options.header is None:
            _refuse_table(head, rows)
        if options.skip_rows is None and not options.header:
            _refuse_title(head, rows)
        if options.header is not False and _starts_with_size_or_id(rows[layout.header :]):
            layout = replace(layout, leading=("",))
    baskets = [list(filter(None, row.cells[len(layout.leading) :])) for row in rows[layout.header :]]
    cells = [basket[0] for basket in baskets if basket]
    if find_lists and all(len(basket) < 2 for basket in baskets) and (mark := list_separator(cells)):
        return replace(layout, item_separator=mark) if 5 * sum(mark in cell for cell in cells) >= len(cells) else layout
    return layout


def _find_separator(head: Head, skip: int, all_lines: DataFrame) -> str:
    """Take the mark that most lines have. A CSV sniffer cannot, since it needs rows of equal length."""
    lines = [
        re.sub(r"(?<![^,;|\t])(\[.*\]|\{.*\}|\(.*\))$", "q", line.strip()) for line in without_quoted(head.lines[skip:])
    ]
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    most = max(counts.values())
    mark = next(mark for mark in SEPARATORS if 2 * counts[mark] >= most) if most else ","
    # In a table, every line has the separator equally often, and another mark may stand between a cell's items.
    even = [mark for mark in SEPARATORS if counts[mark] > 2 and len({line.count(mark) for line in lines}) == 1]
    mark = even[0] if even and counts[mark] < len(lines) else mark
    spaced = [line.split() for line in lines if " " in line and mark not in line]
    are_numbers = 2 * sum(all(map(is_value, words)) for words in spaced) > len(spaced)
    if len(spaced) <= (1 if are_numbers else 10) * most:
        return mark
    # Most lines are words with spaces between them: lone items, or baskets.
    if suffix(head.file) in (".csv", ".tsv", ".zip") and not are_numbers:
        if most or not all_lines.where(F.col("line").contains(mark)).isEmpty():
            return mark
    elif not most:
        return " "
    raise InputError(
        f"{head.name} has lines such as {' '.join(spaced[0])[:60]!r}, which may be one item or several. "
        f"Set `separator` to space or to {mark!r}."
    )


def _refuse_flags(head: Head, rows: list[Row], header: bool | None) -> None:
    cells = {cell.lower() for row in rows for cell in row.cells[1:]}
    is_bare = (
        len(rows) > 2 and cells <= FLAGS - {""} and {len(row.cells) for row in rows} == {max(4, len(rows[0].cells))}
    )
    if is_bare or (header is not False and names_flags(rows)):
        raise InputError(
            f"{head.name} looks like a table with a yes-or-no column for each item. Name those with `item_columns`."
        )


def _bracketed_lists(head: Head, rows: list[Row], layout: BasketLayout, header: bool | None) -> BasketLayout | None:
    """Recognise lines that end in a list such as ['tea', 'jam'], with or without the quotes of a cell."""
    texts = ["\n".join(head.lines[row.start : row.stop]).rstrip(f"{layout.separator} ") for row in rows]
    for n in range(min(_MAX_LEADING_COLUMNS, len(rows[-1].cells))):
        rests = [re.sub(leading_cells(layout.separator, n), "", text) for text in texts]
        lists = [
            row.cells[n] if rest[:1] == '"' and len(row.cells) == n + 1 else rest
            for row, rest in zip(rows, rests, strict=True)
        ]
        if is_bracketed(lists[-1]) and all(
            is_bracketed(each) or row.filled <= n for row, each in zip(rows[1:], lists[1:], strict=True)
        ):
            header = not is_bracketed(lists[0]) if header is None else header
            leading = (*(rows[0].cells if header else ()), *[""] * n)[:n]
            return BasketLayout(layout.separator, header, leading, list_separator(lists[header:]) or ",")
    return None


def _named_columns(head: Head, rows: list[Row], layout: BasketLayout) -> BasketLayout | None:
    """Recognise a header that ends in `Item 1, Item 2`, in pandas' `0, 1, 2`, or in `items` above longer rows."""
    names, below = rows[0].cells[: rows[0].width], [row.cells for row in rows[1:]]
    items = _items(rows[1:])
    if ITEMS_NAME.fullmatch(names[-1]) and names[-1] not in items:
        is_ragged = len(names) == 1 or any(row.width > len(names) for row in rows)
        return replace(layout, header=True, leading=tuple(names[:-1])) if is_ragged else None
    slots = item_slots(names, below)
    if not below or slots.stop != len(names) or any(map(is_value, names[: slots.start])):
        return None
    if names[slots.start] == "0" and not layout.header:
        # pandas pads every row to the header's length, and does not write spaces between cells.
        if layout.separator == " " or any(len(cells) != len(names) for cells in below):
            return None
        if not slots.start and items.keys() & names and not any(item.endswith(".0") for item in items):
            raise InputError(
                f"{head.name} starts with {', '.join(names[:5])}, which may be a basket or the column numbers that "
                "pandas writes. Set `header`: true skips this line, false keeps it."
            )
    return replace(layout, header=True, leading=tuple(names[: slots.start]), numbered=True)


def _starts_with_size_or_id(rows: list[Row]) -> bool:
    """Among items that are numbers too, only many rows are proof."""
    if len(rows) < 3 or not all(row.cells[0].isdecimal() for row in rows):
        return False
    firsts, items = [int(row.cells[0]) for row in rows], [cell for row in rows for cell in row.cells[1:] if cell]
    are_sizes = firsts == [row.filled - 1 for row in rows]
    if items and 2 * sum(map(is_value, items)) < len(items):
        return are_sizes or len(set(firsts)) == len(firsts)
    are_ids = firsts == list(range(firsts[0], firsts[0] + len(rows)))
    return len(rows) >= 20 and bool(items) and (are_sizes or are_ids)


def _items(rows: list[Row]) -> Counter[str]:
    return Counter(cell for row in rows for cell in row.cells if cell)


def _refuse_table(head: Head, rows: list[Row]) -> None:
    """A header is a first row that looks unlike the rest, and whose cells are never seen again."""
    rows = rows[count_titles(rows) :]
    first, below = rows[0], _items([row for row in rows if row.cells != rows[0].cells])
    names = [cell for cell in first.cells if cell]
    if not below or any(map(is_value, names)) or 2 * sum(name in below for name in names) >= len(names):
        return
    is_grid = len(names) > 1 and sum(len(row.cells) == len(first.cells) for row in rows) >= 0.9 * len(rows)
    items_recur = len(rows) >= 10 and below.total() >= 2 * len(below)
    is_named = 2 * sum(bool(_COLUMN_NAME.fullmatch(name)) for name in names) >= len(names)
    are_items = any(_COLUMN_NAME.fullmatch(item) for item in below)
    if (is_named and not are_items) or (is_grid and (items_recur or words_and_values_over_values(rows)[0])):
        raise InputError(
            f"{head.name} looks like a table with the header {', '.join(names[:12])}. If each row is one item, name "
            "its columns with `basket` and `item`. If one column lists a row's items, name it with `items`; if "
            "several hold them, with `item_columns`. If every cell is an item, set `header`: true skips this line, "
            "false keeps it."
        )


def _refuse_title(head: Head, rows: list[Row]) -> None:
    """A title cannot be told from a basket for certain, so it is never skipped unasked."""
    gaps = [n for n in range(1, len(rows)) if rows[n].start > rows[n - 1].stop]
    if rows and re.fullmatch(r"sep=.|```\w*|# .*", head.lines[rows[0].start].strip()):
        stop = next((row.start for row in rows[1:] if not row.cells[0].startswith("#")), rows[-1].stop)
    elif gaps and gaps[0] <= _MAX_TITLE_LINES and len(gaps) == 1:
        top, below = _items(rows[: gaps[0]]), _items(rows[gaps[0] :])
        is_prose = any(len(line.split()) > 1 for line in head.lines[: rows[gaps[0]].start])
        if not is_prose or top.keys() & below.keys() or all(map(is_value, top)):
            return
        stop = rows[gaps[0]].start
    else:
        return
    raise InputError(
        f"{head.name} starts with {head.lines[rows[0].start][:60]!r}, which looks like a title. "
        f"Set `skip_rows` to {stop} to skip it, or to 0 if it is a basket."
    )
