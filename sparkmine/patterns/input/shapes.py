"""Baskets that come as one cell that lists the items, or as one yes-or-no column for each item."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, folded, is_named_like_an_id, refuse_taken_names
from sparkmine.engine.failures import CLOSING, OPENING
from sparkmine.engine.frames import takes_pandas

_LOOKED_AT = 1000
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y", "x"), ("0", "0.0", "false", "f", "no", "n", "", "?")
_SURELY_FLAGS = {"1", "1.0", "true", "0", "0.0", "false", ""}
_SEPARATORS = ("|", ";", ",", "\n")


@takes_pandas
def split_items(frame: DataFrame, items: str = "items", separator: str | None = None) -> DataFrame:
    """Turn a text column such as `milk, bread` or `['milk', 'bread']` into an array column of the same name.

    Unless it is given, the separator is the one of | ; , and line break that most of the first cells have.
    """
    name = find_column(frame, items, "items")
    if separator is None:
        cells = [row[0] or "" for row in frame.select(column(name)).take(_LOOKED_AT)]
        found = {each: sum(each in cell for cell in cells) for each in _SEPARATORS}
        separator = max(found, key=found.__getitem__) if any(found.values()) else ","
    between = f"\\Q{separator}\\E"
    text = F.regexp_replace(column(name), r"(?s)^\s*[\[{](.*)[\]}]\s*$", "$1")
    # A quoted item may hold the separator.
    parts = F.regexp_extract_all(
        text, F.lit(rf"""\s*("[^"]*"|'[^']*'|(?:(?!{between})[\s\S])*+)\s*(?:{between}|$)"""), 1
    )
    bare = F.transform(parts, lambda part: F.regexp_replace(part, r"""(?s)^\s*(["'])(.*)\1\s*$|^\s+|\s+$""", "$2"))
    return frame.withColumn(name, F.filter(F.coalesce(bare, F.array().cast("array<string>")), lambda item: item != ""))


@takes_pandas
def flags_to_baskets(frame: DataFrame, item_columns: Sequence[str]) -> DataFrame:
    """Replace columns of 0/1, true/false or yes/no by `items`, the names of those that are set in each row."""
    names = [find_column(frame, name, "item_columns") for name in item_columns]
    others = [name for name in frame.columns if name not in names]
    refuse_taken_names(
        frame.select(*map(column, others)), ["items"], "Rename it, since the baskets will have that name."
    )
    # One loop over an array, since thousands of separate expressions take Spark minutes to compile.
    cells = F.array(*(column(name).cast("string") for name in names))
    return frame.select(*map(column, others), F.array_compact(F.zip_with(cells, F.lit(names), _if_set)).alias("items"))


def flag_columns(frame: DataFrame, others: Sequence[str] = ()) -> list[str]:
    """Name the item columns, if the first rows show nothing but 0/1 or true/false beside an id and the others."""
    known = {folded(name) for name in others}
    fields = [field for field in frame.schema if folded(field.name) not in known]
    if not all(isinstance(field.dataType, T.AtomicType) for field in fields):
        return []
    rows = frame.select(*(column(field.name) for field in fields)).take(_LOOKED_AT)
    seen = [{"" if row[n] is None else str(row[n]).strip().lower() for row in rows} for n in range(len(fields))]
    flags = [
        field.name
        for field, cells in zip(fields, seen, strict=True)
        if cells <= _SURELY_FLAGS and not is_named_like_an_id(field.name)
    ]
    rest = [field.name for field in fields[1:] if field.name not in flags]
    return flags if len(flags) > 1 and all(map(is_named_like_an_id, rest)) else []


def _if_set(cell: Column, name: Column) -> Column:
    text = F.lower(F.trim(cell))
    wrong = F.concat(
        F.lit(f"{OPENING}The item column "),
        name,
        F.lit(" holds "),
        cell,
        F.lit(f", which is not 0/1, true/false or yes/no.{CLOSING}"),
    )
    return F.when(text.isin(*_YES), name).when(text.isNotNull() & ~text.isin(*_NO), F.raise_error(wrong))
