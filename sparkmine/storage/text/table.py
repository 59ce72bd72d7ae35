"""Delimited text as a typed table, checked by one scan."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from sparkmine.columns import folded
from sparkmine.engine.failures import shown
from sparkmine.engine.progress import log
from sparkmine.errors import InputError, LimitError
from sparkmine.storage.input_files import InputFiles
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text import cell_types
from sparkmine.storage.text.head import LINE_TOO_LONG, first_head, has_cells, read_head
from sparkmine.storage.text.layout import TableLayout, table_layout
from sparkmine.storage.text.records import (
    OPEN_QUOTE,
    SKIPPED_LINE_RECURS,
    describe_problem,
    join_quoted_lines,
    read_lines,
    split_records,
)
from sparkmine.storage.text.usual_lines import TOTAL, usual_lines

_TEXT = {"type": "text"}


@dataclass
class _FileGroup:
    """Files whose columns stand in the same order."""

    files: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    """Their title and header lines."""


def read_text_table(
    files: InputFiles, options: ReadOptions, is_typed: Callable[[str], bool], like: dict[str, Any]
) -> tuple[DataFrame, dict[str, Any]]:
    """Return the table and what was detected about it."""
    layout = table_layout(first_head(files, options.encoding), options)
    groups = _group_files(files, layout, options)
    fitted = {folded(name): how for name, how in like.get("columns", {}).items()}
    wanted = [n for n, name in enumerate(_folded(layout.names)) if is_typed(name) and fitted.get(name) != _TEXT]
    samples = {n: {cell for row in layout.sample for cell in row.cells[n : n + 1]} for n in wanted}
    to_type = {n: sample for n, sample in samples.items() if cell_types.may_be_typed(sample)}
    above = [line for group in groups.values() for line in group.above]
    usual = usual_lines(layout, to_type, above) if len(groups) == 1 else None

    for multiline in (False, True):
        records = _records(files, groups, layout, options, multiline, unsplit=usual.pattern if usual else None)
        scan = _scan(records, to_type, len(layout.names))
        if not scan.open_quote:
            break
    _refuse_problems(scan, files.name)

    if options.total_row is None and 0 < scan.totals <= len(files.files) < scan.rows:
        raise InputError(
            f"{files.name} has a row that starts with Total, which may sum up the others. "
            "Set `total_row` to drop or keep."
        )
    records = _records(files, groups, layout, options, multiline, plain=scan.is_plain)

    repeats = scan.above - len(above)
    if repeats > 0 and any(title.strip() for title in layout.titles) and (options.skip_rows or not layout.header):
        raise InputError(f"{files.name} {SKIPPED_LINE_RECURS}")

    shapes = {n: cell_types.shapes_in(scan[f"shapes{n}"]) | (usual.shapes[n] if usual else set()) for n in to_type}
    converted, columns = _convert(layout, shapes, options, like, files.name)
    cells = (converted.get(n, F.col(f"c{n}")).alias(name) for n, name in enumerate(layout.names))
    table = records.where(~F.col("above")).select(*cells, "folders.*")
    kept_as_text = {
        layout.names[n]: scan[f"word{n}"] or f"a mix of {' and '.join(sorted(shapes[n]))}"
        for n in to_type
        if shapes[n] and n not in converted
    }
    for name, example in kept_as_text.items():
        log.warning("The column %r is read as text, because of %r.", name, example)
    texts = {layout.names[n]: _TEXT for n in wanted if n not in converted and shapes.get(n, True)}
    detected = {
        "separator": layout.separator,
        "encoding": options.encoding,
        "header": layout.header is not None,
        "skip_rows": len(layout.titles),
        "rows": scan.rows,
    }
    notes = {
        "titles": [title for title in layout.titles if title.strip()],
        "repeated_headers": max(repeats, 0),
        "quoted_newlines": multiline,
        "kept_as_text": kept_as_text,
    }
    return table, detected | {key: note for key, note in notes.items() if note} | {"columns": texts | columns}


def _convert(
    layout: TableLayout, shapes: dict[int, set[str]], options: ReadOptions, like: dict[str, Any], source: str
) -> tuple[dict[int, Column], dict[str, Any]]:
    """Return the typed columns by position, and by name how each was read."""
    keys = _folded(layout.names)
    fitted = {folded(name): how for name, how in like.get("columns", {}).items()}
    # A result of format 1 has one decimal mark for the whole file, and holds true and false as text.
    is_format_1 = like.get("format") == "text" and "columns" not in like
    earlier = {key: fitted.get(key, like).get("decimal") for key in keys}
    marks = cell_types.decimal_marks({keys[n]: shapes[n] for n in shapes}, options.decimal, earlier, layout.separator)
    converted, columns = {}, {}
    for n, found in shapes.items():
        name, cell = layout.names[n], F.col(f"c{n}")
        where = f"Column {name!r} of {source}"
        if keys[n] in marks:
            converted[n] = cell_types.number(cell, found, marks[keys[n]], where)
            columns[name] = {"type": "number", "decimal": marks[keys[n]]}
        elif cell_types.are_dates(found):
            order = cell_types.date_order(found, options.date_order, fitted.get(keys[n], {}).get("date_order"), where)
            converted[n], columns[name] = (
                cell_types.date(cell, found, order, where),
                {"type": "date", "date_order": order},
            )
        elif found == {"boolean"} and not is_format_1:
            converted[n], columns[name] = cell.try_cast("boolean"), {"type": "boolean"}
    return converted, columns


def _folded(names: Collection[str]) -> tuple[str, ...]:
    return tuple(map(folded, names))


def _group_files(files: InputFiles, first: TableLayout, options: ReadOptions) -> dict[tuple[str, ...], _FileGroup]:
    """Group the files by the order of their columns, since Spark would match columns by position."""
    options = replace(options, separator=first.separator, header=True if first.header else options.header)
    usual_top = [*first.titles, first.header]
    groups: dict[tuple[str, ...], _FileGroup] = {}
    for file in files.files:
        layout = first
        if len(files.files) > 1 and read_head(files, file, options.encoding, 2048).lines[: len(usual_top)] != usual_top:
            head = read_head(files, file, options.encoding)
            if not head.rows(first.separator):
                continue
            layout = table_layout(head, options)
        if sorted(_folded(layout.names)) != sorted(_folded(first.names)):
            raise InputError(
                f"{shown(file)} has the columns {list(layout.names)}, but the first file has "
                f"{list(first.names)}. Choose files with the same columns, or set `header`."
            )
        group = groups.setdefault(_folded(layout.names), _FileGroup())
        group.files.append(file)
        group.above += [title for title in layout.titles if has_cells(title, first.separator)]
        group.above += [layout.header] if layout.header else []
    return groups


def _records(
    files: InputFiles,
    groups: dict[tuple[str, ...], _FileGroup],
    layout: TableLayout,
    options: ReadOptions,
    multiline: bool,
    *,
    plain: bool = False,
    unsplit: str | None = None,
) -> DataFrame:
    """Return each record with its cells as text columns c0, c1, ..., in the first file's order."""
    width = len(layout.names)
    size = F.array_size("cells")
    has_extra = F.when(size > width, F.array_join(F.slice("cells", width + 1, size), "") != "")
    misfit = F.when(
        ~F.col("above") & ((size < width) | has_extra),
        F.format_string(
            f"has a row of %d cells where the table has {width}. Correct it, or set `separator` or `skip_rows`", size
        ),
    )
    parts = []
    for names, group in groups.items():
        lines = read_lines(files, options.encoding, group.files if len(groups) > 1 else None)
        lines = join_quoted_lines(lines) if multiline else lines
        records = split_records(lines, layout.separator, set(group.above), plain=plain, unsplit=unsplit)
        is_total = F.coalesce(F.get("cells", 0).rlike(rf"\A{TOTAL}\z"), F.lit(False)) & ~F.col("above")
        records = records.where(~is_total) if options.total_row == "drop" else records
        positions = {name: position for position, name in enumerate(names)}
        cells = [f"nullif(get(cells, {positions[name]}), '') AS c{n}" for n, name in enumerate(_folded(layout.names))]
        checked = records.withColumns(
            {
                "problem": F.coalesce("problem", misfit),
                "is_total": is_total,
                "is_plain": F.col("above") | (F.array_join("cells", layout.separator) == F.col("line")),
            }
        )
        parts.append(
            checked.selectExpr(
                "file",
                "folders",
                "line",
                "above",
                "problem",
                "is_total",
                "is_plain",
                f"coalesce(array_size(cells), {width}) AS size",
                f"get(cells, {width - 1}) = '' AS ends_blank",
                *cells,
            )
        )
    return reduce(DataFrame.union, parts)


