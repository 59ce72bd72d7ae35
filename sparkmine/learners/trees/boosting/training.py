"""Gradient boosting (Friedman, 2001) that finds its own size."""

from dataclasses import replace

import numpy as np

from sparkmine.engine.progress import step
from sparkmine.learners.training import Training
from sparkmine.learners.trees.boosting.columns import Columns
from sparkmine.learners.trees.boosting.losses import loss_for
from sparkmine.learners.trees.boosting.options import BoostingOptions
from sparkmine.learners.trees.boosting.problem import Problem
from sparkmine.learners.trees.boosting.stages import Stages
from sparkmine.learners.trees.boosting.whole import boost_whole
from sparkmine.learners.trees.ensemble.predictor import Ensemble
from sparkmine.learners.trees.growing.kernels.nodes import side_by_side
from sparkmine.learners.trees.growing.parameters import value_thresholds

WHOLE_ROWS = 250_000


def train_boosting(training: Training, options: BoostingOptions) -> Ensemble:
    binning, loss = training.binning, loss_for(training.binning.target, options.loss, options.quantile)
    with step(training.source.spark, "boosting", training.seconds):
        problem = Problem(training, options, loss, columns := Columns.of(training))
        # Each class has trees of its own, so many classes make a table large.
        is_small = training.rows <= min(WHOLE_ROWS * min(1, 3 / problem.outputs), problem.most_rows)
        booster, start, curve, chosen = boost_whole(problem) if is_small else Stages(problem).boost()
    trees = side_by_side(booster.trees)
    if loss.link in ("logistic", "softmax"):
        start = start + (np.diff if loss.link == "logistic" else np.asarray)(np.log(training.corrections))
    ensemble = Ensemble.of_trees(
        trees._replace(values=trees.values * loss.scale),
        value_thresholds(trees.feature, trees.cut, [column.bins for column in columns.columns]),
        np.arange(len(booster.trees)) % len(start),
        start * loss.scale + loss.shift,
        loss.link,
        binning.bins,
        columns.lookups,
    )
    chosen = {"rounds": len(booster.trees) // len(start), "leaves": booster.limits.leaves, **chosen}
    return replace(ensemble, curve=np.array(curve).reshape(-1, 2), chosen=chosen)
