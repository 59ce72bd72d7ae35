"""What to know of baskets before mining them."""

from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column

_SHOWN = 20
_GIANT_MEDIANS, _LEAST_GIANT = 10, 50


def describe_baskets(baskets: DataFrame, items: str) -> dict[str, Any]:
    distinct = F.array_distinct(F.array_compact(column(items)))
    held = baskets.select(distinct.alias("items"), F.size(F.array_compact(column(items))).alias("listed")).persist()
    try:
        by_size = (
            held.groupBy(F.size("items").alias("size"))
            .agg(F.count("*"), F.sum(F.col("listed") - F.size("items")))
            .collect()
        )
        counts = (
            held.select(F.explode("items").alias("item")).groupBy(F.col("item").cast("string").alias("item")).count()
        )
        top = counts.orderBy(F.desc("count"), "item").take(_SHOWN)
        spellings = counts.groupBy(F.lower(F.trim("item"))).agg(F.sort_array(F.collect_list("item")).alias("names"))
        several = F.size("names") > 1
        n_items, n_alike = spellings.agg(F.sum(F.size("names")), F.count_if(several)).collect()[0]
        alike = spellings.where(several).select("names").orderBy("names").take(_SHOWN) if n_alike else []
    finally:
        held.unpersist()
    sizes = sorted((row[0], row[1]) for row in by_size if row[0] is not None and row[0] >= 0)
    size, number = np.array(sizes or [(0, 0)]).T
    median = int(size[np.searchsorted(np.cumsum(number), number.sum() / 2)])
    giant = max(_LEAST_GIANT, _GIANT_MEDIANS * median)
    return {
        "baskets": int(number.sum()),
        "null_baskets": sum(row[1] for row in by_size) - int(number.sum()),
        "items": n_items or 0,
        "sizes": [list(pair) for pair in sizes],
        "median_size": median,
        "largest_size": int(size[-1]),
        "giant_above": giant,
        "giant_baskets": int(number[size > giant].sum()),
        "repeated_items": sum(row[2] or 0 for row in by_size),
        "top_items": [list(row) for row in top],
        "names_alike": n_alike,
        "examples_alike": [row[0] for row in alike],
    }
