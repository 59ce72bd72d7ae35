"""Fill missing values, and put columns on one scale."""

from dataclasses import dataclass, replace

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import Sample, subsample
from sparkmine.table.moments import Moments

_TAIL_ROWS = 20_000
_LONG_SKEW, _LONG_KURTOSIS, _FAR_OUT = 1.0, 5.0, 8.0
_MOST_DEVIATIONS = 6


@dataclass(frozen=True)
class Scaling:
    """A missing value becomes `fill`, a value with a `knee` is compressed, and it ends as `(value - shift) / unit`."""

    shift: FloatArray
    unit: FloatArray
    fill: FloatArray | None
    middle: FloatArray | None = None
    knee: FloatArray | None = None
    """Where it is above 0, a value becomes `asinh((value - middle) / knee)`: linear nearby, logarithmic far out."""

    @staticmethod
    def fit(method: str, moments: Moments, sample: Sample, fill: FloatArray | None) -> Scaling:
        moments = moments if fill is None else moments.filled(fill)
        shift, unit = np.zeros(len(moments.mean)), np.ones(len(moments.mean))
        if method == "robust":
            return _robust(Scaling(shift, unit, fill), moments, sample)
        if method == "zscore":
            shift, unit = moments.mean, moments.deviation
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
        if self.knee is not None and self.middle is not None:
            rows, bent = rows.copy(), self.knee > 0
            rows[:, bent] = np.arcsinh((rows[:, bent] - self.middle[bent]) / self.knee[bent])
        if not self.shift.any() and (self.unit == 1).all():
            return rows
        scaled = rows - self.shift
        scaled /= self.unit
        return scaled

    def undo(self, rows: FloatArray) -> FloatArray:
        rows = rows * self.unit + self.shift
        if self.knee is not None and self.middle is not None:
            bent = self.knee > 0
            rows[:, bent] = np.sinh(rows[:, bent]) * self.knee[bent] + self.middle[bent]
        return rows


def _robust(filling: Scaling, moments: Moments, sample: Sample) -> Scaling:
    """Compress each long tail, and then standardise."""
    picks, weights = subsample(sample.represented, _TAIL_ROWS)
    rows, ends = filling.apply(sample.rows[picks]), np.array([moments.low, moments.high])
    middle, knee = np.array([_compression(values, weights, own) for values, own in zip(rows.T, ends.T, strict=True)]).T
    compressing = replace(filling, middle=middle, knee=knee) if knee.any() else filling
    seen = Moments.of(compressing.apply(rows), weights)
    shift, unit = np.where(knee > 0, seen.mean, moments.mean), np.where(knee > 0, seen.deviation, moments.deviation)
    # No compression moves a rare flag closer, and its few rows would lie so far out as to make a cluster.
    farthest = np.abs(compressing.apply(ends) - shift).max(axis=0)
    is_flag = ((rows == ends[0]) | (rows == ends[1]) | np.isnan(rows)).all(axis=0)
    unit = np.where(is_flag, np.ptp(compressing.apply(ends), axis=0) / 2, np.maximum(unit, farthest / _MOST_DEVIATIONS))
    return replace(compressing, shift=shift, unit=np.where(unit > 0, unit, 1.0))


def _compression(values: FloatArray, weights: FloatArray, ends: FloatArray) -> tuple[float, float]:
    """Give the middle and the knee that make a long-tailed column most like a bell, or zeros for any other."""
    values, weights = values[~np.isnan(values)], weights[~np.isnan(values)]
    if len(np.unique(values)) < 3:
        return 0.0, 0.0
    median = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
    skew, kurtosis, deviation = _shape(values, weights)
    if abs(skew) < _LONG_SKEW and kurtosis < _LONG_KURTOSIS and np.abs(ends - median).max() < _FAR_OUT * deviation:
        return 0.0, 0.0
    others = values != median
    usual = float(np.quantile(np.abs(values - median)[others], 0.5, weights=weights[others], method="inverted_cdf"))
    # From the middle, for outliers on both sides; or from the end near the bulk, which acts as a logarithm.
    tried = [(median, 4 * usual), (median, 2 * usual), (median, usual)]
    tried += [(float(ends[int(skew < 0)]), usual * share) for share in (1, 0.3, 0.1)]

    def unlike_a_bell(compression: tuple[float, float]) -> float:
        skew, kurtosis, _ = _shape(np.arcsinh((values - compression[0]) / compression[1]), weights)
        return skew**2 + max(kurtosis - 3, 0) ** 2 / 4

    return min(tried, key=unlike_a_bell)


def _shape(values: FloatArray, weights: FloatArray) -> tuple[float, float, float]:
    """Give the skewness, the kurtosis and the standard deviation."""
    centered = values - np.average(values, weights=weights)
    deviation = float(np.sqrt(np.average(centered**2, weights=weights))) or 1.0
    skew, kurtosis = (float(np.average((centered / deviation) ** power, weights=weights)) for power in (3, 4))
    return skew, kurtosis, deviation
