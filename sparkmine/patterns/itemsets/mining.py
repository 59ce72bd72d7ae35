"""From a planned search to the itemsets that the options ask for, with either algorithm."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from sparkmine.engine.blocks import Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.errors import LimitError
from sparkmine.patterns.fpgrowth import mining as fpgrowth
from sparkmine.patterns.itemsets.condensing import condense, widened
from sparkmine.patterns.itemsets.thresholds import descend_to_best
from sparkmine.patterns.itemsets.top_k import choose_best
from sparkmine.patterns.kernels.limits import ALL, MAXIMAL
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.planning import KINDS, ItemsetSearch, SearchPlanner
from sparkmine.patterns.son import mining as apriori

MOST_BEFORE_CONDENSING = 100_000_000


@dataclass(frozen=True)
class Mined:
    itemsets: Stored[Rows]
    total: int
    search: ItemsetSearch
    metrics: dict[str, int] = field(default_factory=dict)


class Algorithm(Protocol):
    def prunes_to_kind(self, has_hierarchy: bool) -> bool:
        """Tell whether the search itself can find closed and maximal sets."""

    def run(self, search: ItemsetSearch, limit: int) -> Mined:
        """Find the itemsets. It may refuse as soon as there are more than `limit`."""


class Growth:
    def prunes_to_kind(self, has_hierarchy: bool) -> bool:
        # An item's ancestors are in all of its baskets, yet may not join it in a closed set.
        return not has_hierarchy

    def run(self, search: ItemsetSearch, limit: int) -> Mined:
        found = fpgrowth.mine(search, limit)
        if found is None:
            raise _too_many(limit)
        return Mined(*found, search)


@dataclass(frozen=True)
class SON:
    chunks: int | None

    def prunes_to_kind(self, has_hierarchy: bool) -> bool:
        return False

    def run(self, search: ItemsetSearch, limit: int) -> Mined:
        scans = apriori.mine(search, self.chunks, limit)
        return Mined(scans.itemsets, scans.total, search, scans.metrics)


def mine(algorithm: Algorithm, search: ItemsetSearch, limit: int) -> Mined:
    if search.limits.kind == ALL or algorithm.prunes_to_kind(search.limits.ancestors.size > 0):
        mined = algorithm.run(search, limit)
    else:
        every = algorithm.run(widened(search), max(limit, MOST_BEFORE_CONDENSING))
        try:
            itemsets = condense(every.itemsets, search)
        finally:
            every.itemsets.release()
        mined = Mined(itemsets, sum(itemsets.notes), search, every.metrics)
    if mined.total > limit:
        mined.itemsets.release()
        raise _too_many(limit)
    return mined


def mine_top(algorithm: Algorithm, planner: SearchPlanner, min_counts: Int64Array, k: int) -> tuple[Mined, Int64Array]:
    """Find the best k of each segment, and the count of the last one. Depth-first search finds that count."""
    options, has_hierarchy = planner.options, planner.preparation.hierarchy is not None
    kind = KINDS[options.kind]
    exact = kind == ALL or not has_hierarchy
    search, best = descend_to_best(planner, min_counts, k, kind=kind if exact else ALL)
    mined = Mined(best.itemsets, 0, search)
    lowest = np.min([min_counts, *planner.level_counts.values()], axis=0)
    floors = np.where((best.found < k) | (kind == MAXIMAL), lowest, best.lowest)
    longest = max(1, int(best.longest.max())) if exact else search.limits.max_length
    done = exact and isinstance(algorithm, Growth)
    while not done:
        best.itemsets.release()
        search = planner.plan(min_counts, floors).limited(max_length=longest)
        mined = mine(algorithm, search, max(options.max_itemsets, MOST_BEFORE_CONDENSING))
        try:
            best = choose_best(mined.itemsets, search.vocabulary, k)
        finally:
            mined.itemsets.release()
        short = (best.found < k) & (floors > lowest)
        floors, done = np.where(short, np.maximum(floors * 2 // 3, lowest), floors), not short.any()
    if best.found.sum() > options.max_itemsets:
        best.itemsets.release()
        raise _too_many(options.max_itemsets)
    reached = np.where((best.found > 0) & (kind != MAXIMAL), best.lowest, min_counts)
    return replace(mined, itemsets=best.itemsets, total=int(best.found.sum())), reached


def _too_many(limit: int) -> LimitError:
    return LimitError(
        f"There are more than {limit:,} frequent itemsets. Raise `min_support` or `min_count`; set "
        "`max_length`, `top_k`, `max_basket_size` or `kind` closed; or raise `max_itemsets`."
    )
