"""Weighted sets of items, as flat arrays: baskets with their copies, or itemsets with their counts."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array, WordArray, kernel
from sparkmine.engine.kernels.arrays import narrowed, offsets_of, positions_by_group, sort_range
from sparkmine.engine.kernels.hashing import mix


class Rows(NamedTuple):
    """Row r holds `items[offsets[r]:offsets[r + 1]]`, ascending and without repeats."""

    offsets: Int32Array
    items: Int32Array
    weights: Int64Array

    def __reduce__(self) -> tuple[Any, ...]:
        # Most values fit in a byte or two, and every stored or shuffled byte crosses to the JVM and back.
        return _widened, tuple(map(narrowed, (np.diff(self.offsets), self.items, self.weights)))


def _widened(sizes: np.ndarray, items: np.ndarray, weights: np.ndarray) -> Rows:
    return Rows(offsets_of(sizes), items.astype(np.int32), weights.astype(np.int64))


def lengths(rows: Rows) -> Int32Array:
    return np.diff(rows.offsets)


def first_items(rows: Rows) -> Int32Array:
    return rows.items[rows.offsets[:-1]]


def unweighted(offsets: Int32Array, items: np.ndarray) -> Rows:
    return Rows(offsets, items.astype(np.int32, copy=False), np.ones(len(offsets) - 1, np.int64))


def from_matrix(matrix: Int32Array, weights: Int64Array) -> Rows:
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * np.int32(matrix.shape[1])
    return Rows(offsets, matrix.ravel(), weights)


def concat(blocks: Iterable[Rows]) -> Rows:
    parts = [Rows(np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64)), *blocks]
    return Rows(
        offsets_of(np.concatenate([lengths(part) for part in parts])),
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


def pieces(rows: Rows, most_rows: int) -> Iterator[Rows]:
    for start in range(0, len(rows.weights), most_rows):
        offsets = rows.offsets[start : start + most_rows + 1]
        yield Rows(offsets - offsets[0], rows.items[offsets[0] : offsets[-1]], rows.weights[start : start + most_rows])


def where(rows: Rows, keep: BoolArray) -> Rows:
    return rows if keep.all() else take(rows, np.flatnonzero(keep))


def by_group(rows: Rows, group: np.ndarray) -> Iterator[tuple[int, Rows]]:
    return ((number, take(rows, picks)) for number, picks in positions_by_group(group))


def ranks_within(groups: np.ndarray) -> Int64Array:
    """Number the members of each group from 0. The groups must be in ascending order."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def row_numbers(rows: Rows) -> Int64Array:
    """Give the row of each of the `items`."""
    return np.repeat(np.arange(len(rows.weights)), lengths(rows))


def row_sums(rows: Rows, value: np.ndarray) -> np.ndarray:
    """Sum `value[item]` over each row. If the running total overflows, its differences are still right."""
    running = np.concatenate([np.zeros(1, value.dtype), np.cumsum(value[rows.items], dtype=value.dtype)])
    return np.diff(running[rows.offsets])


@kernel
def take(rows: Rows, picks: Int64Array) -> Rows:
    starts, source = rows.offsets, rows.items
    offsets = np.zeros(len(picks) + 1, np.int32)
    weights = np.empty(len(picks), np.int64)
    for at in range(len(picks)):
        offsets[at + 1] = offsets[at] + starts[picks[at] + 1] - starts[picks[at]]
        weights[at] = rows.weights[picks[at]]
    items = np.empty(offsets[-1], np.int32)
    for at in range(len(picks)):
        shift = starts[picks[at]] - offsets[at]
        for place in range(offsets[at], offsets[at + 1]):
            items[place] = source[place + shift]
    return Rows(offsets, items, weights)


@kernel
def recode(rows: Rows, new_code: Int32Array) -> Rows:
    """Rename the items, one to one, and sort each row. An item whose new code is negative is dropped."""
    starts, source = rows.offsets, rows.items
    offsets = np.zeros(len(starts), np.int32)
    items = np.empty(len(source) + 1, np.int32)
    short = np.empty(32, np.int32)
    end = 0
    for row in range(len(starts) - 1):
        start = end
        for at in range(starts[row], starts[row + 1]):
            code = new_code[np.uint32(source[np.uint32(at)])]
            items[np.uint32(end)] = code
            end += code >= 0
        if end - start > 32:
            sort_range(items, start, end)
        elif end - start > 1:
            # Sort by counting the smaller items, which compiles to vector compares with no branch to mispredict.
            for at in range(32):
                short[at] = 0x7FFFFFFF
            for at in range(end - start):
                short[at] = items[np.uint32(start + at)]
            for at in range(end - start):
                code, smaller = short[at], np.int32(0)
                for other in range(32):
                    smaller = np.int32(smaller + np.int32(short[other] < code))
                items[np.uint32(start + smaller)] = code
        offsets[row + 1] = end
    return Rows(offsets, items[:end], rows.weights)


@kernel
def row_hashes(rows: Rows) -> WordArray:
    offsets, items = rows.offsets, rows.items
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        total = np.uint64(0)
        for at in range(offsets[row], offsets[row + 1]):
            total += mix(np.int64(items[at]))
        hashes[row] = total
    return hashes


def slice_of(rows: Rows, slices: int) -> Int64Array:
    """Cut rows into even slices by content, with other bits of the hash than a hash table uses."""
    return (row_hashes(rows) >> np.uint64(33)).astype(np.int64) % slices
