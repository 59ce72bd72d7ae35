"""A fitted tree in terms of the user's values: thresholds and categories in place of bins."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.training import Training
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, Router, depths, route, router
from sparkmine.learners.trees.growing.probabilities import node_probabilities
from sparkmine.table.bins import Bins
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import FEW_CATEGORIES, MISSING, RARE


@dataclass(frozen=True)
class Tree(Predictor):
    nodes: Nodes
    thresholds: FloatArray
    """A number goes left if it is at most this. NaN unless the node splits on a number."""
    probabilities: FloatArray
    features: Sequence[Feature]
    """Those that the tree splits on."""
    classes: Classes
    class_weights: FloatArray
    corrections: FloatArray
    """The factors on each class's share that undo resampling."""
    alpha: float
    smoothing: float

    @staticmethod
    def of_bins(nodes: Nodes, training: Training, alpha: float, smoothing: float) -> Tree:
        binning, thresholds = training.binning, np.full(len(nodes.parent), np.nan)
        used, number = np.unique(np.append(nodes.feature, LEAF), return_inverse=True)
        for place in used[1:]:
            if not binning.bins[place].feature.categorical:
                own = nodes.feature == place
                thresholds[own] = _midpoints(binning.bins[place], *nodes.cut[own].T)
        nodes, features = nodes._replace(feature=number[:-1] - 1), [binning.bins[place].feature for place in used[1:]]
        weights, corrections = training.class_weights, training.corrections
        probabilities = node_probabilities(nodes.parent, nodes.counts * weights, smoothing, corrections)
        return Tree(
            nodes, thresholds, probabilities, features, binning.classes, weights, corrections, float(alpha), smoothing
        )

    def predict(self, values: FloatArray) -> tuple[FloatArray, Int32Array]:
        """A row's place is the number of its leaf."""
        # NumPy calls a single row or column row-major, and numba would compile once more for that.
        padded = values if min(values.shape) > 1 else np.asfortranarray(np.pad(values, (0, 2)))
        return self.probabilities, route(padded, self.router, np.nan)[: len(values)]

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
    def predicted(self) -> Int64Array:
        return self.probabilities.argmax(axis=1)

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


def _midpoints(bins: Bins, last_left: Int64Array, first_right: Int64Array) -> FloatArray:
    low, high = bins.high[last_left - 1], bins.low[np.maximum(first_right, 1) - 1]
    middle = low / 2 + high / 2
    # Between neighbouring floats the midpoint may round up to the higher one.
    return np.where(first_right < 0, np.inf, np.where(middle < high, middle, low))
