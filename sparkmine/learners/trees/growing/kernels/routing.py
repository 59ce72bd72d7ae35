"""Send rows down trees. The rows of a tile advance a level at a time, so that the processor overlaps their steps."""

from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.engine.kernels.arrays import offsets_of, skip_below
from sparkmine.learners.trees.growing.kernels.nodes import LEAF

TILE = 256


class Router(NamedTuple):
    feature: Int32Array
    threshold: FloatArray
    """NaN for a categorical split."""
    first_child: Int32Array
    default_child: Int32Array
    list_starts: Int32Array
    codes: Int32Array
    children: Int32Array


def router(nodes: Any, threshold: FloatArray | None = None) -> Router:
    """Prepare to route raw values by the given thresholds, or bins by the cuts. The nodes may be of several trees."""
    threshold = bin_thresholds(nodes.cut) if threshold is None else threshold
    n, child = len(nodes.parent), np.flatnonzero(nodes.parent >= 0)[::-1]
    first, default = np.zeros(n, np.int32), np.zeros(n, np.int32)
    first[nodes.parent[child]] = child
    default[nodes.parent[nodes.is_default]] = np.flatnonzero(nodes.is_default)
    owner = nodes.parent[nodes.listed[:, 0]]
    children, codes = nodes.listed[np.lexsort((nodes.listed[:, 1], owner))].T.astype(np.int32, order="C")
    starts = offsets_of(np.bincount(owner, minlength=n))
    return Router(nodes.feature.astype(np.int32), threshold, first, default, starts, codes, children)


def bin_thresholds(cut: Int64Array) -> FloatArray:
    low, high = cut.T
    return np.where(low < 0, np.nan, np.where(high < 0, np.inf, (low + high) / 2))


def by_column(values: FloatArray) -> FloatArray:
    """NumPy calls a single row or column row-major, and numba would compile once more for that. So pad it."""
    return np.asfortranarray(values if min(values.shape) > 1 else np.pad(values, (0, 2)))


@kernel
def descend(
    rows: np.ndarray, start: int, tree: Router, missing: float, active: Int32Array, at: Int32Array, n: int
) -> int:
    """Move the first n `active` rows of a tile one level down. Keep those that are not yet at a leaf, and count them.

    A number that is NaN or equals `missing` takes the default branch.
    """
    feature, threshold, first_child, default_child, starts, codes, children = tree
    left = np.uint64(0)
    for turn in range(np.uint64(n)):
        row = np.uint64(active[turn])
        node = np.uint64(at[row])
        value, limit = np.float64(rows[np.uint64(start) + row, np.uint64(feature[node])]), threshold[node]
        child, default = first_child[node] + np.int32(value > limit), default_child[node]
        child = child if (value == value) & (value != missing) else default
        if limit != limit:
            stop = np.int64(starts[node + np.uint64(1)])
            place = skip_below(codes, np.int64(starts[node]), stop, np.int32(value))
            child = children[place] if place < stop and codes[place] == value else default
        at[row], active[left] = child, row
        left += np.uint64(feature[np.uint64(child)] != LEAF)
    return np.int64(left)  # type: ignore[return-value]


@kernel
def route_tile(
    rows: np.ndarray, start: int, tree: Router, missing: float, root: int, active: Int32Array, at: Int32Array
) -> None:
    for row in range(len(at)):
        active[row], at[row] = row, root
    n = len(at) * (tree.feature[root] != LEAF)
    while n:
        n = descend(rows, start, tree, missing, active, at, n)


@kernel
def route(rows: np.ndarray, tree: Router, missing: float, root: int) -> Int32Array:
    """Find each row's leaf."""
    leaves, active = np.empty(len(rows), np.int32), np.empty(TILE, np.int32)
    for start in range(0, len(rows), TILE):
        route_tile(rows, start, tree, missing, root, active, leaves[start : start + TILE])
    return leaves


@kernel
def add_leaves(
    rows: np.ndarray,
    trees: Router,
    missing: float,
    roots: Int64Array,
    outputs: Int64Array,
    values: FloatArray,
    scores: FloatArray,
) -> None:
    """Add the values of each row's leaves to its scores. Each tree's values go to its `outputs` and on."""
    leaves, active = np.empty(4 * TILE, np.int32), np.empty(4 * TILE, np.int32)
    for start in range(0, len(rows), len(leaves)):
        own = leaves[: len(rows) - start]
        for tree in range(len(roots)):
            route_tile(rows, start, trees, missing, roots[tree], active, own)
            for column in range(values.shape[1]):
                output = np.uint64(outputs[tree] + column)
                for row in range(len(own)):
                    scores[np.uint64(start + row), output] += values[np.uint64(own[row]), column]


@kernel
def reach(point: FloatArray, known: np.ndarray, trees: Router, parent: np.ndarray, cover: FloatArray) -> FloatArray:
    """Give the chance that a row reaches each node, if its `known` columns are those of the point."""
    chances, active, at = np.ones(len(parent)), np.zeros(1, np.int32), np.zeros(1, np.int32)
    for node in range(len(parent)):
        above = parent[node]
        if above >= 0:
            chances[node] = chances[above] * cover[node] / cover[above]
            if known[trees.feature[above]] and chances[above] > 0:
                at[0] = above
                descend(point, np.int64(0), trees, np.nan, active, at, np.int64(1))
                chances[node] = chances[above] * (at[0] == node)
    return chances
