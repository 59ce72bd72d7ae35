"""What the options say about particular items, checked against the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.compiling import BoolArray, Int64Array
from sparkmine.engine.keys import COUNT, ITEM, places_in
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, did_you_mean
from sparkmine.patterns.input.item_counts import ItemCounts
from sparkmine.patterns.input.preparation import Preparation, item_table
from sparkmine.patterns.input.vocabulary import is_named

_NAMES_TO_COMPARE = 50_000
_MOST_VALUE = 1e12


def to_units(value: Any) -> Any:
    """Count in millionths, so that 0.1 + 0.2 is within a bound of 0.3."""
    return np.rint(value * 1e6).astype(np.int64)


@dataclass(frozen=True)
class ItemValues:
    items: pa.Array
    units: Int64Array

    @staticmethod
    def fetch(spark: SparkSession, source: str | DataFrame) -> ItemValues:
        table = item_table(spark, source, "item_values", all_text=False)
        kind = table.schema[1].type
        numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        if table.num_columns != 2 or not numeric:
            raise InputError("The `item_values` table must have two columns: the item, and a number.")
        table = table.drop_null().sort_by(table.column_names[0])
        items, values = table[0].combine_chunks(), table[1].cast(pa.float64(), safe=False).to_numpy()
        for wrong, why in (
            (~((values >= 0) & (values <= _MOST_VALUE)), "a value that is not from 0 to 1e12"),
            (places_in(items, items) != np.arange(len(items)), "more than one value"),
        ):
            if wrong.any():
                raise InputError(f"`item_values` gives {items[int(wrong.argmax())].as_py()!r} {why}.")
        return ItemValues(items, to_units(values))

    def of(self, items: pa.ChunkedArray, *, required: BoolArray) -> Int64Array:
        """Give each item's value. One that is not required, such as a category, has 0 unless it is listed."""
        place = places_in(items, self.items)
        if len(lacking := pc.unique(items.filter(required & (place < 0)))):
            raise InputError(
                f"`item_values` has no value for {len(lacking):,} of the frequent items, such as "
                f"{', '.join(map(repr, lacking[:3].to_pylist()))}. Add them, or name them in `exclude`."
            )
        return np.append(self.units, 0)[place]


def check_in_data(item_counts: ItemCounts, names: Sequence[str | int], option: str) -> None:
    if not names:
        return

    def named(table: pa.Table) -> list[Any]:
        return pc.unique(table[ITEM].filter(is_named(table[ITEM], names))).to_pylist()

    def commonest(table: pa.Table) -> pa.Table:
        return table.sort_by([(COUNT, "descending")]).take(np.arange(min(table.num_rows, _NAMES_TO_COMPARE)))

    present = {str(item) for part in item_counts.map_parts(named) for item in part}
    for name in names:
        if str(name) not in present:
            known = commonest(pa.concat_tables(item_counts.map_parts(commonest)))[ITEM].to_pylist()
            raise InputError(f"`{option}` names {name!r}, which is in no basket.{did_you_mean(name, known)}")


def outside_hierarchy(item_counts: ItemCounts, preparation: Preparation) -> tuple[int, list[str]]:
    """Count the items that the hierarchy lacks, and name the first few."""
    shared = Shared(item_counts.blocks.spark, preparation, "hierarchy's rows")

    def lacking(table: pa.Table) -> tuple[int, list[str]]:
        items = pc.unique(table[ITEM])
        assert shared.value.hierarchy is not None
        items = items.filter(shared.value.is_plain_item(items) & (places_in(items, shared.value.hierarchy.names) < 0))
        return len(items), items.sort()[:5].to_pylist()

    parts = item_counts.map_parts(lacking)
    return sum(number for number, _ in parts), sorted(name for _, names in parts for name in names)[:5]
