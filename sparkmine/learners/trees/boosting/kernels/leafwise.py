"""Grow one tree of Newton steps, always splitting the leaf that gains most (Ke and others, 2017).

A row's gradient and Hessian are the two parts of one complex number, so that one instruction adds both.
"""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, FloatArray, Int64Array, kernel
from sparkmine.engine.kernels.hashing import mix
from sparkmine.learners.trees.growing.kernels.nodes import LEAF
from sparkmine.learners.trees.growing.kernels.splitting import SMALL_CATEGORY, sort_by_key
from sparkmine.table.kernels.bins import FEW_CATEGORIES, RARE

# The columns of a node's record, and of its figures.
PARENT, FEATURE, CUT, MISSING_RIGHT, DEFAULT, START, STOP, DEPTH, SLOT, IS_SPLIT, WIDTH = range(11)
GAIN, WEIGHT, GRADIENT, HESSIAN = range(4)
CATEGORY_BINS = FEW_CATEGORIES + RARE + 1
_LEAST_HESSIAN = 1e-6


class Limits(NamedTuple):
    leaves: int
    max_depth: int
    min_leaf: float
    l2: float
    feature_share: float


class Table(NamedTuple):
    rows: np.ndarray
    weights: FloatArray
    first_cell: np.ndarray
    """Where each column's bins start in a histogram."""
    categorical: BoolArray


@kernel
def fill_histogram(table: Table, gradients: np.ndarray, order: np.ndarray, histogram: np.ndarray) -> None:
    rows, first_cell = table.rows, table.first_cell
    histogram[:] = 0
    for row in order:
        gradient = gradients[row]
        for column in range(rows.shape[1]):
            histogram[np.uint64(first_cell[column]) + np.uint64(rows[row, column])] += gradient


@kernel
def best_cut(cells: np.ndarray, total: complex, least: float, l2: float) -> tuple[float, int, int]:
    """Give the best score, the last cell on its left, and the side of cell 0: 0 left, 1 right, -1 if it is empty."""
    best, best_cut, side, has_missing = 0.0, -1, -1, cells[0].imag > _LEAST_HESSIAN
    for missing_left in range(1 + has_missing):
        left = cells[0] * missing_left
        for cut in range(1, len(cells)):
            left += cells[np.uint64(cut)]
            right = total - left
            if right.imag < least:
                break
            under_left, under_right = left.imag + l2, right.imag + l2
            above = left.real**2 * under_right + right.real**2 * under_left
            if (left.imag >= least) & (above > best * (1 + 1e-12) * under_left * under_right):
                best, best_cut, side = above / (under_left * under_right), cut, 1 - missing_left if has_missing else -1
    return best, best_cut, side


@kernel
def order_categories(cells: np.ndarray, row_hessian: float, ordered: np.ndarray, place: Int64Array) -> int:
    """Lay the categories out by their Newton step, with the smallest ones together in cell 0. Count the cells."""
    keys, order, n = np.empty(len(cells)), np.empty(len(cells), np.int32), 1
    for category in range(len(cells)):
        keys[category] = cells[category].real / (cells[category].imag + SMALL_CATEGORY * row_hessian)
    sort_by_key(order, keys, len(cells))
    ordered[0] = 0
    for category in order:
        if cells[category].imag < 0.5 * row_hessian:
            ordered[0], place[category] = ordered[0] + cells[category], 0
        else:
            ordered[n], place[category], n = cells[category], n, n + 1
    return n


@kernel
def choose_split(
    table: Table,
    histogram: np.ndarray,
    limits: Limits,
    seed: int,
    record: Int64Array,
    figures: FloatArray,
    places: Int64Array,
) -> None:
    """Note a leaf's best split. For categories, `places` gets the cell of each."""
    first_cell, total = table.first_cell, complex(figures[GRADIENT], figures[HESSIAN])
    if record[DEPTH] >= limits.max_depth or figures[WEIGHT] < 2 * limits.min_leaf or total.imag < _LEAST_HESSIAN:
        return
    # The rows on each side are judged by their Hessians, which saves counting them.
    row_hessian, n_columns = total.imag / figures[WEIGHT], len(table.categorical)
    least, whole = max(limits.min_leaf * row_hessian, _LEAST_HESSIAN), total.real**2 / (total.imag + limits.l2)
    ordered, place = np.empty(CATEGORY_BINS + 1, np.complex128), np.zeros(CATEGORY_BINS, np.int64)
    wanted, best = np.ceil(limits.feature_share * n_columns), whole * (1 + 1e-10) + 1e-14
    for column in range(n_columns):
        if (mix(seed + column) >> np.uint64(11)) / 2.0**53 * (n_columns - column) >= wanted:
            continue
        cells, wanted = histogram[first_cell[column] : first_cell[column + 1]], wanted - 1
        if table.categorical[column]:
            cells = ordered[: order_categories(cells, row_hessian, ordered, place)]
        score, cut, side = best_cut(cells, total, least, limits.l2)
        if score > best:
            best, figures[GAIN], record[FEATURE], record[CUT], record[MISSING_RIGHT] = (
                score,
                score - whole,
                column,
                cut,
                side,
            )
            for category in range(CATEGORY_BINS):
                places[category] = place[category]


