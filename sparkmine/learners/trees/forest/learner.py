"""The random forest that users call."""

from dataclasses import dataclass

from sparkmine.learners.trees.ensemble.learner import EnsembleLearner
lazy from sparkmine.learners.training import Training
lazy from sparkmine.learners.trees.ensemble.predictor import Ensemble
lazy from sparkmine.learners.trees.forest.training import train_forest


@dataclass(frozen=True, kw_only=True)
class RandomForest(EnsembleLearner):
    """Fit a random forest, for classes or an amount."""

    job = "forest"
    rehearsal = "sparkmine.learners.trees.growing.kernels.rehearsal"

    def train(self, training: Training) -> Ensemble:
        return train_forest(training, self)
