"""Fitted clusters: where they are, how wide they are, and what sets each apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.kernels.assignment import assign
from sparkmine.cluster.points import Space, matrix_of
from sparkmine.cluster.sums import Sums
from sparkmine.cluster.survey import Survey
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.report.parts import spelled

_VIEW_ROWS = 1500
_TRAITS = 3
_LEAST_TRAIT = 0.25


@dataclass(frozen=True)
class Clusters:
    """Arrays have a row for each cluster, largest first."""

    names: list[str]
    widths: list[int]
    axes: list[str]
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
    standing: FloatArray
    """How many of all rows' standard deviations each mean lies above all rows' mean."""
    view: FloatArray
    """A sample on its two principal components, and each row's cluster."""

    @staticmethod
    def of_sums(sums: Sums, survey: Survey, space: Space) -> Clusters:
        order = np.lexsort((*sums.centers.T[:8][::-1], -sums.sizes))
        tie_order, sizes, means = np.argsort(order), sums.sizes[order], sums.means[order]
        mean_distance = sums.distances[order] / sizes
        distance_sd = np.sqrt((sums.squares[order] / sizes - mean_distance**2).clip(min=0))
        points = space.place(survey.sample.rows[: 10 * _VIEW_ROWS])
        spread = np.sqrt(survey.moments.squares / survey.moments.weight) / space.scaling.unit
        spread = points.std(axis=0) if space.cosine else spread
        standing = (means - sizes @ means / sizes.sum()) / np.where(spread > 0, spread, np.inf)
        shown = points[:_VIEW_ROWS]
        view = np.column_stack([_principal_plane(shown), tie_order[assign(shown, sums.centers).cluster]])
        figures = sizes, mean_distance, distance_sd, space.scaling.undo(means), standing, view
        return Clusters(
            list(survey.names), list(survey.widths), survey.axes, space, sums.centers[order], tie_order, *figures
        )

    def distance(self, euclidean: FloatArray) -> FloatArray:
        return euclidean**2 / 2 if self.space.cosine else euclidean

    @property
    def spread(self) -> FloatArray:
        """The root mean square of the distances to the center; under cosine, their mean."""
        return self.distance(np.hypot(self.mean_distance, self.distance_sd))

    def traits(self, cluster: int) -> str:
        """Word the features that set a cluster apart most."""
        standing = self.standing[cluster]
        axes = [
            axis
            for axis in np.argsort(-np.abs(standing), kind="stable")[:_TRAITS]
            if abs(standing[axis]) >= _LEAST_TRAIT
        ]
        words = [
            f"{'high' if standing[axis] > 0 else 'low'} {self.axes[axis]} ({spelled(float(self.means[cluster, axis]))})"
            for axis in axes
        ]
        return ", ".join(words) or "near the average in every feature"

    def locate(self, batch: pa.RecordBatch, outlier_threshold: float | None) -> list[Any]:
        """Give each row's cluster, its distance and perhaps its outlier flag; all null if it is incomplete."""
        rows, usable, _ = matrix_of(batch, self.names, self.space.scaling.fill is not None, self.widths)
        if self.space.cosine:
            usable[usable] = directed = self.space.scaling.apply(rows).any(axis=1)
            rows = rows[directed]
        found = assign(self.space.place(rows), self.centers[self.tie_order])
        cluster, euclidean = self.tie_order[found.cluster].astype(np.int32), np.sqrt(found.square)
        columns: list[np.ndarray] = [cluster, self.distance(euclidean)]
        if outlier_threshold is not None:
            bar = self.mean_distance + outlier_threshold * self.distance_sd
            columns.append(euclidean > bar[cluster] * (1 + 1e-7))
        place = pa.array(np.cumsum(usable) - 1, mask=~usable)
        return [pa.array(values).take(place) for values in columns]


def _principal_plane(points: FloatArray) -> FloatArray:
    centered = points - points.mean(axis=0)
    if points.shape[1] == 1:
        return np.pad(centered, ((0, 0), (0, 1)))
    # Subspace iteration, which stays quick at any number of dimensions.
    axes = np.random.default_rng(0).normal(size=(points.shape[1], 2))
    for _ in range(30):
        axes = np.linalg.qr(centered.T @ (centered @ axes))[0]
    return centered @ axes
