"""The outline of a fit: count, settle the thresholds, mine, and hand over a model."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type

from sparkmine.columns import folded
from sparkmine.engine.blocks import session_of
from sparkmine.engine.classic import RDD
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.progress import log, step
from sparkmine.errors import InputError
from sparkmine.options import plain_values
from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.item_counts import ItemCounts, count_items
from sparkmine.patterns.input.item_tables import ItemDetails
from sparkmine.patterns.input.packing import Packer
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.itemsets.mining import Algorithm, mine, mine_top
from sparkmine.patterns.itemsets.thresholds import chosen_counts, given_counts
from sparkmine.patterns.model import BasketModel
from sparkmine.patterns.options import MiningOptions
from sparkmine.patterns.recommend.neighbors import fit_neighbors
from sparkmine.patterns.rules.subsets import count_subsets
from sparkmine.patterns.search.constraints import check_in_data, check_values, outside_hierarchy
from sparkmine.patterns.search.planning import Mined, SearchPlanner
from sparkmine.patterns.tables import RESERVED_NAMES, Tables
from sparkmine.patterns.wording import notes
from sparkmine.storage.publishing import input_folders

_LISTED_SEGMENTS = 100


def fit(data: DataFrame | RDD[Any], options: MiningOptions, algorithm: Algorithm, algorithm_name: str) -> BasketModel:
    for name in options.by:
        if folded(name) in RESERVED_NAMES:
            raise InputError(f"The results have a column {name!r} of their own, so rename the one in `by`.")
    spark, seconds = session_of(data), dict[str, float]()
    with ExitStack() as unless_complete:
        with step(spark, "reading baskets", seconds):
            preparation, details = Preparation.fit(spark, data, options), ItemDetails.fetch(spark, options)
            item_counts = count_items(preparation.batches(data), Packer(preparation, options.max_basket_size))
            unless_complete.callback(item_counts.release)
            for option in ("must_include", "exclude", "antecedent", "consequent", "never_recommend"):
                check_in_data(item_counts, getattr(options, option), option)
            counts = _input_counts(item_counts, preparation)
        planner = SearchPlanner(item_counts, options, preparation, details)
        mined, min_counts, thresholds = _mine(planner, algorithm, seconds)
        unless_complete.callback(mined.itemsets.release)
        check_values(mined.search.vocabulary.value, preparation, planner.lowest(min_counts))
        unless_complete.pop_all()

    item_type = preparation.item_type(data) if isinstance(data, DataFrame) else from_arrow_type(item_counts.item_type)
    tables, itemsets = Tables(mined.search.vocabulary, item_type, preparation.by), mined.itemsets.balanced()
    fitted = FittedBaskets(preparation, tables, min_counts, itemsets, leases=[*itemsets.leases, *item_counts.leases])
    # Rules need the count of every subset, and the neighbors that of rare pairs. The baskets stay to count them.
    some_left_out = options.must_include or options.min_length > 2 or options.min_value or options.level_support
    if options.kind != "all" or some_left_out:
        fitted.count_sides = partial(count_subsets, itemsets, mined.search.baskets, len(mined.search.owned))
    if options.recommends_from_neighbors:
        fitted.find_neighbors = partial(fit_neighbors, planner)
    if not fitted.count_sides and not fitted.find_neighbors:
        item_counts.release()
    summary = {
        "algorithm": algorithm_name,
        "options": plain_values(options),
        "counts": {**counts, "itemsets": mined.total},
        "thresholds": thresholds | _counts_used(planner, min_counts),
        "metrics": mined.metrics,
        "seconds": seconds,
    }
    for note in notes(summary):
        log.warning("%s", note)
    model = BasketModel(spark, options, fitted, summary)
    model.sources = input_folders(data)
    return model


def _mine(
    planner: SearchPlanner, algorithm: Algorithm, seconds: dict[str, float]
) -> tuple[Mined, Int64Array, dict[str, Any]]:
    """Also give each segment's threshold, and what was chosen from the data."""
    spark, options = planner.item_counts.blocks.spark, planner.options
    min_counts, choices = given_counts(planner), dict[str, Any](chosen_from_data=False)
    if min_counts is None and (options.top_k is None or options.kind == "maximal"):
        with step(spark, "choosing the support", seconds):
            min_counts, max_length = chosen_counts(planner)
        choices["chosen_from_data"] = True
        if max_length and max_length != options.max_length:
            choices["max_length"] = max_length
            planner = replace(planner, options=replace(options, max_length=max_length))
    elif min_counts is None:
        min_counts = np.ones(len(planner.item_counts.baskets), np.int64)
    with step(spark, "mining itemsets", seconds):
        if options.top_k is None:
            return mine(algorithm, planner, planner.plan(min_counts), options.max_itemsets), min_counts, choices
        return *mine_top(algorithm, planner, min_counts, options.top_k), choices


def _input_counts(item_counts: ItemCounts, preparation: Preparation) -> dict[str, Any]:
    counts: dict[str, Any] = {
        "baskets": int(item_counts.baskets.sum()),
        "null_baskets": item_counts.null_baskets,
        "large_baskets": item_counts.large_baskets,
        "segments": len(item_counts.baskets),
    }
    if preparation.hierarchy:
        counts["items_outside_hierarchy"], counts["outside_hierarchy"] = outside_hierarchy(item_counts, preparation)
    return counts


def _counts_used(planner: SearchPlanner, min_counts: Int64Array) -> dict[str, Any]:
    """With several segments, the model's `segments` table holds the threshold of each."""
    item_counts = planner.item_counts
    if len(min_counts) == 1:
        return {"min_count": int(min_counts[0]), "min_support": float(min_counts[0] / item_counts.baskets[0])}
    small = np.flatnonzero(min_counts > item_counts.baskets)
    labels = [planner.preparation.segment_label(item_counts.segments, row) for row in small[:_LISTED_SEGMENTS]]
    return {"small_segments": len(small), "too_small": labels}
