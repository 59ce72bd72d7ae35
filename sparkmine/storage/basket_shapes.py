"""Baskets in a table: a cell that lists the items, a yes-or-no column for each item, or columns that hold items."""

import re
from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, folded, is_named_like_an_id, refuse_taken_names
from sparkmine.engine.frames import takes_pandas
from sparkmine.errors import InputError, OptionError
from sparkmine.storage import item_lists
from sparkmine.storage.read_options import SEPARATOR_NAMES
from sparkmine.storage.text.cell_types import is_value
from sparkmine.storage.text.layout import FLAGS
from sparkmine.storage.text.records import fail

_LOOKED_AT = 1000


type Shaped = tuple[DataFrame, dict[str, Any]]
"""A table with a column of baskets, and what was detected."""


@takes_pandas
def split_items(frame: DataFrame, items: str = "items", separator: str | None = None) -> DataFrame:
    """Turn a text column such as `milk, bread` or `['milk', 'bread']` into an array column of the same name.

    Unless it is given, the separator is the one of | ; , and line break that most of the first cells have,
    or else the spaces between codes or quoted items.
    """
    return _split(frame, find_column(frame, items, "items"), separator, ",")[0]


def _split(frame: DataFrame, name: str, given: str | None, default: str | None) -> Shaped:
    """`default` serves where the first cells show no separator. With none, cells of several words are refused."""
    if given == "":
        raise OptionError("`item_separator` is empty.")
    cells = [row[0] for row in _first_rows(frame, [name])]
    separator = (given and SEPARATOR_NAMES.get(given.lower(), given)) or item_lists.list_separator(cells) or default
    if not separator and (spaced := [each for each in item_lists.bare_lists(cells) if " " in each.strip()]):
        raise InputError(
            f"The column {name!r} has cells such as {spaced[0][:60]!r}, which may be one item or several. "
            "Set `item_separator` to space or to comma."
        )
    items = item_lists.split_list(F.coalesce(column(name), F.lit("")), separator or ",")
    words = re.findall(r"[\w.]+", " ".join(cells))
    if item_lists.are_codes(words) and any(word.endswith(".0") for word in words):
        items = item_lists.whole_codes(items)
    return frame.withColumn(name, items), {"item_separator": separator or ","}


@takes_pandas
def flags_to_baskets(frame: DataFrame, item_columns: Sequence[str]) -> DataFrame:
    """Replace columns of 0/1, true/false or yes/no by `items`, the names of those that are set in each row."""
    names = [find_column(frame, name, "item_columns") for name in item_columns]
    # One loop over an array, since thousands of separate expressions take Spark minutes to compile.
    cells = F.array(*(column(name).cast("string") for name in names))
    return _replaced(frame, names, F.array_compact(F.zip_with(cells, F.lit(names), _if_set)))


def baskets_of_table(
    frame: DataFrame,
    items: str | None = "items",
    others: Sequence[str] = (),
    item_columns: Sequence[str] = (),
    item_separator: str | None = None,
    like: dict[str, Any] | None = None,
) -> Shaped | None:
    """Find a table's baskets in the named columns, or else in those that are not among the `others`."""
    if item_columns:
        return _from_columns(frame, [find_column(frame, name, "item_columns") for name in item_columns])
    default = like.get("item_separator", ",") if like else None
    if items and (named := [field for field in frame.schema if folded(field.name) == folded(items)]):
        is_text = isinstance(named[0].dataType, T.StringType)
        return _split(frame, named[0].name, item_separator, default) if is_text else None
    fields = [field for field in frame.schema if folded(field.name) not in map(folded, others)]
    if items != "items" or not all(isinstance(field.dataType, T.AtomicType) for field in fields):
        return None
    names = [field.name for field in fields]
    rows = _first_rows(frame, names)
    cells = {name: {row[n] for row in rows} for n, name in enumerate(names)}

    flags = [name for name in names if set(map(str.lower, cells[name])) <= FLAGS and not is_named_like_an_id(name)]
    if len(flags) > 1 and all(is_named_like_an_id(name) for name in set(names[1:]) - set(flags)):
        return flags_to_baskets(frame, flags), {"item_columns": len(flags)}
    if slots := item_lists.item_slots(names, rows):
        return _from_columns(frame, [names[n] for n in slots])
    if len(lists := [name for name in names if _are_lists(name, cells[name] - {""}, item_separator)]) == 1:
        baskets, detected = _split(frame, lists[0], item_separator, default)
        return baskets.withColumnRenamed(lists[0], "items"), detected | {"items": lists[0]}
    return None


def _are_lists(name: str, cells: set[str], separator: str | None) -> bool:
    if item_lists.ITEMS_NAME.fullmatch(name):
        return bool(separator or item_lists.list_separator(cells))
    return bool(cells) and all(map(item_lists.is_bracketed, cells))


def _from_columns(frame: DataFrame, names: list[str]) -> Shaped:
    """The columns hold items if they are numbered or hold words, and else they say yes or no."""
    rows = _first_rows(frame, names)
    cells = [cell for row in rows for cell in row if cell not in item_lists.PADDING]
    items = [cell for cell in cells if cell.lower() not in (*item_lists.YES, *item_lists.NO)]
    are_words = 2 * sum(not is_value(item) for item in items) > len(cells)
    if not (are_words or (2 * len(items) > len(cells) and len(item_lists.item_slots(names, rows)) == len(names))):
        return flags_to_baskets(frame, names), {"item_columns": len(names)}
    baskets = F.filter(
        F.array(*(_as_item(frame.schema[name]) for name in names)), lambda item: ~item.isin(*item_lists.PADDING)
    )
    baskets = item_lists.whole_codes(baskets) if item_lists.are_codes(cells) else baskets
    return _replaced(frame, names, baskets), {"item_columns": len(names)}


def _as_item(field: T.StructField) -> Column:
    """Spark would write a long code that pandas stored as a double with an exponent."""
    cell = column(field.name)
    if isinstance(field.dataType, T.FractionalType):
        return F.when(cell % 1 == 0, cell.try_cast("decimal(38,0)").cast("string")).otherwise(cell.cast("string"))
    return cell.cast("string")


def _first_rows(frame: DataFrame, names: Sequence[str]) -> list[list[str]]:
    rows = frame.select(*map(column, names)).take(_LOOKED_AT)
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def _replaced(frame: DataFrame, names: Sequence[str], items: Column) -> DataFrame:
    others = [field for field in frame.schema if field.name not in names]
    refuse_taken_names(T.StructType(others), ["items"], "Rename it, since the baskets will have that name.")
    return frame.select(*(column(field.name) for field in others), items.alias("items"))


def _if_set(cell: Column, name: Column) -> Column:
    text = F.lower(F.trim(cell))
    wrong = F.format_string("The item column %s holds %s, which is not 0/1, true/false or yes/no.", name, cell)
    return F.when(text.isin(*item_lists.YES), name).when(text.isNotNull() & ~text.isin(*item_lists.NO), fail(wrong))
