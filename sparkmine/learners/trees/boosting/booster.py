"""Add trees, one round at a time, to rows that are in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.learners.trees.boosting.kernels import leafwise
from sparkmine.learners.trees.boosting.kernels.leafwise import Limits, Table, add_steps, grow_tree
from sparkmine.learners.trees.boosting.losses import Loss, weighted_quantile
from sparkmine.learners.trees.ensemble.predictor import Trees
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, side_by_side
from sparkmine.learners.trees.growing.kernels.routing import add_leaves, router
from sparkmine.table.kernels.bins import MISSING

_HISTOGRAM_CELLS = 16 << 20


class Scored(NamedTuple):
    """Rows, with their scores by the trees so far."""

    table: Table
    target: np.ndarray
    scores: FloatArray

    def add(self, trees: Sequence[Trees]) -> Scored:
        """Take whole rounds."""
        if trees:
            joined, outputs = side_by_side(trees), np.arange(len(trees)) % self.scores.shape[1]
            roots = np.flatnonzero(joined.parent < 0)
            add_leaves(self.table.rows, router(joined), float(MISSING), roots, outputs, joined.values, self.scores)
        return self

    def copy(self) -> Scored:
        return self._replace(scores=self.scores.copy())

    def error(self, loss: Loss) -> float:
        return float(np.average(loss.losses(self.scores, self.target), weights=self.table.weights))


@dataclass
class Booster:
    loss: Loss
    limits: Limits
    row_share: float
    seed: int
    first_rate: float | None = None
    trees: list[Trees] = field(default_factory=list)

    def boost(self, rows: Scored, rate: float, rounds: int) -> list[Trees]:
        """Grow a tree for each output in each round. Update the scores, and return the new trees."""
        table, known, cells = rows.table, len(self.trees), int(rows.table.first_cell[-1])
        limits = self.limits._replace(leaves=min(self.limits.leaves, max(4, _HISTOGRAM_CELLS // max(1, cells))))
        histograms, gradients = (
            np.empty((limits.leaves, cells), np.complex128),
            np.empty(len(rows.target), np.complex128),
        )
        for _ in range(rounds):
            own_rate = rate if self.trees else self.first_rate or rate
            first, second = self.loss.derivatives(rows.scores, rows.target)
            for output in range(first.shape[1]):
                np.multiply(first[:, output], table.weights, out=gradients.real)
                np.multiply(
                    second if isinstance(second, float) else second[:, output], table.weights, out=gradients.imag
                )
                self.trees.append(self._grown(rows, output, gradients, histograms, limits, own_rate))
        return self.trees[known:]

    def _grown(
        self, rows: Scored, output: int, gradients: np.ndarray, histograms: np.ndarray, limits: Limits, rate: float
    ) -> Trees:
        seed, order = (
            (self.seed * 1_000_003 + len(self.trees) << 20) % (1 << 61),
            np.arange(len(gradients), dtype=np.uint32),
        )
        if self.row_share < 1:
            order = np.sort(np.random.default_rng(seed).permutation(order)[: max(1, int(self.row_share * len(order)))])
        records, figures, sides = grow_tree(rows.table, gradients, order, histograms, limits, seed)
        steps = -figures[:, leafwise.GRADIENT] / (figures[:, leafwise.HESSIAN] + limits.l2).clip(min=1e-12)
        if self.loss.quantile is not None:
            residuals = rows.target - rows.scores[:, 0]
            for leaf in np.flatnonzero(records[:, leafwise.FEATURE] == LEAF):
                own = order[records[leaf, leafwise.START] : records[leaf, leafwise.STOP]]
                steps[leaf] = weighted_quantile(residuals[own], rows.table.weights[own], self.loss.quantile)
        steps = rate * steps.clip(-self.loss.most_step, self.loss.most_step)
        tree = _as_tree(records, figures, sides, steps, rows.table)
        if self.row_share < 1:
            ends = np.zeros(1, np.int64), np.array([output])
            add_leaves(rows.table.rows, router(tree), float(MISSING), *ends, tree.values, rows.scores)
        else:
            add_steps(records, order, steps, rows.scores, output)
        return tree


def _as_tree(records: np.ndarray, figures: FloatArray, sides: np.ndarray, steps: FloatArray, table: Table) -> Trees:
    parent, feature, last_left = (
        records[:, each].astype(np.int32) for each in (leafwise.PARENT, leafwise.FEATURE, leafwise.CUT)
    )
    is_default, is_number = records[:, leafwise.DEFAULT] > 0, np.append(~table.categorical, False)[feature]
    # A cut after the last bin parts the missing values from all others.
    first_right = np.where(last_left + 1 < np.append(np.diff(table.first_cell), 0)[feature], last_left + 1, -1)
    cut = np.where(is_number[:, None], np.column_stack([last_left, first_right]), -1).astype(np.int16)
    others = np.flatnonzero(~is_default)[1:]
    place, category = np.nonzero(sides[parent[others]])
    listed = np.column_stack([others[place], category]).astype(np.int32)
    cover, gain = figures[:, leafwise.WEIGHT].astype(np.float32), figures[:, leafwise.GAIN].astype(np.float32)
    return Trees(parent, feature, cut, is_default, listed, cover, steps[:, None].copy(), gain)
