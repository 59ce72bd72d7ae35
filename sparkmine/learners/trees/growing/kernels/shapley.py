"""Exact TreeSHAP (Lundberg and others, 2020), in one visit to each node.

A feature that a path splits on gives the path's leaf the factor `share + (follows - share) * t`. `share` is the part
of the training weight that passes the feature's splits, and `follows` is 1 if the row passes them. A Shapley value is
an integral of products of such factors, for t from 0 to 1. They are polynomials, so Gauss-Legendre quadrature is exact.
"""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array, inlined_kernel, kernel
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, depths
from sparkmine.learners.trees.growing.kernels.routing import Router, by_column, descend

_TILE = 128


def shapley_values(
    rows: FloatArray,
    trees: Router,
    parent: np.ndarray,
    cover: FloatArray,
    values: FloatArray,
    outputs: Int64Array,
    explained: np.ndarray,
    sources: Int64Array,
    n_features: int,
) -> FloatArray:
    """Give each feature's contribution to each row's `explained` output.

    Each tree's `values` go to its `outputs` and on. Each column of the rows comes from the feature in `sources`.
    """
    parent = parent.astype(np.int64)
    depth = int(depths(parent).max())
    points, weights = np.polynomial.legendre.leggauss(max(1, (min(depth, n_features) + 1) // 2))
    found = np.zeros((n_features, len(rows)))
    forest = parent, cover.astype(np.float64), values, np.flatnonzero(parent < 0), outputs, sources
    add_contributions(
        by_column(rows), explained.astype(np.int64), trees, forest, depth, (points + 1) / 2, weights / 2, found
    )
    return found.T


@kernel
def add_contributions(
    rows: FloatArray,
    explained: Int64Array,
    trees: Router,
    forest: tuple[Int64Array, FloatArray, FloatArray, Int64Array, Int64Array, Int64Array],
    most_depth: int,
    points: FloatArray,
    weights: FloatArray,
    found: FloatArray,
) -> None:
    parent, cover, values, roots, outputs, sources = forest
    levels = most_depth + 1
    # For each level of the path: its products, and the sum of those of the leaves below it, each times its value.
    products, sums = np.ones((levels, len(points), _TILE)), np.zeros((levels, len(points), _TILE))
    follows, shares, taken = np.ones((levels, _TILE)), np.ones(levels), np.zeros((levels, _TILE), np.int32)
    path, earlier, last = np.zeros(levels, np.int64), np.zeros(levels, np.int64), np.zeros(len(found), np.int64)
    active, own = np.empty(_TILE, np.int32), np.zeros(_TILE)
    for start in range(0, len(explained), _TILE):
        n = min(_TILE, len(explained) - start)
        for tree in range(len(roots)):
            node, level, entering = roots[tree], 0, True
            while entering or level:
                if entering:
                    path[level] = node
                    if level:
                        feature = sources[trees.feature[path[level - 1]]]
                        before = earlier[level] = last[feature]
                        last[feature], shares[level] = level, shares[before] * cover[node] / cover[path[level - 1]]
                        for row in range(n):
                            follows[level, row] = follows[before, row] if taken[level - 1, row] == node else 0.0
                        _multiply(products, follows, shares, level, before, points, n)
                    is_leaf = trees.feature[node] == LEAF
                    for row in range(n):
                        column = explained[start + row] - outputs[tree]
                        own[row] = values[node, column] if is_leaf and 0 <= column < values.shape[1] else 0.0
                        active[row], taken[level, row] = row, node
                    for point in range(len(points)):
                        for row in range(n):
                            sums[level, point, row] = own[row] * products[level, point, row]
                    if is_leaf:
                        entering = False
                    else:
                        descend(rows, start, trees, np.nan, active, taken[level], n)
                        node, level = np.int64(trees.first_child[node]), level + 1
                else:
                    feature = sources[trees.feature[path[level - 1]]]
                    _credit(sums, follows, shares, level, earlier[level], points, weights, found, feature, start, n)
                    node, last[feature] = path[level] + 1, earlier[level]
                    entering = node < len(parent) and parent[node] == path[level - 1]
                    level -= not entering


@inlined_kernel
def _multiply(
    products: FloatArray, follows: FloatArray, shares: FloatArray, level: int, before: int, points: FloatArray, n: int
) -> None:
    """Put this level's factor in the place of the one that its feature had at the level `before`."""
    share, old = shares[level], shares[before]
    for point in range(len(points)):
        t = points[point]
        old_on = old + (1 - old) * t
        stays, leaves, gone = (share + (1 - share) * t) / old_on, share * (1 - t) / old_on, share / old
        for row in range(n):
            factor = gone + follows[before, row] * (leaves - gone) + follows[level, row] * (stays - leaves)
            products[level, point, row] = products[level - 1, point, row] * factor


@inlined_kernel
def _credit(
    sums: FloatArray,
    follows: FloatArray,
    shares: FloatArray,
    level: int,
    before: int,
    points: FloatArray,
    weights: FloatArray,
    found: FloatArray,
    feature: int,
    start: int,
    n: int,
) -> None:
    """Credit the leaves below to this split of the feature, and take back what its earlier split will get for them."""
    share, old = shares[level], shares[before]
    for point in range(len(points)):
        t, weight = points[point], weights[point]
        old_on = (1 - old) / (old + (1 - old) * t)
        stays, leaves = weight * ((1 - share) / (share + (1 - share) * t) - old_on), weight * (-1 / (1 - t) - old_on)
        for row in range(n):
            below = sums[level, point, row]
            found[feature, np.uint64(start + row)] += below * (
                follows[before, row] * leaves + follows[level, row] * (stays - leaves)
            )
            sums[level - 1, point, row] += below
