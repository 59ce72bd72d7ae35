"""Settle how many baskets an itemset needs, in each segment."""

import numpy as np

from sparkmine.engine.compiling import Int64Array
from sparkmine.patterns.itemsets.top_k import Best, search_best
from sparkmine.patterns.search.kernels.limits import ALL, CLOSED
from sparkmine.patterns.search.planning import ItemsetSearch, SearchPlanner, counts_for

DEFAULT_ITEMSETS = 2000
"""A chosen threshold leaves up to this many itemsets of two items or more."""
_FIRST_SUPPORT = 0.0002
_STEP = 8


def given_counts(planner: SearchPlanner) -> Int64Array | None:
    options, baskets = planner.options, planner.item_counts.baskets
    if options.min_count is not None:
        return np.full(len(baskets), min(options.min_count, int(baskets.max()) + 1), np.int64)
    return None if options.min_support is None else counts_for(options.min_support, baskets)


def chosen_counts(planner: SearchPlanner) -> Int64Array:
    """Choose the lowest count that leaves a readable answer and is not mere chance."""
    baskets, options = planner.item_counts.baskets, planner.options
    twice = np.minimum(baskets, 2)
    min_length = 1 if options.max_length == 1 else max(2, options.min_length)
    # Maximal sets come and go with the threshold, but are never more than the closed ones.
    kind = ALL if options.kind == "all" or planner.preparation.hierarchy else CLOSED
    _, best = descend_to_best(planner, twice, DEFAULT_ITEMSETS + 1, kind=kind, min_length=min_length)
    best.itemsets.release()
    # A few giant baskets can make countless itemsets tie for the last count, so go one above it.
    readable = np.where(best.found > DEFAULT_ITEMSETS, best.lowest + 1, twice)
    beyond_chance = np.clip(baskets // 100, 2, 10)
    return np.maximum(twice, np.minimum(np.maximum(readable, beyond_chance), best.highest))


def descend_to_best(
    planner: SearchPlanner, min_counts: Int64Array, k: int, **limits: int
) -> tuple[ItemsetSearch, Best]:
    """Search for the best k above a floor, which keeps the shuffle small, and lower it until they are found."""
    lowest = planner.lowest(min_counts)
    floors = np.maximum(counts_for(_FIRST_SUPPORT, planner.item_counts.baskets), lowest)
    if limits["kind"] not in (ALL, CLOSED):
        # What is maximal depends on the threshold itself.
        floors = lowest
    while True:
        search = planner.plan(min_counts, floors).limited(**limits)
        best = search_best(search, k)
        short = (best.found < k) & (floors > lowest)
        if not short.any():
            return search, best
        best.itemsets.release()
        floors = np.where(short, np.maximum(floors // _STEP, lowest), floors)
