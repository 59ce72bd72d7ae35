"""Fetch the user's tables about items: their groups, descriptions and values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, folded
from sparkmine.engine.keys import places_in
from sparkmine.errors import InputError, LimitError
from sparkmine.patterns.input.conversion import as_text
from sparkmine.patterns.input.vocabulary import NAME, VALUE
from sparkmine.patterns.options import MiningOptions
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import open_table

MOST_ROWS = 10_000_000
_MOST_VALUE = 1e12


@dataclass(frozen=True)
class ItemDetails:
    """`item_names` and `item_values`, each as a table of the item, as text, and its detail."""

    tables: dict[str, pa.Table]

    @staticmethod
    def fetch(spark: SparkSession, options: MiningOptions) -> ItemDetails:
        sources = (NAME, _fetch_names, options.item_names), (VALUE, _fetch_values, options.item_values)
        return ItemDetails({name: fetch(spark, source) for name, fetch, source in sources if source is not None})

    def of(self, items: pa.ChunkedArray) -> dict[str, pa.Array]:
        """Give each item's details. They are null where a table lacks the item."""
        return {
            name: table[1].take(pc.index_in(items.cast(pa.string()), table[0])).combine_chunks()
            for name, table in self.tables.items()
        }


def fetch_hierarchy(spark: SparkSession, source: str | DataFrame) -> pa.Table:
    frame = _opened(spark, source, "hierarchy")
    return _fetched(frame.select(*_as_texts(frame.schema.fields)).distinct(), "hierarchy")


def _fetch_names(spark: SparkSession, source: str | DataFrame) -> pa.Table:
    """Sales rows describe one code in several ways, such as `damaged`, so take its commonest description."""
    frame = _opened(spark, source, "item_names")
    if len(frame.columns) != 2:
        raise InputError("The `item_names` table must have two columns: the item, and its description.")
    pairs = frame.select(*_as_texts(frame.schema.fields)).toDF("item", "name")
    name = F.nullif(F.trim("name"), F.lit(""))
    return _fetched(pairs.groupBy("item").agg(F.mode(name, deterministic=True)), "item_names")


def _fetch_values(spark: SparkSession, source: str | DataFrame) -> pa.Table:
    frame = _opened(spark, source, "item_values", typed=True)
    item, value, *others = frame.schema.fields
    if others or not isinstance(value.dataType, T.NumericType):
        raise InputError("The `item_values` table must have two columns: the item, and a number.")
    table = _fetched(frame.select(*_as_texts([item]), column(value.name).cast("double")).distinct(), "item_values")
    table = table.drop_null().sort_by(table.column_names[0])
    items, values = table[0].combine_chunks(), table[1].to_numpy()
    for wrong, why in (
        (~((values >= 0) & (values <= _MOST_VALUE)), "a value that is not from 0 to 1e12"),
        (places_in(items, items) != np.arange(len(items)), "more than one value"),
    ):
        if wrong.any():
            raise InputError(f"`item_values` gives {items[int(wrong.argmax())].as_py()!r} {why}.")
    return table


def _opened(spark: SparkSession, table: str | DataFrame, option: str, *, typed: bool = False) -> DataFrame:
    """In a text file, the item stays text. So do the other columns, unless they are to be `typed`."""
    if isinstance(table, str):
        path, table = table, open_table(spark, table, ReadOptions(), lambda name: False).frame
        if typed:
            item = folded(table.columns[0])
            table = open_table(spark, path, ReadOptions(), lambda name: name != item).frame
    if len(table.columns) < 2:
        raise InputError(f"The `{option}` table needs the item in its first column, and another column.")
    return table


def _as_texts(fields: Sequence[T.StructField]) -> list[Column]:
    return [as_text(column(field.name), field.dataType, field.name).alias(field.name) for field in fields]


def _fetched(frame: DataFrame, option: str) -> pa.Table:
    rows = frame.limit(MOST_ROWS + 1).toArrow()
    if rows.num_rows > MOST_ROWS:
        raise LimitError(f"The `{option}` table has more than {MOST_ROWS:,} distinct rows.")
    if not rows.num_rows:
        raise InputError(f"The `{option}` table has no rows.")
    return rows
