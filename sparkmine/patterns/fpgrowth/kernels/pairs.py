"""Count pairs in a table, and use it to send each group of items only the baskets that it needs."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows

SATURATED = (1 << 32) - 1


class PairFilter(NamedTuple):
    """The pair i < j has the cell `(row_start[i] + j) & mask`.

    With a mask of -1 the table is the whole triangle. With a smaller one, pairs share cells as in DHP
    (Park, Chen and Yu, 1995), and a cell's count is an upper bound for each of them.
    """

    row_start: Int64Array
    mask: int
    frequent: np.ndarray
    """One bit a cell."""


@kernel
def count_pairs(baskets: Rows, row_start: Int64Array, mask: int, table: np.ndarray) -> None:
    offsets, items = baskets.offsets, baskets.items
    for row in range(len(offsets) - 1):
        weight, stop = baskets.weights[row], np.uint64(offsets[row + 1])
        for first in range(offsets[row], offsets[row + 1] - 1):
            start = row_start[items[first]]
            for second in range(np.uint64(first + 1), stop):
                cell = np.uint64((start + items[second]) & mask)
                table[cell] = min(table[cell] + weight, SATURATED)


@kernel
def add_loads(baskets: Rows, whole: bool, loads: Int64Array) -> None:
    """Add up the size of each item's projection: its baskets whole, or from that item on."""
    offsets, items = baskets.offsets, baskets.items
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            loads[items[at]] += offsets[row + 1] - (offsets[row] if whole else at)


@kernel
def shard(
    baskets: Rows, group_of: Int32Array, n_groups: int, pairs: PairFilter, whole: bool, room: int, row: int
) -> tuple[Rows, Int32Array, int]:
    """For each group with an item in a basket, make one row: those items and their frequent partners.

    Partners are the later items, or with `whole` the earlier ones too. An item of group -1 has no group.
    It starts at `row`, stops once about `room` items are made, and returns the rows, their groups and the
    next row.
    """
    starts, source = baskets.offsets, baskets.items
    row_start, mask, frequent = pairs
    longest = 0
    for each in range(row, len(starts) - 1):
        longest = max(longest, starts[each + 1] - starts[each])
    capacity = room + longest * min(longest, n_groups) + 1
    offsets, items = np.zeros(capacity // 2 + 2, np.int32), np.empty(capacity, np.int32)
    weights, groups = np.empty(capacity // 2 + 1, np.int64), np.empty(capacity // 2 + 1, np.int32)
    place_of = np.zeros(n_groups, np.int32)
    present = np.empty(min(longest, n_groups), np.int32)
    keep = np.zeros((len(present), longest), np.bool_)
    n_out = end = 0
    while row < len(starts) - 1 and end < room:
        basket = source[starts[row] : starts[row + 1]]
        size, n_present = len(basket), 0
        for first in range(size):
            for second in range(first + 1, size):
                cell = np.uint64((row_start[np.uint32(basket[first])] + basket[np.uint64(second)]) & mask)
                if not (frequent[cell >> np.uint64(3)] >> (cell & np.uint64(7))) & np.uint64(1):
                    continue
                for side in range(1 + whole):
                    group = group_of[basket[second if side else first]]
                    if group >= 0:
                        if place_of[group] == 0:
                            present[n_present] = group
                            n_present += 1
                            place_of[group] = n_present
                        keep[place_of[group] - 1, first] = keep[place_of[group] - 1, second] = True
        for place in range(n_present):
            for at in range(size):
                items[end] = basket[at]
                end += keep[place, at]
                keep[place, at] = False
            place_of[present[place]] = 0
            weights[n_out], groups[n_out] = baskets.weights[row], present[place]
            n_out += 1
            offsets[n_out] = end
        row += 1
    return Rows(offsets[: n_out + 1], items[:end], weights[:n_out]), groups[:n_out], row


@kernel
def count_beside(baskets: Rows, row_of: Int64Array, whole: bool, table: Int64Array) -> None:
    """For each item i that has a row, add the baskets that it shares with j to `table[row_of[i], j]`."""
    offsets, items = baskets.offsets, baskets.items
    for row in range(len(offsets) - 1):
        for first in range(offsets[row], offsets[row + 1]):
            if row_of[items[first]] >= 0:
                for second in range(offsets[row] if whole else first, offsets[row + 1]):
                    table[row_of[items[first]], items[second]] += baskets.weights[row] * (second != first)
