"""Between a table and the kernels of any tree: parameters going in, thresholds and outputs coming out."""

from collections.abc import Sequence

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.learners.training import Training
from sparkmine.learners.trees.growing.kernels.criteria import GINI, VARIANCE
from sparkmine.learners.trees.growing.kernels.nodes import smoothed
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.probabilities import node_probabilities
from sparkmine.table.bins import Bins
from sparkmine.table.classes import Classes
from sparkmine.table.quantity import Quantity


def growth_params(training: Training, max_depth: int, min_leaf: float, criterion: int = GINI) -> GrowthParams:
    """An amount is always split by its variance."""
    binning = training.binning
    return GrowthParams(
        VARIANCE if isinstance(binning.target, Quantity) else criterion,
        False,
        max_depth,
        # Weights are rounded to units, and a row of 0.9999 is still a row.
        min_leaf * (1 - 1e-4),
        0.0,
        0.0,
        binning.row_weight,
        training.class_weights,
        np.array([bins.size for bins in binning.bins], np.int32),
        np.array([feature.categorical for feature in binning.features], np.bool_),
    )


def value_thresholds(feature: np.ndarray, cut: Int64Array, columns: Sequence[Bins]) -> FloatArray:
    """Turn each cut between bins into the midpoint of the numbers on its two sides. Other nodes get NaN."""
    thresholds = np.full(len(feature), np.nan)
    for place, own in positions_by_group(feature + 1):
        if place and not (bins := columns[place - 1]).feature.categorical:
            last_left, first_right = cut[own].T
            low, high = bins.high[last_left - 1], bins.low[np.maximum(first_right, 1) - 1]
            middle = low / 2 + high / 2
            # Between neighbouring floats the midpoint may round up to the higher one.
            thresholds[own] = np.where(first_right < 0, np.inf, np.where(middle < high, middle, low))
    return thresholds


def node_outputs(
    target: Classes | Quantity, parent: Int64Array, counts: FloatArray, smoothing: float, corrections: FloatArray
) -> FloatArray:
    if isinstance(target, Quantity):
        return target.amounts(smoothed(parent, counts, smoothing)[:, :1])
    return node_probabilities(parent, counts, smoothing, corrections)
