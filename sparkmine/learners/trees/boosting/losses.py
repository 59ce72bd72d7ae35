"""What boosting minimises. Scores have a column for each output, and amounts are standardised."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.learners.trees.ensemble.predictor import softmax
from sparkmine.table.classes import Classes
from sparkmine.table.quantity import Quantity

_MOST_CLASSES = 100


class Loss(ABC):
    name: str
    link = "identity"
    scale, shift = 1.0, 0.0
    """From these scores to the model's."""
    most_step = np.inf
    """Where Hessians vanish, a Newton step would overshoot."""
    quantile: float | None = None
    """If set, a leaf's value is this quantile of its residuals, in place of a Newton step."""

    @abstractmethod
    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        """Give the best constant scores."""

    @abstractmethod
    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, FloatArray | float]:
        """Give the gradients and the Hessians."""

    @abstractmethod
    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray: ...


class LogLoss(Loss):
    name, link, most_step = "log loss", "logistic", 10.0

    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        return np.diff(_log_shares(target, weights, 2))

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, FloatArray]:
        chances = 1 / (1 + np.exp(-scores.clip(-36, 36)))
        return chances - target[:, None], chances * (1 - chances)

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        wrong = scores[:, 0] * (1 - 2.0 * target)
        return wrong.clip(min=0) + np.log1p(np.exp(-np.abs(wrong)))


class Exponential(LogLoss):
    """AdaBoost's loss, written in log-odds (Friedman, Hastie and Tibshirani, 2000)."""

    name = "exponential loss"

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, FloatArray]:
        losses = self.losses(scores, target)[:, None]
        return losses * (0.5 - target[:, None]), losses / 4

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        return np.exp((scores[:, 0] * (0.5 - target)).clip(max=20))


@dataclass
class ManyClasses(Loss):
    classes: int
    name, link, most_step = "log loss", "softmax", 10.0

    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        return _log_shares(target, weights, self.classes)

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, FloatArray]:
        chances = softmax(scores)
        # Each class steps as if the others stood still, so the steps are shortened.
        hessians = chances * (1 - chances) * self.classes / (self.classes - 1)
        chances[np.arange(len(target)), target] -= 1
        return chances, hessians

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        return -np.log(softmax(scores)[np.arange(len(target)), target].clip(min=1e-300))


class Squared(Loss):
    name = "squared error"

    def __init__(self, quantity: Quantity) -> None:
        self.scale, self.shift = quantity.unit, quantity.center

    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        return np.array([np.average(target, weights=weights)])

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, float]:
        return scores - target[:, None], 1.0

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        return ((scores[:, 0] - target) * self.scale) ** 2


class Pinball(Squared):
    quantile: float

    def __init__(self, quantity: Quantity, quantile: float) -> None:
        super().__init__(quantity)
        self.quantile, self.name = quantile, "absolute error" if quantile == 0.5 else "quantile loss"

    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        return np.array([weighted_quantile(target, weights, self.quantile)])

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, float]:
        return (np.sign(scores - target[:, None]) + 1) / 2 - self.quantile, 1.0

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        above = (target - scores[:, 0]) * self.scale
        return 2 * np.maximum(self.quantile * above, (self.quantile - 1) * above)


class Poisson(Loss):
    name, link, most_step = "Poisson deviance", "exp", 1.5

    def __init__(self, quantity: Quantity) -> None:
        if quantity.low < 0:
            raise InputError(f"The poisson `loss` needs amounts of 0 or more, but one is {quantity.low:g}.")
        self._quantity, self.shift = quantity, np.log(quantity.unit)

    def start(self, target: np.ndarray, weights: FloatArray) -> FloatArray:
        return np.log([max(np.average(self._counts(target), weights=weights), 1e-12)])

    def derivatives(self, scores: FloatArray, target: np.ndarray) -> tuple[FloatArray, FloatArray]:
        return (means := np.exp(scores)) - self._counts(target)[:, None], means

    def losses(self, scores: FloatArray, target: np.ndarray) -> FloatArray:
        counts, logs = self._counts(target), scores[:, 0]
        return 2 * self._quantity.unit * (counts * (np.log(counts.clip(min=1e-300)) - logs - 1) + np.exp(logs))

    def _counts(self, target: FloatArray) -> FloatArray:
        return (target + self._quantity.center / self._quantity.unit).clip(min=0)


def loss_for(target: Classes | Quantity, name: str | None, quantile: float | None) -> Loss:
    if isinstance(target, Quantity):
        if quantile or name in ("absolute", "quantile"):
            return Pinball(target, quantile or 0.5)
        return Poisson(target) if name == "poisson" else Squared(target)
    if target.width == 2:
        return Exponential() if name == "exponential" else LogLoss()
    if name == "exponential":
        raise OptionError(f"The exponential `loss` is for two classes, not {target.width}.")
    if target.width > _MOST_CLASSES:
        raise LimitError(f"Boosting takes at most {_MOST_CLASSES} classes, not {target.width}. A forest takes more.")
    return ManyClasses(target.width)


def weighted_quantile(values: FloatArray, weights: FloatArray, share: float) -> float:
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, share * reached[-1])]])


def _log_shares(target: np.ndarray, weights: FloatArray, classes: int) -> FloatArray:
    return np.log((np.bincount(target, weights, classes) / weights.sum()).clip(min=1e-9))
