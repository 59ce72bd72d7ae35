"""What both ways of boosting start from and end with."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.learners.training import Training
from sparkmine.learners.trees.boosting.booster import Booster, Scored
from sparkmine.learners.trees.boosting.columns import Columns
from sparkmine.learners.trees.boosting.kernels.leafwise import Limits
from sparkmine.learners.trees.boosting.losses import Loss
from sparkmine.learners.trees.boosting.options import BoostingOptions
from sparkmine.learners.trees.boosting.sampling import Drawn

MOST_SAMPLE_BYTES = 48 << 20
THREADS = 2
USUAL_RATE = 0.1
_FEATURE_SHARE = 0.5

type Curve = list[tuple[float, float]]
"""Pairs of a number of rounds and the loss after them."""


class Outcome(NamedTuple):
    booster: Booster
    start: FloatArray
    curve: Curve
    chosen: dict[str, Any]


@dataclass(frozen=True)
class Problem:
    training: Training
    options: BoostingOptions
    loss: Loss
    columns: Columns

    @property
    def outputs(self) -> int:
        """The trees of one round."""
        return len(self.training.totals) if self.loss.link == "softmax" else 1

    @property
    def most_rows(self) -> int:
        """The rows that the driver may hold at once."""
        return MOST_SAMPLE_BYTES // (self.training.binning.row_bytes + 8 * self.outputs)

    def booster(self, leaves: int) -> Booster:
        options = self.options
        min_leaf = options.min_leaf or int(np.clip(self.training.totals.sum() / 100, 1, 10))
        limits = Limits(
            max(2, min(leaves, 2**options.max_depth)),
            options.max_depth,
            # Weights are rounded to units, and a row of 0.9999 is still a row.
            min_leaf * (1 - 1e-4),
            options.l2,
            options.feature_share or _FEATURE_SHARE,
        )
        return Booster(self.loss, limits, options.row_share, options.seed, options.first_rate)

    def start(self, drawn: Drawn) -> FloatArray:
        return self.loss.start(drawn.rows.target, drawn.weights)

    def scored(self, drawn: Drawn, start: FloatArray, held_out: tuple[int, ...]) -> Scored:
        table = self.columns.table(drawn.rows, drawn.folds, drawn.weights, held_out)
        return Scored(table, drawn.rows.target, np.tile(start, (len(drawn.folds), 1)))


def best_rounds(curve: Curve) -> int:
    return max(1, int(min(curve, key=lambda point: point[1])[0]))
