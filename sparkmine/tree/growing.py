"""RainForest (Gehrke, Ramakrishnan and Ganti, 1998): split from AVC-sets until a node's rows fit in a task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.errors import LimitError
from sparkmine.tree.binning import Binned
from sparkmine.tree.kernels.counting import count_avc_sets
from sparkmine.tree.kernels.criteria import choose_feature
from sparkmine.tree.kernels.nodes import LEAF, Nodes, Router, breadth_first, depths, graft, route, router, single_leaf
from sparkmine.tree.kernels.splitting import MISSING, Rule
from sparkmine.tree.kernels.subtree import grow_subtree
from sparkmine.tree.pruning import Pruner

MOST_NODE_CELLS = 20_000_000
"""Nodes times classes."""
_WORTH_SPREADING_BYTES = 8 << 20
_DEPTH_OF_SPREADING = 4


@dataclass(frozen=True)
class Grower:
    blocks: Blocks[Binned]
    rule: Rule
    prune: Pruner
    budget: int
    """Bytes for the counts of one pass, and for the rows of one subtree."""
    n_rows: int
    row_bytes: int

    def grow(self, class_rows: FloatArray) -> Nodes:
        nodes, sizes = single_leaf(class_rows), np.array([float(self.n_rows)])
        closed = np.zeros(1, np.bool_)
        while True:
            waiting = self._may_split(nodes) & ~closed
            large = np.flatnonzero(waiting & ~self._fit_in_a_task(sizes, depths(nodes.parent)))
            if not len(large):
                break
            closed[large] = True
            stumps, sizes[large] = self._split(nodes, large)
            nodes = graft(nodes, stumps)
            # Without weights this is exact. With them a pass corrects it.
            weight, new = nodes.counts.sum(axis=1), nodes.parent[len(sizes) :]
            sizes = np.concatenate([sizes, sizes[new] * weight[len(sizes) :] / weight[new]])
            closed = np.concatenate([closed, np.zeros(len(new), np.bool_)])
        nodes = graft(nodes, self._grow_in_tasks(nodes, np.flatnonzero(waiting), sizes))
        return breadth_first(self.prune(nodes))

    def _may_split(self, nodes: Nodes) -> np.ndarray:
        counts = nodes.counts * self.rule.class_weights
        impurity = counts.sum(axis=1) - (counts**2).sum(axis=1) / counts.sum(axis=1)
        mixed = ((counts > 0).sum(axis=1) > 1) & (impurity > self.rule.leaf_cost) & (len(self.rule.n_bins) > 0)
        return (nodes.feature == LEAF) & mixed & (depths(nodes.parent) < self.rule.max_depth)

    def _fit_in_a_task(self, sizes: FloatArray, depth: Int64Array) -> np.ndarray:
        size, slots = sizes * self.row_bytes, self.blocks.slots
        # A node that would keep one core busy while the others wait is split once more, if that helps soon.
        spread = (sizes * slots <= 1.15 * self.n_rows) | (depth >= _DEPTH_OF_SPREADING + np.log2(slots))
        # One pass costs less than moving the rows.
        last_level = depth + 1 == self.rule.max_depth
        return (size <= self.budget) & ((spread & ~last_level) | (size <= _WORTH_SPREADING_BYTES))

    def _split(self, nodes: Nodes, large: Int64Array) -> tuple[list[tuple[int, Nodes]], FloatArray]:
        """Choose the splits of one level, in as many passes as the budget needs. Also count each node's rows."""
        rule, n_classes = self.rule, len(self.rule.class_weights)
        tree = Shared(self.blocks.spark, router(nodes), "tree's nodes")
        cells = rule.n_bins.astype(np.int64) * n_classes
        at_once = max(1, self.budget // (8 * int(cells.sum())))
        chosen, sizes = [], np.zeros(len(large))
        for start in range(0, len(large), at_once):
            batch = large[start : start + at_once]
            stumps: list[list[Nodes]] = [[] for _ in batch]
            for low, high in _runs_within(cells, self.budget // 8):
                first_cell = np.concatenate([[0], np.cumsum(cells[low:high])])
                groups, sizes[start : start + at_once] = self._count(tree, batch, low, first_cell)
                for own, group in zip(stumps, groups, strict=True):
                    for feature, avc in enumerate(np.split(group, first_cell[1:-1]), low):
                        own.append(self._stump(avc.reshape(-1, n_classes), feature))
            for node, own in zip(batch, stumps, strict=True):
                gains = np.array([stump.gain[0] if len(stump.gain) > 1 else -1.0 for stump in own])
                best = choose_feature(gains, np.array([stump.score[0] for stump in own]), rule.criterion)
                if best >= 0:
                    chosen.append((int(node), own[best]))
        return chosen, sizes

    def _count(
        self, tree: Shared[Router], batch: Int64Array, low: int, first_cell: Int64Array
    ) -> tuple[Int64Array, Int64Array]:
        """Count the AVC-groups of some nodes over a run of features, and those nodes' rows."""
        n_classes, cells = len(self.rule.class_weights), len(batch) * int(first_cell[-1])

        def count(blocks: Iterator[Binned]) -> Int64Array:
            table, slot_of = np.zeros(cells + len(batch), np.int64), _slots(tree.value, batch)
            for block in blocks:
                slot = slot_of[route(block.rows, tree.value, float(MISSING))]
                count_avc_sets(block.rows, block.weights, slot, low, first_cell, n_classes, table)
                table[cells:] += np.bincount(slot + 1, minlength=len(batch) + 1)[1:]
            return table

        table = sum_over_tasks(self.blocks, count, cells + len(batch))
        return table[:cells].reshape(len(batch), -1), table[cells:]

    def _stump(self, avc: Int64Array, feature: int) -> Nodes:
        """Split on one feature, by growing one level from the AVC-set's cells as weighted rows."""
        own = slice(feature, feature + 1)
        rule = self.rule._replace(max_depth=1, n_bins=self.rule.n_bins[own], categorical=self.rule.categorical[own])
        dtype = np.min_scalar_type(max(self.rule.n_bins.max(), avc.shape[1]) - 1)
        stump = grow_subtree(np.argwhere(avc).astype(dtype, order="C"), avc[avc > 0], rule)
        stump.feature[stump.feature != LEAF] = feature
        return stump

    def _grow_in_tasks(self, nodes: Nodes, small: Int64Array, sizes: FloatArray) -> list[tuple[int, Nodes]]:
        if not len(small):
            return []
        # Groups go to the tasks in turn, so the largest come first.
        small = small[np.argsort(-sizes[small], kind="stable")]
        tree = Shared(self.blocks.spark, router(nodes), "tree's nodes")
        rule, prune, depth = self.rule, self.prune, depths(nodes.parent)[small]
        most_nodes = (MOST_NODE_CELLS // len(rule.class_weights) * sizes[small] / sizes[small].sum()).clip(min=1000)

        def send(block: Binned) -> Iterator[tuple[int, Binned]]:
            slot = _slots(tree.value, small)[route(block.rows, tree.value, float(MISSING))]
            for group, picks in positions_by_group(slot + 1):
                if group:
                    yield (
                        group - 1,
                        Binned(block.rows.take(picks, axis=0), None if block.units is None else block.units[picks]),
                    )

        def finish(group: tuple[int, Iterator[Binned]]) -> tuple[int, Nodes]:
            slot, blocks = group[0], list(group[1])
            rows, weights = (np.concatenate([b.rows for b in blocks]), np.concatenate([b.weights for b in blocks]))
            del blocks
            subtree = prune(grow_subtree(rows, weights, rule, int(depth[slot])))
            if len(subtree.parent) > most_nodes[slot]:
                raise LimitError(
                    "The tree has too many nodes to hold. Lower `max_depth`, or raise `min_leaf` or `alpha`."
                )
            return int(small[slot]), subtree

        return self.blocks.flat_map(send).exchange(len(small)).map(finish).collect()


def _slots(tree: Router, nodes: Int64Array) -> Int32Array:
    slots = np.full(len(tree.feature), -1, np.int32)
    slots[nodes] = np.arange(len(nodes))
    return slots


def _runs_within(cells: Int64Array, most: int) -> Iterator[tuple[int, int]]:
    """Cut the features into runs of at most `most` cells, or of one feature."""
    low = 0
    while low < len(cells):
        high = low + max(1, int(np.searchsorted(np.cumsum(cells[low:]), most, side="right")))
        yield low, high
        low = high
