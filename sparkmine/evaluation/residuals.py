"""How near predicted amounts come to the true ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import Sample
from sparkmine.engine.summing import merge_by_key
from sparkmine.table.moments import Moments
from sparkmine.table.quantity import Quantity

_DRAWN_ROWS = 600

type Amounts = tuple[FloatArray, FloatArray, FloatArray]
"""The predictions of a block of rows, their true amounts and their weights."""


@dataclass(frozen=True)
class RegressionEvaluation:
    method: str
    rows: float
    rmse: float
    mae: float
    r2: float | None
    """None if the true amounts are all equal."""
    bias: float
    """The mean of the prediction less the truth."""
    baseline: dict[str, float | None]
    """The same measures for always predicting the mean of the training rows."""
    sample: list[list[float]] = field(repr=False)
    """Some pairs of a prediction and the truth."""


@dataclass(frozen=True)
class Residuals:
    moments: Moments
    """Of the truth, and then of the error and its size: the model's, and the baseline's."""
    sample: Sample

    @property
    def weight(self) -> float:
        return float(self.moments.weight[0])

    def scaled_to(self, weight: float) -> Residuals:
        own, factor = self.moments, weight / self.weight
        return replace(self, moments=replace(own, weight=own.weight * factor, squares=own.squares * factor))

    def merge(self, other: Residuals) -> Residuals:
        return Residuals(self.moments.merge(other.moments), self.sample.merge(other.sample))

    def evaluation(self, method: str) -> RegressionEvaluation:
        means, variances = self.moments.mean.tolist(), (self.moments.deviation**2).tolist()

        def measures(error: int) -> dict[str, Any]:
            squared = variances[error] + means[error] ** 2
            r2 = 1 - squared / variances[0] if variances[0] else None
            return {"rmse": squared**0.5, "mae": means[error + 1], "r2": r2, "bias": means[error]}

        pairs = [[float(f"{value:.5g}") for value in pair] for pair in self.sample.rows]
        return RegressionEvaluation(method, self.weight, **measures(1), baseline=measures(3), sample=pairs)


def count_residuals(blocks: Blocks[Amounts], target: Quantity) -> Residuals | None:
    """Give None if there are no rows."""
    by_task = blocks.stream(lambda own: [(0, found)] if (found := residuals_of(own, target)) else [])
    return merge_by_key(by_task, Residuals.merge, 1, 32 * _DRAWN_ROWS).get(0)


def residuals_of(blocks: Iterable[Amounts], target: Quantity) -> Residuals | None:
    empty, found = Sample.empty(_DRAWN_ROWS, 2, np.float64), None
    for predicted, truth, weights in (block for block in blocks if len(block[0])):
        errors, pairs = (predicted - truth, target.mean - truth), np.column_stack([predicted, truth])
        columns = np.column_stack([truth, *(each for error in errors for each in (error, np.abs(error)))])
        own = Residuals(Moments.of(columns, weights), empty.add(pairs, weights, empty.keys_of(pairs)))
        found = found.merge(own) if found else own
    return found