def _scan(records: DataFrame, to_type: dict[int, set[str]], width: int) -> Row:
    """Find, in one pass, a malformed row and the shapes of the cells in each column."""
    bits = [f"IF(above, 0, {cell_types.shape_bit(f'c{n}', to_type[n])}) AS bit{n}" for n in to_type]
    summaries = [
        "count_if(NOT above) AS rows",
        "count_if(above) AS above",
        "count_if(is_total) AS totals",
        "count_if(NOT is_plain) = 0 AS is_plain",
        "min(message) AS problem",
        f"min(IF(problem = '{OPEN_QUOTE}', message, NULL)) AS open_quote",
        "min(IF(above, NULL, size)) < max(IF(above, NULL, size)) AS is_ragged",
        "bool_or(NOT above AND ends_blank) AS ends_blank",
        f"min(IF(NOT above AND size > {width} AND NOT ends_blank, left(line, 120), NULL)) AS long_row",
        *(f"bit_or(bit{n}) AS shapes{n}" for n in to_type),
        *(f"min(IF(bit{n} = {cell_types.TEXT_BIT}, left(c{n}, 40), NULL)) AS word{n}" for n in to_type),
    ]
    described = records.withColumn("message", describe_problem(F.col("problem")))
    return described.selectExpr("*", *bits).selectExpr(*summaries).collect()[0]


def _refuse_problems(scan: Row, name: str) -> None:
    if problem := scan.open_quote or scan.problem:
        raise (LimitError if LINE_TOO_LONG in problem else InputError)(problem)
    # An extra empty cell is harmless, unless a stray separator may have shifted an empty last column into it.
    if scan.long_row and scan.ends_blank and scan.is_ragged:
        raise InputError(
            f"{name} has a row with more cells than others, so its values may be shifted. "
            f"Quote any cell that holds the `separator`. The line: {scan.long_row}"
        )
    if not scan.rows:
        raise InputError(f"{name} has a header but no rows. Set `header` to false if that line is a row.")
