"""Many trees whose leaves add up to a score."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, FloatArray, Int32Array, Int64Array
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, sum_upwards
from sparkmine.learners.trees.growing.kernels.routing import Router, add_leaves, by_column, route, router
from sparkmine.learners.trees.growing.kernels.shapley import shapley_values
from sparkmine.table.bins import Bins

_GRID_POINTS = 20


class Trees(NamedTuple):
    """What an ensemble keeps of `Nodes`. Each root has the parent -1."""

    parent: Int32Array
    feature: Int32Array
    cut: np.ndarray
    is_default: BoolArray
    listed: Int32Array
    cover: np.ndarray
    """The weight of the node's training rows."""
    values: FloatArray
    gain: np.ndarray

    @staticmethod
    def of(nodes: Nodes, values: FloatArray) -> Trees:
        parent, feature, listed = (each.astype(np.int32) for each in (nodes.parent, nodes.feature, nodes.listed))
        cover = nodes.counts.sum(axis=1)
        cut, gain = nodes.cut.astype(np.int16), (nodes.gain * cover).astype(np.float32)
        return Trees(parent, feature, cut, nodes.is_default, listed, cover.astype(np.float32), values, gain)


@dataclass(frozen=True)
class Ensemble(Predictor):
    parent: Int32Array
    feature: Int32Array
    """The column that each node splits on."""
    threshold: FloatArray
    is_default: BoolArray
    listed: Int32Array
    cover: np.ndarray
    values: FloatArray
    outputs: Int64Array
    """For each tree, the first of the scores that its values add to."""
    start: FloatArray
    """The scores before any tree."""
    link: Literal["identity", "logistic", "softmax", "exp"]
    """From the scores to the prediction. Logistic has one score, which is that of the second class."""
    sources: Int64Array
    """The feature that each column comes from."""
    table_starts: Int64Array
    tables: FloatArray
    """A column is its feature as it is, unless it has a table here of a number for each category."""
    gains: FloatArray
    """Each feature's total."""
    grids: FloatArray
    """For each feature, the values at which to show its effect, and then NaN."""
    curve: FloatArray
    """Rows of a number of trees, and the error with so many."""
    chosen: dict[str, Any]
    """What training has chosen or measured."""

    @staticmethod
    def of_trees(
        trees: Trees,
        thresholds: FloatArray,
        outputs: Int64Array,
        start: FloatArray,
        link: Any,
        features: Sequence[Bins],
        columns: Sequence[tuple[int, FloatArray]] | None = None,
    ) -> Ensemble:
        """`columns` has the source and the table of each. Unless given, they are the features."""
        columns = [(n, np.zeros(0)) for n in range(len(features))] if columns is None else columns
        sources, tables = np.array([source for source, _ in columns], np.int64), [table for _, table in columns]
        split = trees.feature != LEAF
        gains = np.bincount(sources[trees.feature[split]], trees.gain[split], len(features)).astype(np.float64)
        nodes = trees.parent, trees.feature, thresholds, trees.is_default, trees.listed, trees.cover, trees.values
        lookup = sources, np.cumsum([0, *map(len, tables)])[:-1], np.concatenate([np.zeros(0), *tables])
        return Ensemble(*nodes, outputs, start, link, *lookup, gains, _grids(features), np.zeros((0, 2)), {})

    def predict(self, values: FloatArray) -> tuple[FloatArray, np.ndarray]:
        return self.linked(self.scores(values)), np.arange(len(values))

    def scores(self, values: FloatArray) -> FloatArray:
        columns = by_column(self.columns(values))
        scores = np.tile(self.start, (len(columns), 1))
        add_leaves(columns, self.router, np.nan, self.roots, self.outputs, self.values, scores)
        return scores[: len(values)]

    def leaves(self, values: FloatArray) -> np.ndarray:
        """Give each row's leaf in each tree."""
        columns = by_column(self.columns(values))
        return np.column_stack([route(columns, self.router, np.nan, int(root)) for root in self.roots])[: len(values)]

    def linked(self, scores: FloatArray) -> FloatArray:
        if self.link in ("identity", "exp"):
            return scores if self.link == "identity" else np.exp(scores)
        return softmax(np.pad(scores, ((0, 0), (1, 0))) if self.link == "logistic" else scores)

    def contributions(self, values: FloatArray, outputs: np.ndarray) -> FloatArray:
        trees, is_odds = (
            (self.router, self.parent, self.exact_cover, self.values, self.outputs),
            self.link == "logistic",
        )
        found = shapley_values(self.columns(values), *trees, outputs * (not is_odds), self.sources, len(self.gains))
        return found * (2 * outputs - 1)[:, None] if is_odds else found

    @property
    def base_scores(self) -> FloatArray:
        scores, tree = self.start.copy(), np.cumsum(self.parent < 0) - 1
        shares = self.exact_cover / self.exact_cover[self.roots][tree] * (self.feature == LEAF)
        for column, own in enumerate(self.values.T):
            scores += np.bincount(self.outputs[tree] + column, shares * own, len(scores))
        return np.append(-scores, scores) if self.link == "logistic" else scores

    @property
    def metrics(self) -> dict[str, float]:
        return self.chosen

    def columns(self, values: FloatArray) -> FloatArray:
        if not len(self.tables):
            return values
        columns = np.empty((len(values), len(self.sources)), order="F")
        for own, source, table in zip(
            columns.T, self.sources, np.split(self.tables, self.table_starts[1:]), strict=True
        ):
            own[:] = table[values[:, source].astype(np.int64)] if len(table) else values[:, source]
        return columns

    @cached_property
    def router(self) -> Router:
        return router(self, self.threshold)

    @cached_property
    def roots(self) -> Int64Array:
        return np.flatnonzero(self.parent < 0)

    @cached_property
    def exact_cover(self) -> FloatArray:
        """Contributions sum to the score only if each node's weight is just that of its children."""
        leaves = (self.cover * (self.feature == LEAF)).astype(np.float64)
        return sum_upwards(self.parent.astype(np.int64), leaves[:, None])[:, 0]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def softmax(scores: FloatArray) -> FloatArray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _grids(features: Sequence[Bins]) -> FloatArray:
    """Choose the commonest categories of each feature, or numbers at even steps through its bins."""
    grids = np.full((len(features), _GRID_POINTS), np.nan)
    for grid, bins in zip(grids, features, strict=True):
        points: np.ndarray = bins.commonest
        if len(bins.low):
            steps = np.unique(((np.arange(_GRID_POINTS) + 0.5) * len(bins.low) / _GRID_POINTS).astype(np.int64))
            points = bins.low[steps] / 2 + bins.high[steps] / 2
        grid[: len(points)] = points
    return grids
