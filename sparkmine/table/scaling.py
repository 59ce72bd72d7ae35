"""Fill missing values, and put columns on one scale."""

from dataclasses import dataclass

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.table.kernels.moments import column_sums


@dataclass(frozen=True)
class Moments:
    """For each column, over the values that are not missing."""

    weight: FloatArray
    mean: FloatArray
    squares: FloatArray
    """The weighted sum of squares about the mean."""
    low: FloatArray
    high: FloatArray

    @staticmethod
    def of(rows: FloatArray, weights: FloatArray) -> Moments:
        # Sums about a value of the column keep their digits when it lies near 1e9.
        near = rows[0].copy()
        if np.isnan(near).any():
            near = np.nan_to_num(np.fmax.reduce(rows))
        weight, first, second, low, high = column_sums(rows, weights, near)
        shift = first / np.where(weight > 0, weight, 1)
        return Moments(weight, near + shift, np.maximum(second - first * shift, 0), low, high)

    def merge(self, other: Moments) -> Moments:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return Moments(
            weight, self.mean + gap * share, squares, np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        )


@dataclass(frozen=True)
class Scaling:
    """A value becomes `(value - shift) / unit`, after a missing one has become `fill`."""

    shift: FloatArray
    unit: FloatArray
    fill: FloatArray | None

    @staticmethod
    def fit(method: str | None, moments: Moments, total_weight: float, fill: FloatArray | None) -> Scaling:
        if fill is not None:
            missing = np.where(moments.weight < total_weight * (1 - 1e-12), total_weight - moments.weight, 0)
            ends = np.where(missing > 0, fill, moments.low)
            moments = moments.merge(Moments(missing, fill, 0 * fill, ends, ends))
        shift, unit = np.zeros(len(moments.mean)), np.ones(len(moments.mean))
        if method == "zscore":
            shift, unit = moments.mean, np.sqrt(moments.squares / moments.weight)
        elif method == "minmax":
            shift, unit = moments.low, moments.high - moments.low
        elif method == "decimal":
            largest = np.maximum(-moments.low, moments.high)
            unit = 10 ** (np.floor(np.log10(np.where(largest > 0, largest, 0.1))) + 1)
        # A constant column has no spread to divide by.
        return Scaling(shift, np.where((moments.high > moments.low) | (method == "decimal"), unit, 1.0), fill)

    def apply(self, rows: FloatArray) -> FloatArray:
        if self.fill is not None:
            rows = np.where(np.isnan(rows), self.fill, rows)
        if not self.shift.any() and (self.unit == 1).all():
            return rows
        scaled = rows - self.shift
        scaled /= self.unit
        return scaled

    def undo(self, rows: FloatArray) -> FloatArray:
        return rows * self.unit + self.shift
