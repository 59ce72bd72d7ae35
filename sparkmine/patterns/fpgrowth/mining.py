"""Parallel FP-growth: shard the search, and grow each shard's itemsets in its own task."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from sparkmine.engine.compiling import Int32Array, Int64Array
from sparkmine.engine.limiting import Lot, store_all_within
from sparkmine.engine.sharing import Shared
from sparkmine.patterns.fpgrowth.kernels.expansion import count_expanded, expand
from sparkmine.patterns.fpgrowth.kernels.growth import grow
from sparkmine.patterns.fpgrowth.sharding import Shard, shard_rounds
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.kernels.limits import ALL, UNBOUNDED
from sparkmine.patterns.search.planning import ItemsetSearch, Mined, too_many_itemsets

BATCH = 1 << 16


def mine(search: ItemsetSearch, limit: int) -> Mined:
    """Store the itemsets. Refuse as soon as there prove to be more than `limit`."""
    itemset_filter = Shared(search.baskets.spark, search.itemset_filter, "frequent items")

    def lots(shard: Shard) -> Iterator[Lot[Rows]]:
        limits = shard.limits
        # A row can stand for all subsets of its perfect extensions only if length alone tells them apart.
        plain = not limits.ancestors.size and limits.min_value == 0 and limits.max_value == UNBOUNDED
        bar = open_bar(int(shard.space.segment.max(initial=0)) + 1)
        with closing(growing(shard, plain and limits.kind == ALL, bar, BATCH)) as batches:
            for rows, optional in batches:
                if itemset_filter.value.needed is not None:
                    rows = itemset_filter.value(rows)
                    optional = optional[: len(rows.weights)]
                found = rows, optional, limits.min_length, limits.max_length
                yield count_expanded(*found), partial(expand, *found, BATCH)

    with closing(shard_rounds(search)) as rounds:
        stored = store_all_within((shards.flat_map(lots) for shards in rounds), limit)
    if stored is None:
        raise too_many_itemsets(limit)
    return Mined(*stored, search)


def open_bar(n_segments: int) -> Int64Array:
    """Make the `bar` of `grow` that every itemset passes."""
    return np.tile(np.array([0, UNBOUNDED], np.int64), (n_segments, 1))


def growing(shard: Shard, strip: bool, bar: Int64Array, batch: int) -> Generator[tuple[Rows, Int32Array]]:
    """Run the kernel. Each batch is overwritten by the next."""
    batches = grow(shard.baskets, shard.owned, shard.space, shard.limits, strip, bar, batch)
    try:
        for found in batches:  # noqa: UP028 - closing must not reach the kernel, which has no `close`
            yield found
    finally:
        # numba frees a generator's arrays only when it ends, so make it end at once.
        bar[:, 0] = UNBOUNDED
        for _ in batches:
            pass