@kernel
def partition(
    table: Table,
    gradients: np.ndarray,
    order: np.ndarray,
    spare: np.ndarray,
    column: int,
    goes_right: np.ndarray,
    right: FloatArray,
) -> int:
    """Move the rows that go left to the front, in their order, and count them. Add up the others in `right`."""
    rows, weights, n_left, n_right = table.rows, table.weights, np.uint64(0), np.uint64(0)
    for row in order:
        side = np.uint64(goes_right[rows[row, np.uint64(column)]])
        order[n_left], spare[n_right] = row, row
        n_left, n_right = n_left + np.uint64(1) - side, n_right + side
    weight, gradient = 0.0, 0j
    for at in range(n_right):
        row = order[n_left + at] = spare[at]
        weight, gradient = weight + weights[row], gradient + gradients[row]
    right[WEIGHT], right[GRADIENT], right[HESSIAN] = weight, gradient.real, gradient.imag
    return np.int64(n_left)  # type: ignore[return-value]


@kernel
def grow_tree(
    table: Table, gradients: np.ndarray, order: np.ndarray, histograms: np.ndarray, limits: Limits, seed: int
) -> tuple[Int64Array, FloatArray, BoolArray]:
    """Grow on the rows in `order`, and sort them by leaf. Give the records, the figures, and each category's side."""
    size = 2 * limits.leaves - 1
    records, figures = np.zeros((size, WIDTH), np.int64), np.zeros((size, 4))
    places, sides = np.zeros((size, CATEGORY_BINS), np.int64), np.zeros((size, CATEGORY_BINS), np.bool_)
    spare, goes_right = np.empty_like(order), np.zeros(histograms.shape[1] + CATEGORY_BINS, np.uint8)
    records[0, PARENT], records[0, STOP], n, fresh = -1, len(order), 1, 0
    weight, gradient = 0.0, 0j
    for row in order:
        weight, gradient = weight + table.weights[row], gradient + gradients[row]
    figures[0, WEIGHT], figures[0, GRADIENT], figures[0, HESSIAN] = weight, gradient.real, gradient.imag
    fill_histogram(table, gradients, order, histograms[0])
    while n < size:
        for node in range(fresh, n):
            own_seed = np.int64(mix(seed + node) >> np.uint64(2))
            choose_split(
                table, histograms[records[node, SLOT]], limits, own_seed, records[node], figures[node], places[node]
            )
        node, gain, fresh = -1, 0.0, n
        for other in range(n):
            if not records[other, IS_SPLIT] and figures[other, GAIN] > gain:
                node, gain = other, figures[other, GAIN]
        if node < 0:
            break
        record, column = records[node], records[node, FEATURE]
        start, stop, is_category = record[START], record[STOP], table.categorical[column]
        n_bins = np.int64(table.first_cell[column + 1] - table.first_cell[column])
        for value in range(n_bins):
            place = places[node, value] if is_category else value
            goes_right[value] = place > record[CUT] if place else record[MISSING_RIGHT] == 1
        middle = start + partition(table, gradients, order[start:stop], spare, column, goes_right, figures[n + 1])
        if middle in (start, stop):
            figures[node, GAIN] = 0
            continue
        for figure in (WEIGHT, GRADIENT, HESSIAN):
            figures[n, figure] = figures[node, figure] - figures[n + 1, figure]
        default = (
            record[MISSING_RIGHT]
            if record[MISSING_RIGHT] >= 0
            else np.int64(figures[n + 1, WEIGHT] > figures[n, WEIGHT])
        )
        for value in range(n_bins if is_category else 0):
            sides[node, value] = places[node, value] > 0 and goes_right[value] != default
        smaller, record[IS_SPLIT] = np.int64(stop - middle < middle - start), 1
        for side in range(2):
            child = records[n + side]
            child[PARENT], child[DEPTH], child[DEFAULT] = node, record[DEPTH] + 1, side == default
            child[START], child[STOP] = (middle, stop) if side else (start, middle)
            child[SLOT] = (n + 1) // 2 if side == smaller else record[SLOT]
        n += 2
        if n < size and record[DEPTH] + 1 < limits.max_depth:
            # The larger child's histogram is its parent's less its sibling's.
            child, larger = records[n - 2 + smaller], histograms[record[SLOT]]
            own = histograms[child[SLOT]]
            fill_histogram(table, gradients, order[child[START] : child[STOP]], own)
            for cell in range(len(own)):
                larger[cell] -= own[cell]
    for node in range(n):
        records[node, FEATURE] = records[node, FEATURE] if records[node, IS_SPLIT] else LEAF
    return records[:n], figures[:n], sides[:n]


@kernel
def add_steps(records: Int64Array, order: np.ndarray, steps: FloatArray, scores: FloatArray, output: int) -> None:
    for node in range(len(records)):
        if not records[node, IS_SPLIT]:
            for row in order[records[node, START] : records[node, STOP]]:
                scores[row, output] += steps[node]
