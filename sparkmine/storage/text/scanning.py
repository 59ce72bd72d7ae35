"""The records of a text table, and the one scan that checks them and finds the shapes of their cells."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from sparkmine.engine.failures import shown
from sparkmine.errors import InputError, LimitError
from sparkmine.storage.input_files import TextFiles
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text import cell_types
from sparkmine.storage.text.head import LINE_TOO_LONG, has_cells, read_head
from sparkmine.storage.text.layout import TableLayout, table_layout
from sparkmine.storage.text.records import (
    OPEN_QUOTE,
    describe_problem,
    join_quoted_lines,
    may_be_decomposed,
    read_lines,
    split_records,
)
from sparkmine.storage.text.usual_lines import TOTAL, usual_lines


@dataclass
class _FileGroup:
    """Files whose columns stand in the same order."""

    files: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    """Their title and header lines."""


@dataclass(frozen=True)
class Cells:
    """What the scan found in one column."""

    shapes: set[str]
    """Those of its values. An amount counts as the number in it."""
    has_amounts: bool
    units: set[str]
    """Up to two of its units, and "" if a number other than zero has none."""
    strays: int
    """The cells that are neither values nor missing."""
    stray: str
    """One of those, and `stray_line` is its line."""
    stray_line: str
    has_codes: bool


class TableScan:
    """Scans the files when it is made. It scans again only if it meets something that the first lines did not show."""

    def __init__(
        self,
        files: TextFiles,
        layout: TableLayout,
        options: ReadOptions,
        samples: dict[int, set[str]],
        *,
        may_compose: bool,
    ) -> None:
        """`samples` has the first cells of each column that may get a type, by its position."""
        self.files, self.layout, self.options = files, layout, options
        self.groups = _group_files(files, layout, options)
        self.above = [line for group in self.groups.values() for line in group.above]
        self.multiline = self.compose = False
        amounts = {n for n, sample in samples.items() if "amount" in cell_types.shapes_of(sample)}
        while True:
            may_be_usual = len(self.groups) == 1 and not amounts and not options.missing_values
            usual = usual_lines(layout, samples, self.above) if may_be_usual else None
            found = _summarize(
                self.records(unsplit=usual.pattern if usual else None), samples, amounts, len(layout.names)
            )
            shapes = {
                n: cell_types.shapes_in(found[f"shapes{n}"]) | (usual.shapes[n] if usual else set()) for n in samples
            }
            needed = (
                self.multiline or bool(found.open_quote),
                self.compose or (may_compose and bool(found.decomposed)),
                amounts | {n for n in samples if "amount" in shapes[n]},
            )
            if needed == (self.multiline, self.compose, amounts):
                break
            self.multiline, self.compose, amounts = needed
        _refuse_problems(found, files.name)
        self.found = found
        self.columns = {n: _cells(found, n, shapes[n], n in amounts) for n in samples}

    def records(self, *, plain: bool = False, unsplit: str | None = None) -> DataFrame:
        """Return each record with its cells as text columns c0, c1, ..., in the first file's order."""
        files, groups, layout, options = self.files, self.groups, self.layout, self.options
        width = len(layout.names)
        size = F.array_size("cells")
        has_extra = F.when(size > width, F.array_join(F.slice("cells", width + 1, size), "") != "")
        misfit = F.when(
            ~F.col("above") & ((size < width) | has_extra),
            F.format_string(
                f"has a row of %d cells where the table has {width}. Correct it, or set `separator` or `skip_rows`",
                size,
            ),
        )
        parts = []
        for names, group in groups.items():
            lines = read_lines(files, options.encoding, group.files if len(groups) > 1 else None, compose=self.compose)
            lines = join_quoted_lines(lines) if self.multiline else lines
            records = split_records(lines, layout.separator, set(group.above), plain=plain, unsplit=unsplit)
            is_total = F.coalesce(F.get("cells", 0).rlike(rf"\A{TOTAL}\z"), F.lit(False)) & ~F.col("above")
            records = records.where(~is_total) if options.total_row == "drop" else records
            positions = {name: position for position, name in enumerate(names)}
            cells = [f"nullif(get(cells, {positions[name]}), '') AS c{n}" for n, name in enumerate(layout.keys)]
            is_plain = F.col("above") | (F.array_join("cells", layout.separator) == F.col("line"))
            checks = {"problem": F.coalesce("problem", misfit), "is_total": is_total, "is_plain": is_plain}
            ends = f"coalesce(array_size(cells), {width}) AS size", f"get(cells, {width - 1}) = '' AS ends_blank"
            kept = "file", "folders", "line", "above", *checks
            parts.append(records.withColumns(checks).selectExpr(*kept, *ends, *cells))
        table = reduce(DataFrame.union, parts)
        missing: list[Any] = list(options.missing_values)
        return table.replace(missing, None, [f"c{n}" for n in range(width)]) if missing else table


