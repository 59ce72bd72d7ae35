"""Means, spreads and extremes of columns, in a form that can be merged."""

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
    missing: FloatArray
    """The weight of the other rows."""

    @staticmethod
    def of(rows: FloatArray, weights: FloatArray) -> Moments:
        # Sums about a value of the column keep their digits when it lies near 1e9.
        near = rows[0].copy()
        if np.isnan(near).any():
            near = np.nan_to_num(np.fmax.reduce(rows))
        weight, first, second, low, high, missing = column_sums(np.ascontiguousarray(rows), weights, near)
        shift = first / np.where(weight > 0, weight, 1)
        return Moments(weight, near + shift, np.maximum(second - first * shift, 0), low, high, missing)

    @property
    def deviation(self) -> FloatArray:
        return np.sqrt(self.squares / np.where(self.weight > 0, self.weight, 1))

    def merge(self, other: Moments) -> Moments:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + gap**2 * self.weight * share
        ends = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Moments(weight, self.mean + gap * share, squares, *ends, self.missing + other.missing)

    def filled(self, fill: FloatArray) -> Moments:
        """Give the moments after each missing value has been replaced."""
        ends = np.where(self.missing > 0, fill, self.low)
        return self.merge(Moments(self.missing, fill, 0 * fill, ends, ends, -self.missing))
