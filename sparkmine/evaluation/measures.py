"""How well probabilities match the truth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.evaluation.scores import Curve, Scores
from sparkmine.table.classes import Classes

_ROC_POINTS = 100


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
    calibration: list[list[float]] = field(default_factory=list, repr=False)
    """For each tenth of the rows by score: the mean probability of `positive`, and its true share."""
    threshold: float | None = None
    """The probability above which `positive` was predicted, if `costs` chose one."""

    @property
    def baseline(self) -> dict[str, float | None]:
        """What a model that knows nothing would reach.

        For accuracy it always names the commonest class. For the others it names each class as often as this
        model does, but at random.
        """
        confusion = np.array(self.confusion)
        actual, averaged = confusion.sum(axis=1), self.positive is None
        judged = np.flatnonzero(actual) if self.positive is None else np.array([self.classes.index(self.positive)])
        by_chance = _measures(np.outer(actual, confusion.sum(axis=0)) / actual.sum(), judged, self.beta, averaged)
        return by_chance | {"accuracy": float(actual.max() / actual.sum()), "auc": None if self.auc is None else 0.5}


def evaluation(scores: Scores, classes: Classes, method: str, beta: float) -> Evaluation:
    """Classes that the model never saw come last."""
    known = len(classes.names)
    names = classes.names + sorted(scores.confusion.keys() - classes.names)
    confusion = np.pad([scores.confusion[name] for name in names], ((0, 0), (0, len(names) - known)))
    actual, positive = confusion.sum(axis=1), classes.positive
    judged = np.flatnonzero(actual) if positive is None else np.array([positive])
    # From the highest score down. A class that the model never saw has one score, 0, for all rows.
    steps = [scores.curves[n][1:3] if n < known else ([actual.sum() - actual[n]], [actual[n]]) for n in judged]
    curves = [tuple(np.append(0, each[::-1]).cumsum() for each in step) for step in steps]
    with np.errstate(divide="ignore", invalid="ignore"):
        auc = _mean(np.array([np.trapezoid(true, false) / (true[-1] * false[-1]) for false, true in curves]))
    ranked = positive is not None and auc is not None
    return Evaluation(
        method=method,
        rows=float(actual.sum()),
        auc=auc,
        beta=beta,
        positive=classes.positive_name,
        classes=names,
        confusion=confusion.tolist(),
        deciles=_deciles(*curves[0]) if ranked else [],
        roc=_roc(*curves[0]) if ranked else [],
        calibration=_calibration(scores.curves[judged[0]]) if ranked else [],
        threshold=classes.threshold,
        **_measures(confusion, judged, beta, averaged=positive is None),
    )


@np.errstate(divide="ignore", invalid="ignore")
def _measures(confusion: FloatArray, judged: np.ndarray, beta: float, averaged: bool) -> dict[str, Any]:
    hits, actual, claimed = (
        each[judged] for each in (confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    )
    return {
        "accuracy": float(confusion.trace() / confusion.sum()),
        # In a mean, a class that is never predicted has no precision to its credit.
        "precision": _mean(np.nan_to_num(hits / claimed) if averaged else hits / claimed),
        "recall": _mean(hits / actual),
        "specificity": _mean(1 - (claimed - hits) / (confusion.sum() - actual)),
        "f_beta": _mean((1 + beta**2) * hits / (beta**2 * actual + claimed)),
    }


def _mean(values: FloatArray) -> float | None:
    return None if np.isnan(values.mean()) else float(values.mean())


def _deciles(false: FloatArray, true: FloatArray) -> list[dict[str, float]]:
    """Rows of equal score are shared out in proportion, so no order among them flatters the result."""
    reached = (false + true) / (false[-1] + true[-1])
    gains = np.interp(np.linspace(0, 1, 11), reached, true / true[-1]).tolist()
    return [
        {"decile": n, "gain": gains[n], "lift": 10 * (gains[n] - gains[n - 1]), "cumulative_lift": 10 * gains[n] / n}
        for n in range(1, 11)
    ]


def _calibration(curve: Curve) -> list[list[float]]:
    weights = curve.false + curve.true
    tenth = (10 * (weights.cumsum() - weights / 2) / weights.sum()).astype(np.int64)
    totals, promised, seen = (np.bincount(tenth, each) for each in (weights, weights * curve.scores, curve.true))
    return (np.column_stack([promised, seen])[totals > 0] / totals[totals > 0, None]).round(5).tolist()


def _roc(false: FloatArray, true: FloatArray) -> list[list[float]]:
    points = np.column_stack([false / false[-1], true / true[-1]])
    picks = np.searchsorted(points.sum(axis=1), np.linspace(0, 2, _ROC_POINTS)).clip(max=len(points) - 1)
    return points[np.unique(picks)].round(5).tolist()
