"""The outline of a fit: count, settle the thresholds, mine, and hand over a model."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type

from sparkmine.columns import folded
from sparkmine.engine.blocks import session_of
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.progress import log, step
from sparkmine.errors import InputError
from sparkmine.options import plain_values
from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.item_counts import ItemCounts, count_items
from sparkmine.patterns.input.packing import Packer
from sparkmine.patterns.input.preparation import Preparation, segment_names
from sparkmine.patterns.itemsets.mining import Algorithm, mine, mine_top
from sparkmine.patterns.itemsets.thresholds import chosen_counts, given_counts
from sparkmine.patterns.model import BasketModel
from sparkmine.patterns.options import MiningOptions
from sparkmine.patterns.rules.subsets import count_subsets
from sparkmine.patterns.search.constraints import ItemValues, check_in_data, outside_hierarchy
from sparkmine.patterns.search.planning import Mined, SearchPlanner
from sparkmine.patterns.tables import RESERVED_NAMES, Tables
from sparkmine.storage.publishing import input_folders


def fit(data: DataFrame | RDD[Any], options: MiningOptions, algorithm: Algorithm, algorithm_name: str) -> BasketModel:
    if not isinstance(data, DataFrame | RDD):
        raise InputError(f"Baskets must be a Spark DataFrame or RDD, not {type(data).__name__}.")
    for name in options.by:
        if folded(name) in RESERVED_NAMES:
            raise InputError(f"The results have a column {name!r} of their own, so rename the one in `by`.")
    spark, seconds = session_of(data), dict[str, float]()
    with ExitStack() as cleanup, ExitStack() as unless_needed:
        with step(spark, "reading baskets", seconds):
            preparation = Preparation.fit(spark, data, options)
            values = None if options.item_values is None else ItemValues.fetch(spark, options.item_values)
            packer = Packer(segment_names(len(preparation.by)), preparation.hierarchy, options.max_basket_size)
            item_counts = count_items(preparation.batches(data), packer)
            unless_needed.callback(item_counts.blocks.release)
            cleanup.callback(item_counts.release_counts)
            for option in ("must_include", "exclude", "antecedent", "consequent"):
                check_in_data(item_counts, getattr(options, option), option)
            counts = _input_counts(item_counts, preparation)
        mined, min_counts, chosen = _mine(SearchPlanner(item_counts, options, preparation, values), algorithm, seconds)

        # Rules need the count of every subset. Where the itemsets lack some, the baskets stay persisted to count them.
        lacking = (
            options.kind != "all"
            or options.must_include
            or options.min_length > 2
            or options.min_value
            or options.level_support
        )
        if lacking:
            unless_needed.pop_all()
    item_type = preparation.item_type(data) if isinstance(data, DataFrame) else from_arrow_type(item_counts.item_type)
    tables = Tables(mined.search.vocabulary, item_type, preparation.by)
    itemsets, baskets = mined.itemsets.balanced(), mined.search.baskets
    count_sides = partial(count_subsets, itemsets, baskets, len(mined.search.owned)) if lacking else None
    fitted = FittedBaskets(preparation, tables, min_counts, itemsets, count_sides, [*itemsets.leases, *baskets.leases])
    summary = {
        "algorithm": algorithm_name,
        "options": plain_values(options),
        "counts": {**counts, "itemsets": mined.total},
        "thresholds": _thresholds(item_counts, min_counts, chosen),
        "metrics": mined.metrics,
        "seconds": seconds,
    }
    model = BasketModel(spark, options, fitted, summary)
    model.sources = input_folders(data)
    return model


def _mine(planner: SearchPlanner, algorithm: Algorithm, seconds: dict[str, float]) -> tuple[Mined, Int64Array, bool]:
    """Also give each segment's threshold, and whether it was chosen from the data."""
    spark, options = planner.item_counts.blocks.spark, planner.options
    min_counts = given_counts(planner)
    chosen = min_counts is None and (options.top_k is None or options.kind == "maximal")
    if chosen:
        with step(spark, "choosing the support", seconds):
            min_counts = chosen_counts(planner)
    elif min_counts is None:
        min_counts = np.ones(len(planner.item_counts.baskets), np.int64)
    assert min_counts is not None
    with step(spark, "mining itemsets", seconds):
        if options.top_k is None:
            return mine(algorithm, planner.plan(min_counts), options.max_itemsets), min_counts, chosen
        return *mine_top(algorithm, planner, min_counts, options.top_k), chosen


def _input_counts(item_counts: ItemCounts, preparation: Preparation) -> dict[str, Any]:
    counts = {
        "baskets": int(item_counts.baskets.sum()),
        "null_baskets": item_counts.null_baskets,
        "large_baskets": item_counts.large_baskets,
        "segments": len(item_counts.baskets),
    }
    if item_counts.null_baskets:
        log.warning("Skipped %s rows with a null basket or a null basket key.", f"{item_counts.null_baskets:,}")
    if item_counts.large_baskets:
        log.warning("Left out %s baskets that are larger than `max_basket_size`.", f"{item_counts.large_baskets:,}")
    if preparation.hierarchy:
        counts["items_outside_hierarchy"], names = outside_hierarchy(item_counts, preparation)
        if names:
            number, examples = f"{counts['items_outside_hierarchy']:,}", ", ".join(map(repr, names))
            log.warning("The `hierarchy` lacks %s items, such as %s. They are mined without a group.", number, examples)
    return counts


def _thresholds(item_counts: ItemCounts, min_counts: Int64Array, chosen: bool) -> dict[str, Any]:
    """With several segments, the model's `segments` table holds the threshold of each."""
    if len(min_counts) > 1:
        return {"chosen_from_data": chosen}
    min_count, support = int(min_counts[0]), float(min_counts[0] / item_counts.baskets[0])
    if chosen:
        log.info("Chose a support of %.3g from the data: %s baskets", support, f"{min_count:,}")
    return {"min_count": min_count, "min_support": support, "chosen_from_data": chosen}
