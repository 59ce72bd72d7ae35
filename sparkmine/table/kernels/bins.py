"""Work on each block of rows: binning it, and counting each class in each bin."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, inlined_kernel, kernel

MISSING, RARE = 0, 1
"""The bin of nulls, and in a categorical column the bin of values seen once or never."""
FEW_CATEGORIES = 32


def bin_numbers(values: FloatArray, edges: FloatArray) -> np.ndarray:
    """Give each value's bin, from 1, or 0 for NaN. A value that equals an edge lies below it."""
    padded = np.full(1 << len(edges).bit_length(), np.inf)
    padded[: len(edges)] = edges
    return search_in_step(values, padded)


@kernel
def search_in_step(values: FloatArray, edges: FloatArray) -> np.ndarray:
    """The binary searches of a tile advance together, so that the processor overlaps them."""
    bins, places = np.empty(len(values), np.uint16), np.empty(256, np.uint32)
    for start in range(0, len(values), len(places)):
        tile = values[start : start + len(places)]
        for at in range(len(tile)):
            places[at] = 0
        step = np.uint32(len(edges) >> 1)
        while step:
            for at in range(len(tile)):
                places[at] += step * np.uint32(edges[np.uint32(places[at] + step - np.uint32(1))] < tile[at])
            step = np.uint32(step >> 1)
        for at in range(len(tile)):
            bins[start + at] = 0 if np.isnan(tile[at]) else places[at] + 1
    return bins


@kernel
def look_up(bin_of_slot: np.ndarray, slots: np.ndarray, rows: np.ndarray, feature: int) -> None:
    for row in range(len(slots)):
        rows[row, np.uint64(feature)] = bin_of_slot[slots[row]]


@inlined_kernel
def tally(table: FloatArray, cell: int, label: float, weight: float, is_amount: bool) -> None:
    """Add a row to the totals that start at a cell. Either way, they add up to the weight of their rows.

    For classes, each has its own. For amounts they are the sum, the sum of squares, and the rest of the weight.
    """
    if is_amount:
        table[np.uint64(cell)] += weight * label
        table[np.uint64(cell + 1)] += weight * label * label
        table[np.uint64(cell + 2)] += weight * (1 - label - label * label)
    else:
        table[np.uint64(cell + np.int64(label))] += weight


@kernel
def count_avc_sets(
    rows: np.ndarray,
    labels: np.ndarray,
    weights: Int64Array,
    slot: Int32Array,
    low: int,
    first_cell: Int64Array,
    width: int,
    is_amount: bool,
    table: FloatArray,
) -> None:
    """Tally the rows in each bin of the features from `low` on. Each slot has a table, and -1 is no slot."""
    n_features, size = len(first_cell) - 1, first_cell[-1]
    for row in range(len(rows)):
        if slot[row] >= 0:
            first, label, weight = slot[row] * size, labels[row], np.float64(weights[row])
            for feature in range(n_features):
                cell = first + first_cell[feature] + rows[row, np.uint64(low + feature)] * width
                tally(table, cell, label, weight, is_amount)
