"""Settle the type of each column of a text table, from what the scan found in it."""

import re
from typing import Any, NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkmine.columns import folded
from sparkmine.engine.progress import log
from sparkmine.errors import InputError
from sparkmine.storage.text import cell_types
from sparkmine.storage.text.scanning import TableScan
from sparkmine.storage.text.usual_lines import TOTAL

TEXT = {"type": "text"}
_RARE = 0.05
_MOST_CATEGORIES = 20


class ColumnTypes(NamedTuple):
    converted: dict[int, Column]
    """The columns that do not stay text, by position."""
    readings: dict[str, Any]
    """How each of those was read, by name."""
    kept_as_text: dict[str, str]
    """For each column that has values and stays text, the reason."""


def is_format_1(like: dict[str, Any]) -> bool:
    """A model saved in format 1 holds booleans, amounts and accents as the text that its file had."""
    return like.get("format") == "text" and "columns" not in like


def fitted_readings(like: dict[str, Any]) -> dict[str, Any]:
    return {folded(name): reading for name, reading in like.get("columns", {}).items()}


def column_types(scan: TableScan, like: dict[str, Any]) -> ColumnTypes:
    layout, options, fitted = scan.layout, scan.options, fitted_readings(like)
    keys, types = layout.keys, ColumnTypes({}, {}, {})
    clean = {keys[n]: cells.shapes for n, cells in scan.columns.items() if not cells.strays}
    # Format 1 recorded one decimal mark for the whole file.
    earlier = {key: fitted.get(key, like).get("decimal") for key in keys}
    marks = cell_types.decimal_marks(clean, options.decimal, earlier, layout.separator)
    for n, cells in scan.columns.items():
        name, key, shapes = layout.names[n], keys[n], cells.shapes
        where = f"Column {name!r} of {scan.files.name}"
        if not shapes:
            continue
        if reason := _reason_for_text(scan, n, key in marks, where):
            log.warning("The column %r is read as text, because of %r.", name, reason)
            types.kept_as_text[name] = reason
        elif key in marks:
            unit = max(cells.units, default="") or None
            if fitted.get(key, {}).get("unit") == "%" and not unit:
                log.warning("The column %r had percentages at fitting and has none here: 0.05 stands for 5%%.", name)
            cell = F.expr(cell_types.bare_amount(f"c{n}")) if cells.has_amounts else F.col(f"c{n}")
            types.converted[n] = cell_types.number(cell, shapes, marks[key], unit, where)
            types.readings[name] = {"type": "number", "decimal": marks[key]} | ({"unit": unit} if unit else {})
        elif cell_types.are_dates(shapes):
            order = cell_types.date_order(shapes, options.date_order, fitted.get(key, {}).get("date_order"), where)
            types.converted[n] = cell_types.date(F.col(f"c{n}"), shapes, order, where)
            types.readings[name] = {"type": "date", "date_order": order}
        else:
            types.converted[n], types.readings[name] = F.col(f"c{n}").try_cast("boolean"), {"type": "boolean"}
    return types


def _reason_for_text(scan: TableScan, n: int, has_mark: bool, where: str) -> str | None:
    """Say why a column stays text. A column of quantities never does: it is refused."""
    cells, keep = scan.columns[n], "To keep the column as text, name it in `text_columns`."
    are_numbers, units = cell_types.are_numbers(cells.shapes), cells.units
    if cells.strays and (are_numbers or cell_types.are_dates(cells.shapes)) and _are_mistakes(scan, n):
        first = [row.cells[n : n + 1] for row in scan.layout.sample[:2]]
        skip = " If that line belongs to the header, set `skip_below_header`." if [cells.stray] in first else ""
        raise InputError(
            f"{where} holds {'numbers' if are_numbers else 'dates'}, but also {cells.stray!r}.{skip} If that means "
            f"no value, add it to `missing_values`. {keep} The line: {cells.stray_line}"
        )
    if cells.strays:
        return cells.stray
    mix = f"a mix of {' and '.join(sorted(cells.shapes))}"
    if are_numbers and not has_mark:
        raise InputError(f"{where} has numbers that do not all fit one `decimal` mark: {mix}. {keep}")
    # A plain number among prices is a price, but 5 among percentages may be 5% or 500%.
    if len(units if "%" in units else units - {""}) > 1:
        mix = f"a mix of {' and '.join(sorted(unit or 'plain numbers' for unit in units))}"
        # Sizes such as 500 g and 1 kg are categories.
        if units & set(cell_types.MEASURES):
            return mix
        raise InputError(f"{where} has {mix}, which cannot be compared. Give them one unit. {keep}")
    return None if are_numbers or cell_types.are_dates(cells.shapes) or cells.shapes == {"boolean"} else mix


def _are_mistakes(scan: TableScan, n: int) -> bool:
    """Tell stray cells among quantities from codes such as C536379, or categories such as 1, 2 and X."""
    cells = scan.columns[n]
    are_whole = cells.shapes <= {"whole", "code"} and not cells.has_amounts
    is_rare = cells.strays <= _RARE * scan.found.rows
    if re.fullmatch(TOTAL, cells.stray):
        return False
    if cells.has_codes:
        # A second header such as q1, q2 is above numbers only.
        is_header = cells.strays <= len(scan.files.files) and scan.layout.sample[0].cells[n : n + 1] == [cells.stray]
        return (is_header and not cells.stray.isdigit()) or (not are_whole and (is_rare or cells.strays <= 2))
    values = [cell for row in scan.layout.sample for cell in row.cells[n : n + 1] if cell_types.is_value(cell)]
    return is_rare or not are_whole or len(set(values)) > min(_MOST_CATEGORIES, max(1, len(values) // 2))
