"""Apriori (Agrawal and Srikant, 1994) on one chunk of baskets: join, prune and count, level by level."""

from collections.abc import Iterator

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array, WordArray, kernel
from sparkmine.engine.kernels.hashing import mix
from sparkmine.patterns.kernels.counting import count_itemsets
from sparkmine.patterns.kernels.index import merge_equal
from sparkmine.patterns.kernels.projection import frequent_beside, occurrences
from sparkmine.patterns.kernels.rows import Rows, concat, from_matrix, lengths, recode, row_hashes, where
from sparkmine.patterns.search.kernels.limits import Limits

BATCH_ITEMS = 1 << 22


def apriori(baskets: Rows, owned: BoolArray, min_count: Int64Array, limits: Limits) -> Iterator[Rows]:
    """Yield, shortest first, the itemsets that start with an owned item and reach that item's count.

    Upper limits prune the search. Lower limits are the caller's to apply.
    """
    n_items = len(owned)
    counts = np.bincount(baskets.items, np.repeat(baskets.weights, lengths(baskets)), n_items).astype(np.int64)
    owned = owned & (counts >= min_count) & (limits.values <= limits.max_value)
    level = from_matrix(np.flatnonzero(owned).astype(np.int32)[:, None], counts[owned])
    yield level
    length = 1
    while len(level.weights) and length < limits.max_length:
        length += 1
        if length == 2:
            batches = _frequent_pairs(baskets, owned, min_count, limits)
        else:
            baskets = _trimmed(baskets, level, length, n_items)
            batches = _next_level(baskets, level, owned, min_count, limits)
        found = []
        for batch in batches:
            found.append(batch)
            yield batch
        level = concat(found)


def _frequent_pairs(baskets: Rows, owned: BoolArray, min_count: Int64Array, limits: Limits) -> Iterator[Rows]:
    starts, holders = occurrences(baskets, owned)
    item = 0
    while item < len(owned):
        pairs, counts, item = count_pair_rows(baskets, starts, holders, min_count, item, BATCH_ITEMS // 2)
        allowed = _allowed(pairs, limits)
        yield from_matrix(pairs[allowed], counts[allowed])


def _next_level(baskets: Rows, level: Rows, owned: BoolArray, min_count: Int64Array, limits: Limits) -> Iterator[Rows]:
    frequent = level.items.reshape(len(level.weights), -1)
    hashes = row_hashes(level)
    known = hash_bits(hashes)
    row = 0
    while row < len(frequent):
        room = BATCH_ITEMS // frequent.shape[1]
        joined, row = join_and_prune(frequent, hashes, known, owned, min_count, row, room)
        joined = joined[_allowed(joined, limits)]
        counts = count_itemsets(baskets, from_matrix(joined, np.zeros(len(joined), np.int64)), len(owned))
        keep = counts >= min_count[joined[:, 0]]
        yield from_matrix(joined[keep], counts[keep])


def _allowed(candidates: Int32Array, limits: Limits) -> BoolArray:
    """Apply the hierarchy and `max_value`. All pairs but a candidate's last two items were checked a level before."""
    left, right = candidates[:, -2], candidates[:, -1]
    kin = (limits.ancestors[left] == right[:, None]) | (limits.ancestors[right] == left[:, None])
    return ~kin.any(axis=1) & (limits.values[candidates].sum(axis=1) <= limits.max_value)


def _trimmed(baskets: Rows, level: Rows, length: int, n_items: int) -> Rows:
    """Drop the items that no frequent itemset holds, then the baskets too short for the next level."""
    new_code = np.full(n_items, -1, np.int32)
    new_code[level.items] = level.items
    baskets = recode(baskets, new_code)
    return merge_equal(where(baskets, lengths(baskets) >= length))


@kernel
def count_pair_rows(
    baskets: Rows, starts: Int32Array, holders: Int32Array, min_count: Int64Array, item: int, room: int
) -> tuple[Int32Array, Int64Array, int]:
    """Count the pair array one row at a time, from `item` on, until about `room` pairs are frequent."""
    n_items = len(min_count)
    pairs, counts = np.empty((room + n_items + 1, 2), np.int32), np.empty(room + n_items + 1, np.int64)
    tally, partners = np.zeros(n_items, np.int64), np.empty(n_items + 1, np.int32)
    end = 0
    while item < n_items and end < room:
        own = holders[starts[item] : starts[item + 1]]
        for at in range(frequent_beside(baskets, own, item + 1, min_count[item], tally, partners, counts[end:])):
            pairs[end, 0], pairs[end, 1] = item, partners[at]
            end += 1
        item += 1
    return pairs[:end], counts[:end], item


@kernel
def hash_bits(hashes: WordArray) -> BoolArray:
    """Mark the hashes in a table. A chance hit only lets a candidate through to be counted."""
    size = 64
    while size < 16 * len(hashes):
        size *= 2
    known = np.zeros(size, np.bool_)
    for word in hashes:
        known[np.int64(word) & (size - 1)] = True
    return known


@kernel
def join_and_prune(
    frequent: Int32Array,
    hashes: WordArray,
    known: BoolArray,
    owned: BoolArray,
    min_count: Int64Array,
    row: int,
    room: int,
) -> tuple[Int32Array, int]:
    """Join itemsets that differ in their last item, and keep the candidates whose subsets are frequent.

    It starts at `row`, stops at about `room` candidates, and returns them with the next row.
    """
    n_rows, length = frequent.shape
    joined = np.empty((room + len(owned), length + 1), np.int32)
    end = 0
    group_end = row
    while row < n_rows and end < room:
        if group_end <= row:
            same = True
            while same:
                group_end += 1
                same = group_end < n_rows
                for at in range(length - 1):
                    same = same and frequent[group_end, at] == frequent[row, at]
        # The subset that starts at the second item can prune only if it was mined, and at no higher a threshold.
        second = frequent[row, 1]
        first_dropped = 0 if owned[second] and min_count[second] <= min_count[frequent[row, 0]] else 1
        for other in range(row + 1, group_end):
            word = hashes[row] + mix(np.int64(frequent[other, length - 1]))
            dropped = first_dropped
            while dropped < length - 1:
                if not known[np.int64(word - mix(np.int64(frequent[row, dropped]))) & (len(known) - 1)]:
                    break
                dropped += 1
            if dropped == length - 1:
                for at in range(length):
                    joined[end, at] = frequent[row, at]
                joined[end, length] = frequent[other, length - 1]
                end += 1
        row += 1
    return joined[:end], row
