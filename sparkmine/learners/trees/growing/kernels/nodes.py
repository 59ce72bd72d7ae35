"""A tree as flat arrays, and the ways to cut and join one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, FloatArray, Int64Array, kernel

LEAF = -1


class Nodes(NamedTuple):
    """Node 0 is the root. A node comes after its parent, and siblings are consecutive."""

    parent: Int64Array
    feature: Int64Array
    """The feature that the node splits on, or LEAF."""
    cut: Int64Array
    """For a numeric split, a row of the last bin on the left and the first on the right (or -1)."""
    is_default: BoolArray
    """Whether the node takes its parent's missing numbers, or the categories that no sibling lists."""
    counts: FloatArray
    """A row of totals, which add up to the node's weight. See `table.kernels.bins.tally`."""
    gain: FloatArray
    score: FloatArray
    choices: Int64Array
    """The choices among many categories behind the node's split. Pruning discounts what they gain by chance."""
    listed: Int64Array
    """Rows of a node and one category that leads to it."""


def single_leaf(counts: FloatArray) -> Nodes:
    none, zero = np.full(1, -1), np.zeros(1)
    cut, listed = np.full((1, 2), -1), np.zeros((0, 2), np.int64)
    return Nodes(none, none.copy(), cut, np.zeros(1, np.bool_), counts[None], zero, zero.copy(), none * 0, listed)


@kernel
def depths(parent: Int64Array) -> Int64Array:
    depth = np.zeros(len(parent), np.int64)
    for node in range(1, len(parent)):
        depth[node] = depth[parent[node]] + 1 if parent[node] >= 0 else 0
    return depth


@kernel
def sum_upwards(parent: Int64Array, counts: FloatArray) -> FloatArray:
    """Add each node's row to its parent's, in place."""
    for node in range(len(parent) - 1, 0, -1):
        for label in range(counts.shape[1] if parent[node] >= 0 else 0):
            counts[parent[node], label] += counts[node, label]
    return counts


@kernel
def smoothed(parent: Int64Array, counts: FloatArray, strength: float) -> FloatArray:
    """Give each node's class shares, as if it also held `strength` rows with its parent's shares."""
    shares = np.empty(counts.shape)
    for node in range(len(parent)):
        borrowed = total = strength if node else 0.0
        for label in range(counts.shape[1]):
            total += counts[node, label]
        for label in range(counts.shape[1]):
            shares[node, label] = (
                counts[node, label] + (borrowed * shares[parent[node], label] if node else 0)
            ) / total
    return shares


@kernel
def cheapest_leaves(parent: Int64Array, as_leaf: FloatArray, to_split: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Find the subtree of least cost, the smaller one among equals. Mark its nodes, and its leaves."""
    below, is_leaf = np.zeros(len(parent)), np.ones(len(parent), np.bool_)
    for node in range(len(parent) - 1, -1, -1):
        split = below[node] + to_split[node]
        is_leaf[node] |= as_leaf[node] <= split + 1e-9 * abs(split) + 1e-14
        if node:
            is_leaf[parent[node]] = False
            below[parent[node]] += as_leaf[node] if is_leaf[node] else split
    kept = np.ones(len(parent), np.bool_)
    for node in range(1, len(parent)):
        kept[node] = kept[parent[node]] and not is_leaf[parent[node]]
        is_leaf[node] &= kept[node]
    return kept, is_leaf


def cut_back(nodes: Nodes, as_leaf: FloatArray, to_split: FloatArray) -> Nodes:
    kept, is_leaf = cheapest_leaves(nodes.parent, as_leaf, to_split)
    split = ~is_leaf
    ended = nodes._replace(
        feature=np.where(split, nodes.feature, LEAF),
        cut=np.where(split[:, None], nodes.cut, -1),
        gain=nodes.gain * split,
        score=nodes.score * split,
        choices=nodes.choices * split,
    )
    return _renumbered(ended, np.flatnonzero(kept))


def graft(nodes: Nodes, subtrees: Sequence[tuple[int, Nodes]]) -> Nodes:
    """Put each subtree in the place of a leaf. The tree's own nodes keep their numbers."""
    own = Nodes(*(array.copy() for array in nodes))
    parts, size = [own], len(nodes.parent)
    for leaf, subtree in subtrees:
        for name in ("feature", "cut", "gain", "score", "choices"):
            getattr(own, name)[leaf] = getattr(subtree, name)[0]
        below = Nodes(*(array[1:] for array in subtree))
        parent = np.where(below.parent == 0, leaf, below.parent + size - 1)
        parts.append(below._replace(parent=parent, listed=subtree.listed + np.array([size - 1, 0])))
        size += len(parent)
    return Nodes(*map(np.concatenate, zip(*parts, strict=True)))


def side_by_side[Tree: tuple[np.ndarray, ...]](trees: Sequence[Tree]) -> Tree:
    """Number the nodes of several trees in one run. Each has a `parent` and a `listed`, as `Nodes` has."""
    parts: list[Any] = list(trees)
    firsts = np.cumsum([0, *(len(tree.parent) for tree in parts)]).tolist()
    shifted = (
        tree._replace(
            parent=np.where(tree.parent < 0, -1, tree.parent + first),
            listed=tree.listed + np.array([first, 0], tree.listed.dtype),
        )
        for tree, first in zip(parts, firsts, strict=False)
    )
    return parts[0]._make(map(np.concatenate, zip(*shifted, strict=True)))


@kernel
def leaf_ranks(parent: Int64Array, feature: Int64Array) -> Int64Array:
    """Number the leaves of each tree from left to right."""
    below = sum_upwards(parent, (feature == LEAF).astype(np.float64).reshape(-1, 1))
    ranks = np.zeros(len(parent), np.int64)
    for node in range(len(parent)):
        if parent[node] >= 0:
            is_first = parent[node - 1] != parent[node]
            ranks[node] = ranks[parent[node]] if is_first else ranks[node - 1] + np.int64(below[node - 1, 0])
    return ranks


def breadth_first(nodes: Nodes) -> Nodes:
    """Number the nodes level by level, so that the numbers do not depend on how the tree was grown."""
    depth, number = depths(nodes.parent), np.zeros(len(nodes.parent), np.int64)
    order = [np.zeros(1, np.int64)]
    for level in np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])[1:]:
        level = level[np.argsort(number[nodes.parent[level]], kind="stable")]
        number[level] = np.arange(len(level))
        order.append(level)
    return _renumbered(nodes, np.concatenate(order))


def _renumbered(nodes: Nodes, order: Int64Array) -> Nodes:
    number = np.full(len(nodes.parent) + 1, -1)
    number[order] = np.arange(len(order))
    listed = np.column_stack([number[nodes.listed[:, 0]], nodes.listed[:, 1]])
    listed = listed[listed[:, 0] >= 0]
    taken = Nodes(*(array[order] for array in nodes[:-1]), listed[np.lexsort(listed.T[::-1])])
    return taken._replace(parent=number[taken.parent])
