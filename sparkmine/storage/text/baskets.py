"""Text with one basket a line. There is no checking scan: a bad line fails the job that reads it."""

import re
from collections import Counter
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.errors import InputError
from sparkmine.storage.input_files import InputFiles, suffix
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.cell_types import is_value
from sparkmine.storage.text.head import Head, Row, first_head, has_cells, read_head
from sparkmine.storage.text.layout import SEPARATORS, count_titles, without_quoted, words_and_values_over_values
from sparkmine.storage.text.records import (
    SKIPPED_LINE_RECURS,
    describe_problem,
    fail,
    join_quoted_lines,
    read_lines,
    split_records,
)

_COLUMN_NAME = re.compile(
    r"(basket|cart|customer|invoice|item|order|product|receipt|sku|transaction|user|t?id)"
    r"(s|\(s\))?[ _]?(id|no|number|name|code|\d+)?",
    re.IGNORECASE,
)
_MAX_TITLE_LINES = 6


def read_text_baskets(files: InputFiles, options: ReadOptions) -> tuple[DataFrame, dict[str, Any]]:
    """Return the column `items` and what was detected."""
    head = first_head(files, options.encoding)
    skip = options.skip_rows or 0
    lines = read_lines(files, options.encoding)
    separator = options.separator or _find_separator(head, skip, lines)
    rows = head.rows(separator, skip)
    if options.header is None and rows:
        _refuse_table(head, rows)
    if options.skip_rows is None and not options.header:
        _refuse_title(head, rows)

    above = _lines_above(files, options, separator)
    multiline = any(row.stop - row.start > 1 for row in rows)
    records = split_records(join_quoted_lines(lines) if multiline else lines, separator, set(above))
    if above:
        if records.where("above").count() > len(above):
            raise InputError(f"{files.name} {SKIPPED_LINE_RECURS}")
        records = records.where(~F.col("above"))

    problem = F.col("problem")
    if not options.separator:
        # The separator was detected from the first lines, and later lines may use another.
        seen = {separator, *"".join(without_quoted(head.lines[skip:]))}
        is_lone = F.lit(True) if separator == " " else F.size("cells") == 1
        for mark in sorted(set(SEPARATORS) - seen):
            is_foreign = is_lone & F.col("line").contains(mark) & ~F.col("line").contains('"')
            message = f"has {mark!r} in a line, but the first lines are split at {separator!r}. Set `separator`"
            problem = F.coalesce(problem, F.when(is_foreign, message))
    items = F.when(problem.isNull(), F.array_remove("cells", "")).otherwise(fail(describe_problem(problem)))
    detected = {"separator": separator, "encoding": options.encoding, "header": bool(options.header), "skip_rows": skip}
    return records.select(items.alias("items")), detected


def _find_separator(head: Head, skip: int, all_lines: DataFrame) -> str:
    """Take the mark that most lines have. A CSV sniffer cannot, since it needs rows of equal length."""
    lines = [line.strip() for line in without_quoted(head.lines[skip:])]
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    most = max(counts.values())
    mark = next(mark for mark in SEPARATORS if 2 * counts[mark] >= most) if most else ","
    spaced = [line.split() for line in lines if " " in line and mark not in line]
    are_numbers = 2 * sum(all(map(is_value, words)) for words in spaced) > len(spaced)
    if len(spaced) <= (1 if are_numbers else 10) * most:
        return mark
    # Most lines are words with spaces between them: lone items, or baskets.
    if suffix(head.file) in (".csv", ".tsv") and not are_numbers:
        if most or not all_lines.where(F.col("line").contains(mark)).isEmpty():
            return mark
    elif not most:
        return " "
    raise InputError(
        f"{head.name} has lines such as {' '.join(spaced[0])[:60]!r}, which may be one item or several. "
        f"Set `separator` to space or to {mark!r}."
    )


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
            f"{head.name} looks like a table with the header {', '.join(names[:12])}. Name its columns with "
            "`basket` and `item`. If each line is a basket, set `header`: true skips this line, "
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


def _lines_above(files: InputFiles, options: ReadOptions, separator: str) -> list[str]:
    """Return every file's skipped lines and header, empty rows aside."""
    if not options.skip_rows and not options.header:
        return []
    skip, above = options.skip_rows or 0, []
    for file in files.files:
        head = read_head(files, file, options.encoding)
        header = head.rows(separator, skip)[:1] if options.header else []
        above += head.lines[: header[0].stop if header else skip]
    return [line for line in above if has_cells(line, separator)]
