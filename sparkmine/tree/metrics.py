"""How well probabilities match the truth. A tree scores all rows of a leaf alike, so leaves stand for rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparkmine.engine.compiling import FloatArray

_ROC_POINTS = 100


@dataclass(frozen=True)
class Scored:
    """For each group of rows with equal scores: each class's probability, and its true weight."""

    classes: list[str]
    probabilities: FloatArray
    weights: FloatArray

    @staticmethod
    def pooled(parts: Sequence[Scored]) -> Scored:
        probabilities = np.concatenate([part.probabilities for part in parts])
        return Scored(parts[0].classes, probabilities, np.concatenate([part.weights for part in parts]))

    def scaled_to(self, total: float) -> Scored:
        return Scored(self.classes, self.probabilities, self.weights * (total / self.weights.sum()))


@dataclass(frozen=True)
class Evaluation:
    """Precision, recall, specificity, F-beta and AUC are those of `positive`, or else means over the classes.

    A measure with nothing to divide by is None.
    """

    method: str
    rows: float
    accuracy: float
    precision: float | None
    recall: float | None
    specificity: float | None
    f_beta: float | None
    beta: float
    auc: float | None
    positive: str | None
    classes: list[str]
    confusion: list[list[float]]
    """A row for each true class, and a column for each predicted one."""
    deciles: list[dict[str, float]] = field(repr=False)
    """From the best-scored tenth down: the share of `positive` rows caught so far (gain), and the lifts."""
    roc: list[list[float]] = field(repr=False)
    """Points of false and true positive rate."""


def evaluation(scored: Scored, method: str, positive: str | None, beta: float) -> Evaluation:
    n_classes, total = len(scored.classes), scored.weights.sum()
    predicted = np.zeros((n_classes, n_classes))
    np.add.at(predicted, scored.probabilities.argmax(axis=1), scored.weights)
    confusion = predicted.T
    judged = np.flatnonzero(confusion.sum(axis=1)) if positive is None else [scored.classes.index(positive)]
    hits, actual, claimed = (
        each[judged] for each in (confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    )
    curves = [_curve(scored, int(label)) for label in judged]
    with np.errstate(divide="ignore", invalid="ignore"):
        precision = hits / claimed
        measures = {
            # In a mean, a class that is never predicted has no precision to its credit.
            "precision": precision if positive is not None else np.nan_to_num(precision),
            "recall": hits / actual,
            "specificity": 1 - (claimed - hits) / (total - actual),
            "f_beta": (1 + beta**2) * hits / (beta**2 * actual + claimed),
            "auc": np.array([np.trapezoid(true, false) / (true[-1] * false[-1]) for false, true in curves]),
        }
    means: dict[str, Any] = {
        name: None if np.isnan(each.mean()) else float(each.mean()) for name, each in measures.items()
    }
    ranked = positive is not None and means["auc"] is not None
    return Evaluation(
        method=method,
        rows=float(total),
        accuracy=float(confusion.trace() / total),
        beta=beta,
        positive=positive,
        classes=scored.classes,
        confusion=confusion.tolist(),
        deciles=_deciles(*curves[0]) if ranked else [],
        roc=_roc(*curves[0]) if ranked else [],
        **means,
    )


def _curve(scored: Scored, label: int) -> tuple[FloatArray, FloatArray]:
    """Give the weights of other classes and of this one that are at or above each distinct score."""
    _, rank = np.unique(-scored.probabilities[:, label], return_inverse=True)
    own = scored.weights[:, label]
    false, true = (np.bincount(rank + 1, each).cumsum() for each in (scored.weights.sum(axis=1) - own, own))
    return false, true


def _deciles(false: FloatArray, true: FloatArray) -> list[dict[str, float]]:
    """Rows of equal score are shared out in proportion, so no order among them flatters the result."""
    reached = (false + true) / (false[-1] + true[-1])
    gains = np.interp(np.linspace(0, 1, 11), reached, true / true[-1]).tolist()
    return [
        {"decile": n, "gain": gains[n], "lift": 10 * (gains[n] - gains[n - 1]), "cumulative_lift": 10 * gains[n] / n}
        for n in range(1, 11)
    ]


def _roc(false: FloatArray, true: FloatArray) -> list[list[float]]:
    points = np.column_stack([false / false[-1], true / true[-1]])
    picks = np.searchsorted(points.sum(axis=1), np.linspace(0, 2, _ROC_POINTS)).clip(max=len(points) - 1)
    return points[np.unique(picks)].round(5).tolist()
