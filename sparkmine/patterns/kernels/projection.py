"""The steps of making an item's conditional baskets, as lists of items or as columns of bits."""

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array, WordArray, kernel
from sparkmine.engine.kernels.arrays import sort_range
from sparkmine.patterns.kernels.index import merge_equal
from sparkmine.patterns.kernels.rows import Rows


@kernel
def occurrences(rows: Rows, wanted: BoolArray) -> tuple[Int32Array, Int32Array]:
    """List the rows that hold each wanted item, all in one sweep: item i's are `holders[starts[i]:...]`."""
    offsets, items = rows.offsets, rows.items
    starts = np.zeros(len(wanted) + 2, np.int32)
    for item in items:
        starts[item + 2] += wanted[item]
    for item in range(len(wanted)):
        starts[item + 2] += starts[item + 1]
    holders = np.empty(starts[-1], np.int32)
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            item = items[at]
            if wanted[item]:
                holders[starts[item + 1]] = row
                starts[item + 1] += 1
    return starts, holders


@kernel
def frequent_beside(
    rows: Rows,
    holders: Int32Array,
    lowest: int,
    min_count: int,
    tally: Int64Array,
    found: Int32Array,
    found_counts: Int64Array,
) -> int:
    """Count the items from `lowest` up in the given rows, and list the frequent ones in ascending order.

    `tally` is all zeros before and after. The cost follows the rows, not the number of distinct items.
    """
    offsets, items, weights = rows.offsets, rows.items, rows.weights
    seen = 0
    for row in holders:
        weight = weights[row]
        for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            item = np.uint32(items[np.uint32(at)])
            if item < lowest:
                break
            found[np.uint32(seen)] = item
            seen += tally[item] == 0
            tally[item] += weight
    kept = 0
    for at in range(seen):
        if tally[found[at]] >= min_count:
            found[kept] = found[at]
            kept += 1
        else:
            tally[found[at]] = 0
    sort_range(found, np.int64(0), kept)
    for at in range(kept):
        found_counts[at] = tally[found[at]]
        tally[found[at]] = 0
    return kept


@kernel
def project(rows: Rows, holders: Int32Array, lowest: int, new_code: Int32Array) -> Rows:
    """Cut the given rows down to the items from `lowest` up that have a new code, and merge equal ones.

    The merged rows are the paths of the conditional FP-tree, each with its count.
    """
    starts, source = rows.offsets, rows.items
    room = 1
    for row in holders:
        room += starts[row + 1] - starts[row]
    offsets = np.zeros(len(holders) + 1, np.int32)
    items = np.empty(room, np.int32)
    weights = np.empty(len(holders), np.int64)
    kept = end = 0
    for row in holders:
        for at in range(starts[row], starts[row + 1]):
            item = np.uint32(source[np.uint32(at)])
            items[np.uint32(end)] = new_code[item]
            end += (new_code[item] >= 0) & (item >= lowest)
        if end > offsets[kept]:
            weights[kept] = rows.weights[row]
            kept += 1
            offsets[kept] = end
    return merge_equal(Rows(offsets[: kept + 1], items[:end], weights[:kept]))


@kernel
def to_columns(rows: Rows, n_items: int) -> tuple[WordArray, WordArray]:
    """Give each item a column of bits, and each word the power of two that its bits weigh.

    A row of weight 5 has one bit among the words that weigh 1 and one among those that weigh 4.
    """
    offsets, items, weights = rows.offsets, rows.items, rows.weights
    next_bit = np.zeros(64, np.int64)
    for weight in weights:
        power = 0
        while weight >> power:
            next_bit[power] += (weight >> power) & 1
            power += 1
    words = 0
    for power in range(64):
        words += (next_bit[power] + 63) >> 6
    powers = np.empty(words, np.uint64)
    word = 0
    for power in range(64):
        needed = (next_bit[power] + 63) >> 6
        next_bit[power] = 64 * word
        for _ in range(needed):
            powers[word] = power
            word += 1
    columns = np.zeros((n_items, words), np.uint64)
    for row in range(len(weights)):
        power = 0
        while weights[row] >> power:
            if (weights[row] >> power) & 1:
                word, bit = next_bit[power] >> 6, np.uint64(1) << np.uint64(next_bit[power] & 63)
                next_bit[power] += 1
                for at in range(offsets[row], offsets[row + 1]):
                    columns[items[at], word] |= bit
            power += 1
    return columns, powers


@kernel
def popcount(word: np.uint64) -> np.uint64:
    """LLVM knows this form and emits the processor's own instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def count_common(masks: WordArray, depth: int, columns: WordArray, item: int, powers: WordArray) -> int:
    """Count the baskets of a mask that hold an item."""
    total = np.uint64(0)
    for word in range(len(powers)):
        total += popcount(masks[depth, word] & columns[item, word]) << powers[word]
    return int(np.int64(total))


@kernel
def narrow(masks: WordArray, depth: int, columns: WordArray, item: int) -> None:
    """Set the mask at `depth` to the baskets of the one above it that hold an item."""
    for word in range(columns.shape[1]):
        masks[depth, word] = masks[depth - 1, word] & columns[item, word]


@kernel
def full_masks(depths: int, words: int) -> WordArray:
    masks = np.empty((depths, words), np.uint64)
    for word in range(words):
        masks[0, word] = 0xFFFFFFFFFFFFFFFF
    return masks
