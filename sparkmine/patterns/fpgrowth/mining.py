"""Parallel FP-growth: shard the search, and grow each shard's itemsets in its own task."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.engine.limiting import Lot, store_all_within
from sparkmine.engine.sharing import Shared
from sparkmine.patterns.fpgrowth.kernels.expansion import count_expanded, expand
from sparkmine.patterns.fpgrowth.kernels.growth import grow
from sparkmine.patterns.fpgrowth.sharding import Shard, shard_rounds
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.kernels.limits import ALL, UNBOUNDED
from sparkmine.patterns.search.planning import ItemsetSearch, Mined, too_many_itemsets

BATCH = 1 << 16

type Compressed = tuple[Rows, Int32Array, int, int]
"""Itemsets as the arguments of `expand`: rows, their numbers of optional items, and the limits on length."""


def mine(search: ItemsetSearch, limit: int) -> Mined:
    """Store the itemsets. Refuse as soon as there prove to be more than `limit`."""

    def lot(found: Compressed) -> Lot[Rows]:
        return round(count_expanded(*found).sum()), partial(expand, *found, BATCH)

    with closing(_rounds(search)) as rounds:
        stored = store_all_within((found.map(lot) for found in rounds), limit)
    if stored is None:
        raise too_many_itemsets(limit)
    return Mined(*stored, search)


def largest_segment(search: ItemsetSearch, limit: int) -> int:
    """Find the segment with the most itemsets. Each task stops counting once it is past `limit`."""
    vocabulary = search.vocabulary

    def count(batches: Iterator[Compressed]) -> Iterator[FloatArray]:
        totals = np.zeros(vocabulary.value.segments.num_rows)
        for found in batches:
            np.add.at(totals, vocabulary.value.segment_of(found[0]), count_expanded(*found))
            if totals.sum() > limit:
                break
        yield totals

    with closing(_rounds(search)) as rounds:
        return int(np.argmax(sum(sum(found.stream(count).collect()) for found in rounds)))


def _rounds(search: ItemsetSearch) -> Generator[Blocks[Compressed]]:
    itemset_filter = Shared(search.baskets.spark, search.itemset_filter, "frequent items")

    def mine_shard(shard: Shard) -> Iterator[Compressed]:
        limits = shard.limits
        # A row can stand for all subsets of its perfect extensions only if length alone tells them apart.
        plain = not limits.ancestors.size and limits.min_value == 0 and limits.max_value == UNBOUNDED
        bar = open_bar(int(shard.space.segment.max(initial=0)) + 1)
        with closing(growing(shard, plain and limits.kind == ALL, bar, BATCH)) as batches:
            for rows, optional in batches:
                if itemset_filter.value.needed is not None:
                    rows = itemset_filter.value(rows)
                yield rows, optional[: len(rows.weights)], limits.min_length, limits.max_length

    with closing(shard_rounds(search)) as rounds:
        yield from (shards.flat_map(mine_shard) for shards in rounds)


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
