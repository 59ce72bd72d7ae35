"""A fitted tree in terms of the user's values: thresholds and categories in place of bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array
from sparkmine.tree.binning import Binning, Bins
from sparkmine.tree.features import Feature
from sparkmine.tree.kernels.nodes import LEAF, Nodes, Router, route, router, smoothed
from sparkmine.tree.kernels.splitting import FEW_CATEGORIES, MISSING, RARE
from sparkmine.tree.raw import Coded


@dataclass(frozen=True)
class Classes:
    label: T.StructField
    values: pa.Array
    names: list[str]
    """Each class as Spark casts it to text."""
    weights: FloatArray
    corrections: FloatArray
    """What undoes resampling."""
    positive: int | None

    @staticmethod
    def of_values(spark: SparkSession, label: T.StructField, values: pa.Array) -> Classes:
        label, ones = T.StructField(label.name, label.dataType), np.ones(len(values))
        if pa.types.is_floating(values.type) or pa.types.is_temporal(values.type):
            names = [
                row[0] for row in value_frame(spark, label, values).select(F.col("value").cast("string")).collect()
            ]
        else:
            names = values.cast(pa.string()).to_pylist()
        return Classes(label, values, names, ones, ones, None)


def value_frame(spark: SparkSession, label: T.StructField, values: pa.Array) -> DataFrame:
    return spark.createDataFrame(pa.table({"value": values}), T.StructType().add("value", label.dataType))


@dataclass(frozen=True)
class Tree:
    nodes: Nodes
    thresholds: FloatArray
    """A number goes left if it is at most this. NaN unless the node splits on a number."""
    features: list[Feature]
    """Those that the tree splits on."""
    categories: list[pa.Array | None]
    has_missing: list[bool]
    classes: Classes
    smoothing: float

    @staticmethod
    def of_bins(nodes: Nodes, features: list[Feature], binning: Binning, classes: Classes, smoothing: float) -> Tree:
        thresholds = np.full(len(nodes.parent), np.nan)
        for place, bins in enumerate(binning.bins.values()):
            if bins.categories is None:
                own = nodes.feature == place
                thresholds[own] = _midpoints(bins, *nodes.cut[own].T)
        every = list(binning.bins.values())
        features = [features[number] for number in binning.bins]
        tree = Tree(
            nodes,
            thresholds,
            features,
            [b.categories for b in every],
            [b.has_missing for b in every],
            classes,
            smoothing,
        )
        return tree.without_unused_features()

    def without_unused_features(self) -> Tree:
        used, number = np.unique(np.append(self.nodes.feature, LEAF), return_inverse=True)
        features, categories, has_missing = (
            [each[n] for n in used[1:]] for each in (self.features, self.categories, self.has_missing)
        )
        nodes = self.nodes._replace(feature=number[:-1] - 1)
        return Tree(nodes, self.thresholds, features, categories, has_missing, self.classes, self.smoothing)  # type: ignore[arg-type]

    @cached_property
    def router(self) -> Router:
        return router(self.nodes, self.thresholds)

    @cached_property
    def probabilities(self) -> FloatArray:
        shares = smoothed(self.nodes.parent, self.nodes.counts * self.classes.weights, self.smoothing)
        shares *= self.classes.corrections
        return shares / shares.sum(axis=1, keepdims=True)

    @cached_property
    def predicted(self) -> Int64Array:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def leaves(self) -> Int64Array:
        return np.flatnonzero(self.nodes.feature == LEAF)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.nodes.parent]
        for node, parent in enumerate(self.nodes.parent[1:].tolist(), 1):
            children[parent].append(node)
        return children

    @cached_property
    def few_categories(self) -> list[frozenset[str]]:
        """All the categories of each feature that has few, so that "not yes" can be worded as "no"."""
        return [frozenset(each.to_pylist() if each and len(each) < FEW_CATEGORIES else ()) for each in self.categories]

    @cached_property
    def listed(self) -> dict[int, list[str | None]]:
        """The categories, with None for missing, that lead to each node that lists some."""
        texts: list[list[str]] = [[] if values is None else values.to_pylist() for values in self.categories]
        listed: dict[int, list[str | None]] = {}
        for node, code in self.nodes.listed.tolist():
            feature = self.nodes.feature[self.nodes.parent[node]]
            listed.setdefault(node, []).append(None if code == MISSING else texts[feature][code - RARE - 1])
        return listed

    def leaf_of(self, columns: list[FloatArray | Coded], n_rows: int) -> Int32Array:
        # Two rows at least, so that numba always sees the same layout.
        matrix = np.zeros((len(columns) + 2, max(n_rows, 2)))
        for row, values, categories in zip(matrix, columns, self.categories, strict=False):
            row[:n_rows] = values.bins(categories) if isinstance(values, Coded) else values
        return route(matrix.T, self.router, np.nan)[:n_rows]


def _midpoints(bins: Bins, last_left: Int64Array, first_right: Int64Array) -> FloatArray:
    low, high = bins.high[last_left - 1], bins.low[np.maximum(first_right, 1) - 1]
    middle = low / 2 + high / 2
    # Between neighbouring floats the midpoint may round up to the higher one.
    return np.where(first_right < 0, np.inf, np.where(middle < high, middle, low))
