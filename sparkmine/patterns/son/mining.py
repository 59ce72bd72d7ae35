"""SON: partitioned Apriori in two scans (Savasere, Omiecinski and Navathe, 1995).

An itemset that is frequent in all the baskets is frequent in at least one chunk of them. Scan one mines
each chunk, and scan two counts the candidates whose total is still unknown.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.progress import log
from sparkmine.engine.sharing import Shared
from sparkmine.errors import LimitError
from sparkmine.patterns.kernels.index import first_equal, merge_equal
from sparkmine.patterns.kernels.rows import (
    Rows,
    by_group,
    concat,
    first_items,
    lengths,
    pieces,
    row_hashes,
    take,
    where,
)
from sparkmine.patterns.search.merging import by_content, combined, distinct
from sparkmine.patterns.search.planning import ItemsetSearch, Mined
from sparkmine.patterns.search.slices import SLICE_BYTES, counted, scatter, slices_of
from sparkmine.patterns.son.kernels.apriori import apriori

CHUNK_ITEMS = 24_000_000
"""Items in a chunk when memory decides. A retry may make chunks twice as large."""
TRIAL_CANDIDATES = 10_000_000
"""A chunk with more candidates than this is taken to be too small, as long as fewer chunks would fit."""
MOST_LEVEL_ITEMS = 60_000_000
"""Items in the frequent itemsets of one length, which a task holds to make the next."""
MOST_CANDIDATES = 100_000_000
_LEAST_LOCAL_COUNT = 40
_LEAST_CHUNK_ITEMS = 100_000
_PIECE_ROWS = 1 << 16


class Chunking(NamedTuple):
    """For each code: the number of chunks in its segment, and the count that it needs in one."""

    chunks: Int64Array
    local_count: Int64Array


def mine(search: ItemsetSearch, limit: int, chunks: int | None) -> Mined:
    """Store the frequent itemsets. They are never more than the candidates, which have their own limit."""
    wanted, fewest = _chunks_by_segment(search, chunks)
    while (found := _scan_one(search, wanted, limit, final=bool((wanted <= fewest).all()))) is None:
        wanted = np.maximum(wanted // 2, np.minimum(wanted, fewest))
        log.info("A chunk had too many candidates: trying again with %d", wanted.max())
    if wanted.max() == 1:
        itemsets, candidates = found, sum(found.notes)
    else:
        with ExitStack() as scan_one:
            scan_one.callback(found.release)
            itemsets, candidates = _scan_two(search, found, _chunking(search, wanted))
    total = sum(itemsets.notes)
    metrics = {"chunks": int(wanted.max()), "candidates": candidates, "false_candidates": candidates - total}
    return Mined(itemsets, total, search, metrics)


def _chunks_by_segment(search: ItemsetSearch, chunks: int | None) -> tuple[Int64Array, Int64Array]:
    """Give the chunks to try for each segment, and the fewest that would fit in memory."""
    space = search.space
    sizes = np.bincount(space.segment, space.baskets * (space.baskets >= space.min_count), 1).astype(np.int64)
    fewest = sizes // (2 * CHUNK_ITEMS) + 1
    if chunks is not None:
        return np.maximum(chunks, fewest), fewest
    thresholds = np.full(len(sizes), np.iinfo(np.int64).max)
    np.minimum.at(thresholds, space.segment, space.min_count)
    # A low count in a chunk is mostly chance, and makes false candidates.
    worthwhile = np.minimum(thresholds // _LEAST_LOCAL_COUNT, sizes // _LEAST_CHUNK_ITEMS)
    return np.maximum(np.minimum(worthwhile, search.baskets.slots), sizes // CHUNK_ITEMS + 1), fewest


def _chunking(search: ItemsetSearch, chunks_by_segment: Int64Array) -> Chunking:
    chunks = chunks_by_segment[search.space.segment]
    # Below this count in every chunk, the total is below the threshold, however the baskets were split.
    return Chunking(chunks, (search.space.min_count - 1) // chunks + 1)


def _scan_one(search: ItemsetSearch, chunks_by_segment: Int64Array, limit: int, final: bool) -> Stored[Rows] | None:
    """Store each chunk's frequent itemsets, or give None if a chunk has too many and fewer might do."""
    plan = search.owned, _chunking(search, chunks_by_segment).local_count, search.limits, search.itemset_filter
    shared = Shared(search.baskets.spark, plan, "frequent items")
    whole = chunks_by_segment.max() == 1
    most_rows, most_items = max(limit, MOST_CANDIDATES) if final else TRIAL_CANDIDATES, MOST_LEVEL_ITEMS

    def mine_chunks(chunks: Iterator[tuple[int, Iterator[Rows]]]) -> Iterator[Any]:
        owned, local_count, limits, itemset_filter = shared.value
        for _, blocks in chunks:
            n_rows, n_items = 0, Counter[int]()
            for level in apriori(merge_equal(concat(combined(blocks))), owned, local_count, limits):
                n_rows, length = n_rows + len(level.weights), len(level.items) // max(1, len(level.weights))
                n_items[length] += len(level.items)
                if n_rows > most_rows or n_items[length] > most_items:
                    yield Note(None)
                    return
                level = itemset_filter(level) if whole else itemset_filter.within_limits(level)
                yield from pieces(level, _PIECE_ROWS)
                yield Note(len(level.weights))

    found = _chunks(search, chunks_by_segment).stream(mine_chunks).store()
    if None not in found.notes:
        return found
    found.release()
    if final:
        raise LimitError(
            "One chunk has more candidates than a task can hold. Raise `min_support`, "
            "set `max_length` or `max_basket_size`, or use FP-growth, which keeps no candidates."
        )
    return None


