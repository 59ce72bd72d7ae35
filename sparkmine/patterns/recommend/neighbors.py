"""Predict each item from the others in its basket, as in fsSLIM (Ning and Karypis, 2011).

An item's presence is regressed on its most correlated items. Unlike a sum of similarities, a regression does not
count the same evidence twice when a basket holds several items that go together. The cluster counts the pairs, up
to a limit, and the driver solves the small regressions.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sparkmine.engine.keys import COUNT
from sparkmine.errors import LimitError
from sparkmine.patterns.fpgrowth import mining as fpgrowth
from sparkmine.patterns.input.vocabulary import ITEM, Vocabulary
from sparkmine.patterns.kernels.rows import Rows, concat
from sparkmine.patterns.options import MiningOptions
from sparkmine.patterns.recommend.kernels.regression import regress
from sparkmine.patterns.recommend.recommender import INTERCEPT, NEIGHBORS, WEIGHTS
from sparkmine.patterns.search.planning import SearchPlanner, too_many_itemsets

MOST_PAIRS = 4_000_000
_BASKETS_A_COUNT = 50_000
"""A pair is counted from 2 baskets up, and from one more for each so many baskets."""
_RIDGE, _RELATIVE_RIDGE = 20, 0.2


def fit_neighbors(planner: SearchPlanner) -> Vocabulary:
    """Give the items, with each one's `INTERCEPT`, and the codes and `WEIGHTS` of its `NEIGHBORS`, as details."""
    vocabulary, pairs = _frequent_pairs(planner)
    counts, baskets = vocabulary.counts, vocabulary.segments[COUNT].to_numpy()[vocabulary.segment]
    upper = csr_array((pairs.weights, (pairs.items[::2], pairs.items[1::2])), shape=(len(counts), len(counts)))
    together = (upper + upper.T).tocsr().sorted_indices()
    # The fixed penalty shrinks with a small segment, where it would otherwise drown every pattern.
    variance = counts * (1 - counts / baskets) * (1 + _RELATIVE_RIDGE) + np.minimum(_RIDGE, baskets / 100)
    targets = np.flatnonzero(planner.preparation.is_plain_item(vocabulary.keys[ITEM]))
    matrix = together.indptr.astype(np.int32), together.indices.astype(np.int32), together.data
    found, neighbors, weights = regress(*matrix, counts, baskets, variance, targets)

    offsets = found[np.searchsorted(targets, np.arange(len(counts) + 1))]
    explained = csr_array((weights, neighbors, offsets), shape=together.shape) @ counts
    details = {
        INTERCEPT: pa.array((counts - explained) / baskets),
        NEIGHBORS: pa.ListArray.from_arrays(offsets, neighbors),
        WEIGHTS: pa.ListArray.from_arrays(offsets, weights),
    }
    return replace(vocabulary, details=vocabulary.details | details)


def _frequent_pairs(planner: SearchPlanner) -> tuple[Vocabulary, Rows]:
    """Count the pairs at a low threshold, and raise it until they are few enough for the driver."""
    planner = replace(planner, options=MiningOptions(exclude=planner.options.exclude, min_length=2, max_length=2))
    baskets = planner.item_counts.baskets
    min_counts = 2 + baskets // _BASKETS_A_COUNT
    while True:
        try:
            search = planner.plan(min_counts)
            if search.owned.sum() > MOST_PAIRS:
                raise too_many_itemsets(MOST_PAIRS)
            pairs = fpgrowth.mine(search, MOST_PAIRS).itemsets
            break
        except LimitError:
            if (min_counts > baskets).all():
                raise
            min_counts = min_counts * 3
    try:
        return search.vocabulary.value, concat(pairs.collect())
    finally:
        pairs.release()
