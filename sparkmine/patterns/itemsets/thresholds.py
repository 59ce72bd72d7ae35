"""Settle how many baskets an itemset needs, in each segment."""

import numpy as np

from sparkmine.engine.compiling import Int64Array
from sparkmine.patterns.itemsets.top_k import Best, search_best
from sparkmine.patterns.search.kernels.limits import ALL, CLOSED
from sparkmine.patterns.search.planning import ItemsetSearch, SearchPlanner, counts_for

DEFAULT_ITEMSETS = 2000
"""A chosen threshold leaves up to this many itemsets of two items or more."""
_SURELY_NOT_CHANCE = 10
_FIRST_SUPPORT = 0.0002
_STEP = 8


def given_counts(planner: SearchPlanner) -> Int64Array | None:
    options, baskets = planner.options, planner.item_counts.baskets
    if options.min_support is not None:
        return planner.counts_at(options.min_support)
    if options.min_count is not None:
        return np.full(len(baskets), min(options.min_count, int(baskets.max()) + 1), np.int64)
    return None


def chosen_counts(planner: SearchPlanner) -> tuple[Int64Array, int | None]:
    """Choose for each segment the lowest count that leaves a readable answer and is not mere chance.

    Copies of a large basket can put countless itemsets at the very highest count, so that no count will do. A
    segment with only a few such baskets gets a count that it cannot reach. Otherwise a `max_length` is returned too.
    """
    baskets, options, segmented = planner.item_counts.baskets, planner.options, len(planner.item_counts.baskets) > 1
    twice = np.minimum(baskets + segmented, 2)
    min_length = 1 if options.max_length == 1 else max(2, options.min_length)
    # Maximal sets come and go with the threshold, but are never more than the closed ones.
    kind = ALL if options.kind == "all" or planner.preparation.hierarchy else CLOSED
    _, best = descend_to_best(planner, twice, DEFAULT_ITEMSETS + 1, kind=kind, min_length=min_length)
    best.itemsets.release()
    # A few giant baskets can make countless itemsets tie for the last count, so go one above it.
    readable = np.where(best.found > DEFAULT_ITEMSETS, best.lowest + 1, twice)
    beyond_chance = np.clip(baskets // 100, 2, _SURELY_NOT_CHANCE)
    counts = np.maximum(twice, np.minimum(np.maximum(readable, beyond_chance), best.highest))

    flooded = (best.found > DEFAULT_ITEMSETS) & (best.lowest == best.highest)
    too_small = flooded & segmented & (best.highest < _SURELY_NOT_CHANCE)
    lengths = best.longest[flooded & ~too_small] if options.kind == "all" else []
    return np.where(too_small, baskets + 1, counts), max(min_length, int(min(lengths)) - 1) if len(lengths) else None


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
        best = search_best(search, k, planner.preparation)
        short = (best.found < k) & (floors > lowest)
        if not short.any():
            return search, best
        best.itemsets.release()
        floors = np.where(short, np.maximum(floors // _STEP, lowest), floors)