def _chunks(search: ItemsetSearch, chunks_by_segment: Int64Array) -> Blocks[tuple[int, Iterator[Rows]]]:
    """Assign baskets to chunks round robin, longest first, so that chunks are alike and giants are spread evenly."""
    slots, by_size = search.baskets.slots, search.size // CHUNK_ITEMS + 1
    # Small segments share chunks, but start at different ones.
    places = max(int(chunks_by_segment.max()), by_size, min(slots, len(chunks_by_segment)))
    shared = Shared(search.baskets.spark, (search.space.segment, chunks_by_segment), "frequent items")
    baskets = search.baskets.map(lambda rows: where(rows, lengths(rows) > 0))
    if chunks_by_segment.max() == 1:
        return baskets.flat_map(lambda rows: by_group(rows, shared.value[0][first_items(rows)] % places)).exchange(
            places
        )

    def round_robin(group: tuple[int, Rows]) -> Iterator[tuple[int, Rows]]:
        (number, rows), (segment_of, chunks_of) = group, shared.value
        rows = take(rows, np.lexsort((row_hashes(rows), -lengths(rows), segment_of[first_items(rows)])))
        segment = segment_of[first_items(rows)]
        # The copies of one basket are spread over the chunks too, as one weighted row for each chunk.
        shares = np.minimum(rows.weights, chunks_of[segment])
        row = np.repeat(np.arange(len(shares)), shares)
        share, chunks = np.arange(len(row)) - (np.cumsum(shares) - shares)[row], chunks_of[segment[row]]
        turn = (np.cumsum(rows.weights) - rows.weights)[row] + share + number
        copies = rows.weights[row] // chunks + (share < rows.weights[row] % chunks)
        return by_group(take(rows, row)._replace(weights=copies), (segment[row] + turn % chunks) % places)

    # Grouping by content first makes the chunks the same for any order or partitioning, and for a retried task.
    return distinct(baskets, max(8, 2 * by_size)).flat_map(round_robin).exchange(places)


def _scan_two(search: ItemsetSearch, found: Stored[Rows], chunking: Chunking) -> tuple[Stored[Rows], int]:
    """Return the frequent itemsets, and the number of distinct candidates."""
    min_count, itemset_filter = search.space.min_count, search.itemset_filter
    shared = Shared(found.spark, (chunking, min_count), "frequent items")

    def unite(group: tuple[int, Iterator[Rows]]) -> Iterator[Any]:
        """Keep the candidates that can reach their threshold. A count of 0 marks one to count again."""
        (chunks, local_count), min_count = shared.value
        rows = concat(group[1])
        first = first_equal(rows)
        picks = np.flatnonzero(first == np.arange(len(first)))
        seen, total = np.bincount(first)[picks], np.bincount(first, rows.weights)[picks].astype(np.int64)
        head = first_items(rows)[picks]
        possible = total + (chunks[head] - seen) * (local_count[head] - 1) >= min_count[head]
        yield where(take(rows, picks)._replace(weights=total * (seen == chunks[head])), possible)
        yield Note(len(picks))

    with ExitStack() as cleanup:
        candidates = by_content(found, max(found.slots, found.size // SLICE_BYTES)).flat_map(unite).store()
        cleanup.callback(candidates.release)
        parts = []
        for _, _, rows in slices_of(candidates, candidates.size):
            recounted = counted(where(rows, rows.weights == 0), search.baskets, len(min_count))
            rows = concat([where(rows, rows.weights > 0), recounted])
            parts.append(scatter(itemset_filter(where(rows, rows.weights >= min_count[first_items(rows)])), found))
    return Stored.union(parts), sum(candidates.notes)
