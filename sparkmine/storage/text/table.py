"""Delimited text as a typed table, checked by one scan."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import find_column, folded
from sparkmine.errors import InputError
from sparkmine.storage.input_files import TextFiles
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text import cell_types
from sparkmine.storage.text.column_types import TEXT, column_types, fitted_readings, is_format_1
from sparkmine.storage.text.head import first_head
from sparkmine.storage.text.layout import TableLayout, table_layout
from sparkmine.storage.text.records import SKIPPED_LINE_RECURS
from sparkmine.storage.text.scanning import TableScan


def read_text_table(
    files: TextFiles, options: ReadOptions, is_typed: Callable[[str], bool], like: dict[str, Any]
) -> tuple[DataFrame, dict[str, Any]]:
    """Return the table and what was detected about it."""
    options = replace(options, missing_values=options.missing_values or like.get("missing_values", ()))
    layout = table_layout(first_head(files, options.encoding), options)
    names = T.StructType([T.StructField(name, T.StringType()) for name in layout.names])
    as_text = {folded(find_column(names, name, "text_columns")) for name in options.text_columns}
    as_text |= {key for key, reading in fitted_readings(like).items() if reading == TEXT}
    wanted = [n for n, key in enumerate(layout.keys) if is_typed(key)]
    samples = _samples(layout, [n for n in wanted if layout.keys[n] not in as_text], options, like)

    scan = TableScan(files, layout, options, samples, may_compose=not is_format_1(like))
    if options.total_row is None and 0 < scan.found.totals <= len(files.files) < scan.found.rows:
        raise InputError(
            f"{files.name} has a row that starts with Total, which may sum up the others. "
            "Set `total_row` to drop or keep."
        )
    repeats = scan.found.above - len(scan.above)
    has_titles = any(title.strip() for title in layout.titles)
    if repeats > 0 and (options.skip_below_header or (has_titles and (options.skip_rows or not layout.header))):
        raise InputError(f"{files.name} {SKIPPED_LINE_RECURS}")

    types = column_types(scan, like)
    cells = (types.converted.get(n, F.col(f"c{n}")).alias(name) for n, name in enumerate(layout.names))
    table = scan.records(plain=scan.found.is_plain).where(~F.col("above")).select(*cells, "folders.*")
    # A column with no value at all says nothing about how a later file's should be read.
    texts = {layout.names[n]: TEXT for n in wanted if n not in samples or layout.names[n] in types.kept_as_text}
    detected = {
        "separator": layout.separator,
        "encoding": options.encoding,
        "header": layout.header is not None,
        "skip_rows": len(layout.titles),
        "rows": scan.found.rows,
        "columns": texts | types.readings,
    }
    notes = {
        "titles": [title for title in layout.titles if title.strip()],
        "skipped_below_header": list(layout.below_header),
        "repeated_headers": max(repeats, 0),
        "quoted_newlines": scan.multiline,
        "missing_values": list(options.missing_values),
        "kept_as_text": types.kept_as_text,
    }
    return table, detected | {key: note for key, note in notes.items() if note}


def _samples(layout: TableLayout, wanted: list[int], options: ReadOptions, like: dict[str, Any]) -> dict[int, set[str]]:
    """Return the first cells of each wanted column that may get a type, by its position."""
    samples = {}
    for n in wanted:
        sample = {cell for row in layout.sample for cell in row.cells[n : n + 1]} - set(options.missing_values)
        was_text = is_format_1(like) and cell_types.shapes_of(sample) & {"boolean", "amount"}
        if cell_types.may_be_typed(sample) and not was_text:
            samples[n] = sample
    return samples
