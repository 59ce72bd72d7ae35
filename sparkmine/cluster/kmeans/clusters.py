"""Fitted clusters: where they are, how wide they are, and what sets each apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.kmeans.kernels.assignment import assign
from sparkmine.cluster.kmeans.kernels.gaps import completed
from sparkmine.cluster.kmeans.quality import Drawn
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.cluster.points import Space, axis_names, has_values
from sparkmine.cluster.reading import Points
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.table.features import TIMES, Feature
from sparkmine.table.moments import Moments
from sparkmine.table.rows import convert

VIEW_ROWS = 1500
_TRAITS = 3
_LEAST_TRAIT = 0.25


@dataclass(frozen=True)
class Clusters:
    """Arrays have a row for each cluster, largest first."""

    features: Sequence[Feature]
    space: Space
    centers: FloatArray
    """In the space where distances are taken."""
    tie_order: Int64Array
    """The order in which the fit met the centers. A row that is as near to two goes to the earlier."""
    sizes: FloatArray
    mean_distance: FloatArray
    distance_sd: FloatArray
    """Both of Euclidean distances in the space."""
    means: FloatArray
    """Taken in the space, and given in the input's units."""
    standing: FloatArray
    """How many of all rows' standard deviations each mean lies above all rows' mean."""
    view: FloatArray
    """A sample on its two principal components, and each row's cluster."""

    @staticmethod
    def of_sums(sums: Sums, points: Points, drawn: Drawn) -> Clusters:
        spread, shown = points.moments.deviation / points.space.scaling.unit, drawn.points[:VIEW_ROWS]
        if points.space.cosine or points.space.scaling.knee is not None:
            spread = Moments.of(drawn.points, drawn.weights).deviation
        view = np.column_stack([principal_plane(shown), assign(shown, sums.centers).cluster])
        return Clusters.largest_first(sums, points.features, points.space, spread, view)

    @staticmethod
    def largest_first(
        sums: Sums, features: Sequence[Feature], space: Space, spread: FloatArray, view: FloatArray
    ) -> Clusters:
        """`spread` is the standard deviation of all rows, on each axis."""
        order = np.lexsort((*sums.centers.T[:8][::-1], -sums.sizes))
        tie_order, sizes, means = np.argsort(order), sums.sizes[order], sums.means[order]
        mean_distance = sums.distances[order] / sizes
        distance_sd = np.sqrt((sums.squares[order] / sizes - mean_distance**2).clip(min=0))
        standing = (means - sizes @ means / sizes.sum()) / np.where(spread > 0, spread, np.inf)
        view = np.column_stack([view[:, :2], tie_order[view[:, 2].astype(np.int64)]])
        figures = sizes, mean_distance, distance_sd, space.scaling.undo(means), standing, view
        return Clusters(features, space, sums.centers[order], tie_order, *figures)

    @cached_property
    def axes(self) -> list[str]:
        return axis_names(self.features)

    def distance(self, euclidean: FloatArray) -> FloatArray:
        return euclidean**2 / 2 if self.space.cosine else euclidean

    @property
    def spread(self) -> FloatArray:
        """The root mean square of the distances to the center; under cosine, their mean."""
        return self.distance(np.hypot(self.mean_distance, self.distance_sd))

    def traits(self, cluster: int) -> str:
        """Word the features that set a cluster apart most."""
        standing = self.standing[cluster]
        axes = [n for n in np.argsort(-np.abs(standing), kind="stable")[:_TRAITS] if abs(standing[n]) >= _LEAST_TRAIT]
        words = [f"{'high' if standing[n] > 0 else 'low'} {self.axes[n]} ({self.mean_text(cluster, n)})" for n in axes]
        return ", ".join(words) or "near the average in every feature"

    def mean_text(self, cluster: int, axis: int) -> str:
        """Spell a mean as a date, or with three digits and as many more as it takes to tell the clusters apart."""
        value, feature, spread = self.means[cluster, axis], self._feature_of[axis], np.ptp(self.means[:, axis])
        if feature.kind in TIMES:
            return feature.time_text(round(value) if feature.kind == "date" else round(value, -6))
        decimals = max(2 - math.floor(math.log10(abs(value) or 1)), 1 - math.floor(math.log10(spread or 1e9)), 0)
        if decimals > 9 or abs(value) >= 1e15:
            return "0" if abs(value) < 1e-9 * spread else f"{value:.6g}"
        # Four digits go without a separator, so that a year looks like one.
        text = f"{value:{',' * int(abs(value) >= 10_000)}.{decimals}f}"
        return text.rstrip("0").rstrip(".") if decimals else text

    @cached_property
    def _feature_of(self) -> list[Feature]:
        return [feature for feature in self.features for _ in range(feature.width or 0)]

    def locate(self, batch: pa.RecordBatch, outlier_threshold: float | None) -> list[Any]:
        """Give each row's cluster, its distance and perhaps its outlier flag; all null if it cannot be placed."""
        block, centers = convert(batch, self.features, points=True), self.centers[self.tie_order]
        usable = has_values(block, self.features, self.space.scaling.fill is not None)
        if self.space.cosine:
            usable &= np.nan_to_num(self.space.scaling.apply(block.numbers)).any(axis=1)
        rows = block.numbers if usable.all() else block.numbers[usable]
        found = assign(completed(self.space.place(rows), centers), centers)
        cluster, euclidean = self.tie_order[found.cluster].astype(np.int32), np.sqrt(found.square)
        columns: list[np.ndarray] = [cluster, self.distance(euclidean)]
        if outlier_threshold is not None:
            bar = self.mean_distance + outlier_threshold * self.distance_sd
            columns.append(euclidean > bar[cluster] * (1 + 1e-7))
        place = pa.array(np.cumsum(usable) - 1, mask=~usable)
        return [pa.array(values).take(place) for values in columns]


def principal_plane(points: Any) -> FloatArray:
    """Take a dense or a sparse matrix."""
    # Dense coordinates near 1e9 would lose their digits in the products. Sparse ones must stay sparse.
    points = points - points.mean(axis=0) if isinstance(points, np.ndarray) else points
    if points.shape[1] == 1:
        return np.pad(points, ((0, 0), (0, 1)))
    # Subspace iteration, which stays quick at any number of dimensions.
    axes, mean = np.random.default_rng(0).normal(size=(points.shape[1], 2)), points.mean(axis=0)
    for _ in range(30):
        axes = np.linalg.qr(points.T @ (points @ axes - mean @ axes))[0]
    return points @ axes - mean @ axes
