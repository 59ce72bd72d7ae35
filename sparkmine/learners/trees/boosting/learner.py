"""The gradient boosting that users call."""

from dataclasses import dataclass

from sparkmine.learners.trees.boosting.options import BoostingOptions
lazy from sparkmine.learners.training import Training
lazy from sparkmine.learners.trees.boosting.training import train_boosting
lazy from sparkmine.learners.trees.ensemble.predictor import Ensemble


@dataclass(frozen=True, kw_only=True)
class GradientBoosting(BoostingOptions):
    """Fit gradient-boosted trees, for classes or an amount. They need no tuning."""

    job = "boosting"
    rehearsal = "sparkmine.learners.trees.boosting.kernels.rehearsal"

    def train(self, training: Training) -> Ensemble:
        return train_boosting(training, self)
