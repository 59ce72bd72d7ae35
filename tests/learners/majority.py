"""The smallest learner."""

from dataclasses import dataclass

import numpy as np

from sparkmine.learners.learner import Learner
from sparkmine.learners.predictor import Predictor


@dataclass(frozen=True)
class Shares(Predictor):
    shares: np.ndarray

    def predict(self, values):
        return self.shares[None], np.zeros(len(values), np.int32)


@dataclass(frozen=True, kw_only=True)
class Majority(Learner):
    """Predict the commonest class."""

    job = "majority"
    predictor_class = Shares

    def train(self, training):
        rows = training.totals * training.class_weights * training.corrections
        return Shares(rows / rows.sum())
