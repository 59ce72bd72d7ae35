"""A fitted tree in terms of the user's values: thresholds and categories in place of bins."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.training import Training
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, depths
from sparkmine.learners.trees.growing.kernels.routing import Router, by_column, route, router
from sparkmine.learners.trees.growing.kernels.shapley import shapley_values
from sparkmine.learners.trees.growing.parameters import node_outputs, value_thresholds
from sparkmine.report.parts import spelled
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import FEW_CATEGORIES, MISSING, RARE
from sparkmine.table.quantity import Quantity


@dataclass(frozen=True)
class Tree(Predictor):
    nodes: Nodes
    thresholds: FloatArray
    """A number goes left if it is at most this. NaN unless the node splits on a number."""
    outputs: FloatArray
    """For each node, a row of class probabilities or of one amount."""
    features: Sequence[Feature]
    """Those that the tree splits on."""
    target: Classes | Quantity
    class_weights: FloatArray
    corrections: FloatArray
    """The factors on each class's share that undo resampling."""
    alpha: float
    smoothing: float

    @staticmethod
    def of_bins(nodes: Nodes, training: Training, alpha: float, smoothing: float) -> Tree:
        binning, weights, corrections = training.binning, training.class_weights, training.corrections
        thresholds = value_thresholds(nodes.feature, nodes.cut, binning.bins)
        used, number = np.unique(np.append(nodes.feature, LEAF), return_inverse=True)
        nodes = nodes._replace(feature=number[:-1] - 1, gain=nodes.gain * impurity_unit(binning.target))
        features = [binning.bins[place].feature for place in used[1:]]
        outputs = node_outputs(binning.target, nodes.parent, nodes.counts * weights, smoothing, corrections)
        return Tree(nodes, thresholds, outputs, features, binning.target, weights, corrections, float(alpha), smoothing)

    def predict(self, values: FloatArray) -> tuple[FloatArray, Int32Array]:
        """A row's place is the number of its leaf."""
        return self.outputs, route(by_column(values), self.router, np.nan, 0)[: len(values)]

    def contributions(self, values: FloatArray, outputs: np.ndarray) -> FloatArray:
        tree = self.router, self.nodes.parent, self.rows, np.ascontiguousarray(self.outputs), np.zeros(1, np.int64)
        return shapley_values(values, *tree, outputs, np.arange(len(self.features)), len(self.features))

    @property
    def base_scores(self) -> FloatArray:
        return self.rows[self.leaves] @ self.outputs[self.leaves] / self.rows[0]

    def reads(self, trained_on: Sequence[Feature]) -> Sequence[Feature]:
        return self.features

    @property
    def metrics(self) -> dict[str, float]:
        return {"alpha": self.alpha, "smoothing": self.smoothing}

    def __getstate__(self) -> dict[str, Any]:
        """Tasks need none of the cached wording."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def router(self) -> Router:
        return router(self.nodes, self.thresholds)

    @cached_property
    def predicted(self) -> np.ndarray:
        """Each node's class, or its amount."""
        return self.target.decide(self.outputs) if isinstance(self.target, Classes) else self.outputs[:, 0]

    @cached_property
    def rows(self) -> FloatArray:
        rows = self.nodes.counts.sum(axis=1)
        return rows.round(7) if isinstance(self.target, Quantity) else rows

    def verdict(self, node: int) -> str:
        """Spell a node's prediction."""
        if isinstance(self.target, Classes):
            return self.target.names[self.predicted[node]]
        return spelled(float(self.predicted[node]), 6)

    @cached_property
    def leaves(self) -> Int64Array:
        return np.flatnonzero(self.nodes.feature == LEAF)

    @property
    def depth(self) -> int:
        return int(depths(self.nodes.parent).max())

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.nodes.parent]
        for node, parent in enumerate(self.nodes.parent[1:].tolist(), 1):
            children[parent].append(node)
        return children

    @cached_property
    def few_categories(self) -> list[frozenset[str]]:
        """All the categories of each feature that has few, so that "not yes" can be worded as "no"."""
        return [frozenset(texts if len(texts) < FEW_CATEGORIES else ()) for texts in self._texts]

    @cached_property
    def listed(self) -> dict[int, list[str | None]]:
        """The categories, with None for missing, that lead to each node that lists some."""
        listed: dict[int, list[str | None]] = {}
        for node, code in self.nodes.listed.tolist():
            feature = self.nodes.feature[self.nodes.parent[node]]
            listed.setdefault(node, []).append(None if code == MISSING else self._texts[feature][code - RARE - 1])
        return listed

    @cached_property
    def _texts(self) -> list[list[str]]:
        return [feature.categories.texts.to_pylist() if feature.categories else [] for feature in self.features]


def impurity_unit(target: Classes | Quantity) -> float:
    """Give the factor from an impurity of the standardised amounts to one in the user's units."""
    return target.unit**2 if isinstance(target, Quantity) else 1.0
