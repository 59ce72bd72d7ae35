"""From a planned search to the itemsets that the options ask for, with either algorithm."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparkmine.engine.compiling import Int64Array
from sparkmine.errors import LimitError
from sparkmine.patterns.fpgrowth import mining as fpgrowth
from sparkmine.patterns.itemsets.condensing import condense, widened
from sparkmine.patterns.itemsets.thresholds import descend_to_best
from sparkmine.patterns.itemsets.top_k import choose_best
from sparkmine.patterns.search.kernels.limits import ALL, MAXIMAL
from sparkmine.patterns.search.planning import KINDS, ItemsetSearch, Mined, SearchPlanner, too_many_itemsets

MOST_BEFORE_CONDENSING = 100_000_000


type Algorithm = Callable[[ItemsetSearch, int], Mined]
"""Finds a search's itemsets. It may refuse as soon as there are more than the given number."""


def mine(algorithm: Algorithm, planner: SearchPlanner, search: ItemsetSearch, limit: int) -> Mined:
    """Find the itemsets of the search's kind. A refusal names the segment that has the most."""
    try:
        return _mine_kind(algorithm, search, limit)
    except LimitError as refusal:
        if not planner.preparation.by:
            raise
        direct = search.limits.kind == ALL or _finds_kind(algorithm, search)
        segment = fpgrowth.largest_segment(search if direct else widened(search), limit)
        raise planner.preparation.blaming(refusal, planner.item_counts.segments, segment) from None


def _finds_kind(algorithm: Algorithm, search: ItemsetSearch) -> bool:
    # FP-growth finds closed and maximal sets directly, but not with a hierarchy: an item's ancestors are in all of
    # its baskets, yet may not join it in a closed set.
    return algorithm is fpgrowth.mine and not search.limits.ancestors.size


def _mine_kind(algorithm: Algorithm, search: ItemsetSearch, limit: int) -> Mined:
    if search.limits.kind == ALL or _finds_kind(algorithm, search):
        mined = algorithm(search, limit)
    else:
        every = algorithm(widened(search), max(limit, MOST_BEFORE_CONDENSING))
        try:
            itemsets = condense(every.itemsets, search)
        finally:
            every.itemsets.release()
        mined = Mined(itemsets, sum(itemsets.notes), search, every.metrics)
    if mined.total > limit:
        mined.itemsets.release()
        raise too_many_itemsets(limit)
    return mined


def mine_top(algorithm: Algorithm, planner: SearchPlanner, min_counts: Int64Array, k: int) -> tuple[Mined, Int64Array]:
    """Find the best k of each segment, and the count of the last one.

    FP-growth finds that count first. SON, or any miner of closed sets under a hierarchy, then mines at it.
    """
    options, has_hierarchy = planner.options, planner.preparation.hierarchy is not None
    kind = KINDS[options.kind]
    exact = kind == ALL or not has_hierarchy
    search, best = descend_to_best(planner, min_counts, k, kind=kind if exact else ALL)
    mined = Mined(best.itemsets, 0, search)
    lowest = planner.lowest(min_counts)
    floors = np.where((best.found < k) | (kind == MAXIMAL), lowest, best.lowest)
    longest = max(1, int(best.longest.max())) if exact else search.limits.max_length
    done = exact and algorithm is fpgrowth.mine
    while not done:
        best.itemsets.release()
        search = planner.plan(min_counts, floors).limited(max_length=longest)
        mined = mine(algorithm, planner, search, max(options.max_itemsets, MOST_BEFORE_CONDENSING))
        try:
            best = choose_best(mined.itemsets, search.vocabulary, k)
        finally:
            mined.itemsets.release()
        short = (best.found < k) & (floors > lowest)
        floors, done = np.where(short, np.maximum(floors * 2 // 3, lowest), floors), not short.any()
    if best.found.sum() > options.max_itemsets:
        best.itemsets.release()
        refusal = too_many_itemsets(options.max_itemsets)
        raise planner.preparation.blaming(refusal, planner.item_counts.segments, int(best.found.argmax()))
    reached = np.where((best.found > 0) & (kind != MAXIMAL), best.lowest, min_counts)
    return replace(mined, itemsets=best.itemsets, total=int(best.found.sum())), reached
