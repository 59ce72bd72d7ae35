"""What to know of baskets before mining them."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.engine.blocks import Blocks
from sparkmine.patterns.input.packing import code_lists, full_blocks
from sparkmine.patterns.input.preparation import BASKETS

_SHOWN = 20
_GIANT_MEDIANS, _LEAST_GIANT = 10, 50
_TALLIES = T.StructType().add("item", "string").add("size", "long").add("count", "long")


def _tallies(batch: pa.RecordBatch) -> list[pa.Array]:
    """Give a row for each item, one for each size of basket (-1 for null), and one with neither for the repeats."""
    lists = batch[BASKETS]
    coded = code_lists(lists)
    sizes, baskets = np.unique(np.diff(coded.offsets) - np.asarray(lists.is_null(), np.bool_), return_counts=True)
    repeats = len(lists.flatten().drop_null()) - len(coded.codes)
    parts = [
        pa.table({"item": coded.values.cast(pa.string()), "count": np.bincount(coded.codes, None, len(coded.values))}),
        pa.table({"size": sizes.astype(np.int64), "count": baskets}),
        pa.table({"count": [repeats]}),
    ]
    table = pa.concat_tables(parts, promote_options="default")
    return [table[name].combine_chunks() for name in _TALLIES.names]


def describe_baskets(baskets: DataFrame, items: str) -> dict[str, Any]:
    blocks = Blocks.of_frame(baskets.select(column(items).alias(BASKETS))).stream(full_blocks).map(_tallies)
    held = blocks.to_frame(_TALLIES).groupBy("item", "size").agg(F.sum("count").alias("count")).persist()
    try:
        by_size = {row["size"]: row["count"] for row in held.where("item IS NULL").collect()}
        counts = held.where("item IS NOT NULL").drop("size")
        top = counts.orderBy(F.desc("count"), "item").take(_SHOWN)
        spellings = counts.groupBy(F.lower(F.trim("item"))).agg(F.sort_array(F.collect_list("item")).alias("names"))
        several = F.size("names") > 1
        n_items, n_alike = spellings.agg(F.sum(F.size("names")), F.count_if(several)).collect()[0]
        alike = spellings.where(several).select("names").orderBy("names").take(_SHOWN) if n_alike else []
    finally:
        held.unpersist()
    repeats, nulls = by_size.pop(None, 0), by_size.pop(-1, 0)
    sizes = sorted(by_size.items())
    size, number = np.array(sizes or [(0, 0)]).T
    median = int(size[np.searchsorted(np.cumsum(number), number.sum() / 2)])
    giant = max(_LEAST_GIANT, _GIANT_MEDIANS * median)
    return {
        "baskets": int(number.sum()),
        "null_baskets": nulls,
        "items": n_items or 0,
        "sizes": [list(pair) for pair in sizes],
        "median_size": median,
        "largest_size": int(size[-1]),
        "giant_above": giant,
        "giant_baskets": int(number[size > giant].sum()),
        "repeated_items": repeats,
        "top_items": [list(row) for row in top],
        "names_alike": n_alike,
        "examples_alike": [row[0] for row in alike],
    }
