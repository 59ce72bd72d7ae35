"""Text with one basket a line. There is no checking scan: a bad line fails the job that reads it."""

import re
from dataclasses import replace
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import folded
from sparkmine.errors import InputError
from sparkmine.storage.input_files import TextFiles
from sparkmine.storage.item_lists import PADDING, are_codes, split_list, whole_codes
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.basket_layout import BasketLayout, basket_layout
from sparkmine.storage.text.column_types import is_format_1
from sparkmine.storage.text.head import Head, first_head, has_cells, read_head
from sparkmine.storage.text.layout import SEPARATORS, without_quoted
from sparkmine.storage.text.records import (
    OPEN_QUOTE,
    SKIPPED_LINE_RECURS,
    describe_problem,
    fail,
    join_quoted_lines,
    leading_cells,
    read_lines,
    split_records,
)


def read_text_baskets(files: TextFiles, options: ReadOptions, like: dict[str, Any]) -> tuple[DataFrame, dict[str, Any]]:
    """Return the column `items`, after any columns that a header names before them, and what was detected."""
    head, skip = first_head(files, options.encoding), options.skip_rows or 0
    lines = read_lines(files, options.encoding, compose=not is_format_1(like))
    layout = basket_layout(head, options, lines, find_lists=not like or "item_separator" in like)
    rows = head.rows(layout.separator, skip)

    above = _lines_above(files, replace(options, header=layout.header), layout.separator)
    multiline = any(row.stop - row.start > 1 for row in rows)
    records = split_records(join_quoted_lines(lines) if multiline else lines, layout.separator, set(above))
    if above:
        if records.where("above").count() > len(above):
            raise InputError(f"{files.name} {SKIPPED_LINE_RECURS}")
        records = records.where(~F.col("above"))

    items, problem = _items(layout)
    if not options.separator and not layout.item_separator:
        problem = F.coalesce(problem, *_other_separators(head, skip, layout.separator))
    sample = [cell for row in rows[layout.header :] for cell in row.cells[len(layout.leading) :] if cell not in PADDING]
    if layout.item_separator:
        sample = re.findall(r"[\w.]+", " ".join(sample))
    if are_codes(sample) and (layout.separator != " " or any(item.endswith(".0") for item in sample)):
        items = F.when(F.col("line").contains(".0"), whole_codes(items)).otherwise(items)

    named = {folded(name): F.get("cells", n).alias(name) for n, name in enumerate(layout.leading) if name}
    named["items"] = F.when(problem.isNull(), items).otherwise(fail(describe_problem(problem))).alias("items")
    detected = {"separator": layout.separator, "encoding": options.encoding, "header": layout.header, "skip_rows": skip}
    notes = {"columns_before_items": len(layout.leading), "item_separator": layout.item_separator}
    return records.select(*named.values()), detected | {key: note for key, note in notes.items() if note} | {
        "columns": {}
    }


def _items(layout: BasketLayout) -> tuple[Column, Column]:
    """Give a record's items, and its problem."""
    cells, problem, skipped = F.col("cells"), F.col("problem"), len(layout.leading)
    cells = F.slice(cells, skipped + 1, F.size(cells)) if skipped else cells
    if layout.numbered:
        return F.filter(cells, lambda cell: ~cell.isin(*PADDING)), problem
    cells = F.array_remove(cells, "")
    if not layout.item_separator:
        return cells, problem
    # A list that lacks the quotes of a cell was cut up at its own commas, so it is taken from the line.
    rest = F.regexp_replace(F.concat("line", F.lit(layout.separator)), leading_cells(layout.separator, skipped), "")
    rest = F.rtrim(rest, F.lit(f"{layout.separator} "))
    is_quoted = rest.startswith('"')
    listed = F.when(is_quoted & (F.size(cells) <= 1), F.coalesce(F.get(cells, 0), F.lit(""))).otherwise(rest)
    return split_list(listed, layout.item_separator), F.when(is_quoted | (problem != OPEN_QUOTE), problem)


def _other_separators(head: Head, skip: int, separator: str) -> list[Column]:
    """The separator was detected from the first lines. Give a problem for a later line that uses another."""
    seen = {separator, *"".join(without_quoted(head.lines[skip:]))}
    is_unsplit = (F.lit(True) if separator == " " else F.size("cells") == 1) & ~F.col("line").contains('"')
    message = "has {!r} in a line, but the first lines are split at {!r}. Set `separator`"
    return [
        F.when(F.col("line").contains(mark) & is_unsplit, message.format(mark, separator))
        for mark in sorted(set(SEPARATORS) - seen)
    ]


def _lines_above(files: TextFiles, options: ReadOptions, separator: str) -> list[str]:
    """Return every file's skipped lines and header, empty rows aside."""
    if not options.skip_rows and not options.header:
        return []
    skip, above = options.skip_rows or 0, []
    for file in files.files:
        head = read_head(files, file, options.encoding)
        header = head.rows(separator, skip)[:1] if options.header else []
        above += head.lines[: header[0].stop if header else skip]
    return [line for line in above if has_cells(line, separator)]