def _group_files(files: TextFiles, first: TableLayout, options: ReadOptions) -> dict[tuple[str, ...], _FileGroup]:
    """Group the files by the order of their columns, since Spark would match columns by position."""
    options = replace(options, separator=first.separator, header=True if first.header else options.header)
    usual_top = [*first.titles, first.header, *first.below_header]
    groups: dict[tuple[str, ...], _FileGroup] = {}
    for file in files.files:
        layout = first
        if len(files.files) > 1 and read_head(files, file, options.encoding, 2048).lines[: len(usual_top)] != usual_top:
            head = read_head(files, file, options.encoding)
            if not head.rows(first.separator):
                continue
            layout = table_layout(head, options)
        if sorted(layout.keys) != sorted(first.keys):
            raise InputError(
                f"{shown(file)} has the columns {list(layout.names)}, but the first file has "
                f"{list(first.names)}. Choose files with the same columns, or set `header`."
            )
        group = groups.setdefault(layout.keys, _FileGroup())
        group.files.append(file)
        group.above += [title for title in layout.titles if has_cells(title, first.separator)]
        group.above += [layout.header, *layout.below_header] if layout.header else []
    return groups


def _summarize(records: DataFrame, samples: dict[int, set[str]], amounts: set[int], width: int) -> Row:
    """Find, in one pass, a malformed row and the shapes of the cells in each column."""
    values = {n: cell_types.bare_amount(f"c{n}") if n in amounts else f"c{n}" for n in samples}
    bits = [f"IF(above, 0, {cell_types.shape_bit(values[n], samples[n])}) AS bit{n}" for n in samples]
    units = [f"IF(above, NULL, {cell_types.unit(f'c{n}')}) AS unit{n}" for n in amounts]
    summaries = [
        "count_if(NOT above) AS rows",
        "count_if(above) AS above",
        "count_if(is_total) AS totals",
        "count_if(NOT is_plain) = 0 AS is_plain",
        "bool_or(decomposed) AS decomposed",
        "min(message) AS problem",
        f"min(IF(problem = '{OPEN_QUOTE}', message, NULL)) AS open_quote",
        "min(IF(above, NULL, size)) < max(IF(above, NULL, size)) AS is_ragged",
        "bool_or(NOT above AND ends_blank) AS ends_blank",
        f"min(IF(NOT above AND size > {width} AND NOT ends_blank, left(line, 120), NULL)) AS long_row",
    ]
    for n in samples:
        is_stray = f"bit{n} = {cell_types.TEXT_BIT}"
        # The first letter says whether the cell is a code, so that one aggregate finds a code if there is any.
        stray = (
            rf"concat(IF(c{n} RLIKE r'\A(?:{cell_types.CODE})\z', 'c', 'w'), left(c{n}, 40), chr(0), left(line, 120))"
        )
        summaries += [
            f"bit_or(bit{n}) AS shapes{n}",
            f"count_if({is_stray}) AS strays{n}",
            f"min(IF({is_stray}, {stray}, NULL)) AS stray{n}",
        ]
    for n in amounts:
        summaries.append(f"array(min(unit{n}), min(nullif(unit{n}, '')), max(unit{n})) AS units{n}")
    added = {"message": describe_problem(F.col("problem")), "decomposed": may_be_decomposed(F.col("line"))}
    return records.withColumns(added).selectExpr("*", *bits, *units).selectExpr(*summaries).collect()[0]


def _cells(found: Row, n: int, shapes: set[str], has_amounts: bool) -> Cells:
    stray, _, line = (found[f"stray{n}"] or "").partition("\0")
    units = set(found[f"units{n}"]) - {None} if has_amounts else set()
    return Cells(shapes - {"text"}, has_amounts, units, found[f"strays{n}"], stray[1:], line, stray[:1] == "c")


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
