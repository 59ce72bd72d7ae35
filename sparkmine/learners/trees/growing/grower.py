"""RainForest (Gehrke, Ramakrishnan and Ganti, 1998): split from AVC-sets until a node's rows fit in a task.

An AVC-set holds the class counts of each value of one attribute at one node. Several trees can share each pass.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.errors import LimitError
from sparkmine.learners.trees.growing.kernels.criteria import VARIANCE, choose_feature, impurities
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, breadth_first, depths, graft, single_leaf
from sparkmine.learners.trees.growing.kernels.routing import route, router
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.kernels.subtree import grow_subtree
from sparkmine.learners.trees.growing.pruning import Pruner
from sparkmine.table.bins import Examples
from sparkmine.table.kernels.bins import MISSING, count_avc_sets

MOST_NODE_CELLS = 20_000_000
"""Nodes times classes."""
_WORTH_SPREADING_BYTES = 8 << 20
_DEPTH_OF_SPREADING = 4


class Growth:
    """One tree as it grows. `pick` gives its rows of a block."""

    def __init__(
        self, pick: Callable[[Examples], Examples], params: GrowthParams, prune: Pruner, rows: int, totals: FloatArray
    ) -> None:
        self.pick, self.params, self.prune = pick, params, prune
        self.nodes, self.sizes, self.tried = single_leaf(totals), np.array([float(rows)]), np.zeros(1, np.bool_)

    @property
    def waiting(self) -> np.ndarray:
        """Mark the leaves that may yet be split."""
        nodes, params, counts = self.nodes, self.params, self.nodes.counts * self.params.class_weights
        mixed = ((counts > 0).sum(axis=1) > 1) | (params.criterion == VARIANCE)
        mixed &= (impurities(counts, params.criterion) > params.leaf_cost) & (len(params.n_bins) > 0)
        return (nodes.feature == LEAF) & ~self.tried & mixed & (depths(nodes.parent) < params.max_depth)

    def graft(self, subtrees: Sequence[tuple[int, Nodes]]) -> None:
        self.nodes, known = graft(self.nodes, subtrees), len(self.sizes)
        # Without weights these sizes are exact. With them the next pass corrects them.
        weight, parents = self.nodes.counts.sum(axis=1), self.nodes.parent[known:]
        self.sizes = np.append(self.sizes, self.sizes[parents] * weight[known:] / weight[parents])
        self.tried = np.append(self.tried, np.zeros(len(parents), np.bool_))


type Leaves = Sequence[tuple[Growth, Any]]
"""Pairs of a tree and the number of one of its leaves."""


@dataclass(frozen=True)
class Grower:
    blocks: Blocks[Examples]
    budget: int
    """Bytes for the counts of one pass, and for the rows of one subtree."""
    row_bytes: int

    def grow(self, trees: Sequence[Growth]) -> list[Nodes]:
        """The trees must have the same features and classes."""
        all_rows = sum(tree.sizes[0] for tree in trees)
        while large := [(t, n) for t in trees for n in np.flatnonzero(t.waiting & ~self._fit_in_a_task(t, all_rows))]:
            stumps = self._split(large)
            for tree in trees:
                tree.graft(stumps[tree])
        subtrees = self._grow_in_tasks([(tree, node) for tree in trees for node in np.flatnonzero(tree.waiting)])
        return [breadth_first(tree.prune(graft(tree.nodes, subtrees[tree]))) for tree in trees]

    def _fit_in_a_task(self, tree: Growth, all_rows: float) -> np.ndarray:
        size, slots, depth = tree.sizes * self.row_bytes, self.blocks.slots, depths(tree.nodes.parent)
        # A node that would keep one core busy while the others wait is split once more, unless it is deep already.
        spread = (tree.sizes * slots <= 1.15 * all_rows) | (depth >= _DEPTH_OF_SPREADING + np.log2(slots))
        # For the last level, one pass costs less than moving the rows.
        last_level = depth + 1 == tree.params.max_depth
        return (size <= self.budget) & ((spread & ~last_level) | (size <= _WORTH_SPREADING_BYTES))

    def _split(self, large: Leaves) -> dict[Growth, list[tuple[int, Nodes]]]:
        """Choose the splits of one level, in as many passes as the budget needs."""
        n_classes, chosen = len(large[0][0].params.class_weights), defaultdict(list)
        cells = large[0][0].params.n_bins.astype(np.int64) * n_classes
        for batch in batched(large, max(1, self.budget // (8 * int(cells.sum()))), strict=False):
            stumps: list[list[Nodes]] = [[] for _ in batch]
            for low, high in _runs_within(cells, self.budget // 8):
                first_cell = np.concatenate([[0], np.cumsum(cells[low:high])])
                for (tree, node), own, group in zip(batch, stumps, self._count(batch, low, first_cell), strict=True):
                    *avc_sets, [tree.sizes[node]] = np.split(group, first_cell[1:])
                    own += (stump(avc.reshape(-1, n_classes), n, tree.params) for n, avc in enumerate(avc_sets, low))
            for (tree, node), own in zip(batch, stumps, strict=True):
                gains = np.array([each.gain[0] if len(each.gain) > 1 else -1.0 for each in own])
                best = choose_feature(gains, np.array([each.score[0] for each in own]), tree.params.criterion)
                tree.tried[node] = True
                if best >= 0:
                    chosen[tree].append((node, own[best]))
        return chosen

    def _count(self, batch: Leaves, low: int, first_cell: Int64Array) -> FloatArray:
        """Give each leaf a row: its AVC-sets for a run of features, and then its number of rows."""
        routed, n_leaves, n_classes = self._routing(batch), len(batch), len(batch[0][0].params.class_weights)
        cells, is_amount = n_leaves * int(first_cell[-1]), batch[0][0].params.criterion == VARIANCE

        def count(blocks: Iterator[Examples]) -> np.ndarray:
            table = np.zeros(cells + n_leaves)
            for rows, slot in (pair for block in blocks for pair in routed(block)):
                count_avc_sets(rows.bins, rows.target, rows.weights, slot, low, first_cell, n_classes, is_amount, table)
                table[cells:] += np.bincount(slot + 1, minlength=n_leaves + 1)[1:]
            return table if is_amount else table.astype(np.int64)

        table = sum_over_tasks(self.blocks, count, cells + n_leaves)
        return np.column_stack([table[:cells].reshape(n_leaves, -1), table[cells:]])

    def _grow_in_tasks(self, small: Leaves) -> dict[Growth, list[tuple[int, Nodes]]]:
        # Groups go to the tasks in turn, so the largest come first.
        small = sorted(small, key=lambda leaf: -leaf[0].sizes[leaf[1]])
        subtrees: dict[Growth, list[tuple[int, Nodes]]] = defaultdict(list)
        if not small:
            return subtrees
        depth = {tree: depths(tree.nodes.parent) for tree in dict(small)}
        most_nodes, routed = MOST_NODE_CELLS // len(small[0][0].params.class_weights), self._routing(small)
        plans = [(t.params, t.prune, int(depth[t][n]), most_nodes * t.sizes[n] / t.sizes[0]) for t, n in small]

        def send(block: Examples) -> Iterator[tuple[int, Examples]]:
            for rows, slot in routed(block):
                yield from ((group - 1, rows.take(picks)) for group, picks in positions_by_group(slot + 1) if group)

        def finish(group: tuple[int, Iterator[Examples]]) -> tuple[int, Nodes]:
            params, prune, depth, most = plans[group[0]]
            rows = Examples.joined(group[1])
            subtree = prune(grow_subtree(rows.bins, rows.target, rows.weights, params, depth))
            if len(subtree.parent) > max(most, 1000):
                raise LimitError(
                    "The tree has too many nodes to hold. Lower `max_depth`, or raise `min_leaf` or `alpha`."
                )
            return group[0], subtree

        for slot, subtree in self.blocks.flat_map(send).exchange(len(small)).map(finish).collect():
            subtrees[small[slot][0]].append((small[slot][1], subtree))
        return subtrees

    def _routing(self, leaves: Leaves) -> Callable[[Examples], Iterator[tuple[Examples, Int32Array]]]:
        """Make the function from a block to each tree's rows of it, with each row's place in `leaves`, or -1."""
        slots = {tree: np.full(len(tree.sizes), -1, np.int32) for tree in dict(leaves)}
        for slot, (tree, node) in enumerate(leaves):
            slots[tree][node] = slot
        shared = Shared(self.blocks.spark, [(router(tree.nodes), own) for tree, own in slots.items()], "tree's nodes")
        picks = [tree.pick for tree in slots]

        def routed(block: Examples) -> Iterator[tuple[Examples, Int32Array]]:
            for pick, (tree, slot_of) in zip(picks, shared.value, strict=True):
                rows = pick(block)
                yield rows, slot_of[route(rows.bins, tree, float(MISSING), 0)]

        return routed


def stump(avc: np.ndarray, feature: int, params: GrowthParams) -> Nodes:
    """Split on one feature, by growing one level from weighted rows that add up to the AVC-set."""
    if params.criterion == VARIANCE:
        # Two rows, a standard deviation to each side of the mean, have the totals of a bin.
        bins = np.flatnonzero(avc.any(axis=1)).repeat(2)
        weights = avc[bins].sum(axis=1) / 2
        means, squares = avc[bins, :2].T / (2 * weights)
        labels = means + np.sqrt((squares - means**2).clip(min=0)) * np.resize([-1, 1], len(bins))
    else:
        (bins, labels), weights = np.nonzero(avc), avc[avc > 0]
    own, rows = slice(feature, feature + 1), bins.astype(np.min_scalar_type(params.n_bins.max() - 1)).reshape(-1, 1)
    alone = params._replace(max_depth=1, n_bins=params.n_bins[own], categorical=params.categorical[own])
    nodes = grow_subtree(rows, labels, weights, alone)
    nodes.feature[nodes.feature != LEAF] = feature
    return nodes


def _runs_within(cells: Int64Array, most: int) -> Iterator[tuple[int, int]]:
    """Cut the features into runs of at most `most` cells, or of one feature."""
    low = 0
    while low < len(cells):
        high = low + max(1, int(np.searchsorted(np.cumsum(cells[low:]), most, side="right")))
        yield low, high
        low = high
