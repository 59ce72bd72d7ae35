"""Judge a tree's options on rows that it was not fitted on."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column, weight_column
from sparkmine.engine.folds import DRAW, TURN, in_share, with_turns
from sparkmine.errors import InputError
from sparkmine.options import check_types, require

if TYPE_CHECKING:
    from sparkmine.tree.metrics import Evaluation, Scored
    from sparkmine.tree.miner import DecisionTree
    from sparkmine.tree.model import TreeModel

_OUT_OF_BAG = 0.632
_COPIES = "sparkmine_copies"


@dataclass(frozen=True, kw_only=True)
class Validation:
    method: Literal["holdout", "kfold", "bootstrap", "none"] = "holdout"
    """How the tree is judged: on a stratified holdout, by k-fold cross-validation, or by the .632 bootstrap."""
    test_share: float = 0.25
    """The share of the rows that a holdout keeps back."""
    folds: int = 5
    """The folds of cross-validation, or the rounds of the bootstrap."""
    beta: float = 1.0
    """How many times recall counts as much as precision in F-beta."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "test_share", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "folds", lambda value: 2 <= value <= 200, "from 2 to 200")
        require(self, "beta", lambda value: value > 0, "above 0")


def validate(miner: "DecisionTree", frame: DataFrame, plan: Validation, positive: str | None = None) -> "Evaluation":
    from sparkmine.tree.metrics import Scored, evaluation

    label = find_column(frame, miner.label, "label")
    dealt = with_turns(frame.where(column(label).isNotNull()), miner.seed, label).persist()
    parts: list[Scored] = []
    try:
        for turn in range(1 if plan.method == "holdout" else plan.folds):
            if plan.method == "bootstrap":
                model, scored = _bootstrap_round(miner, dealt, turn, plan.folds)
            else:
                tested = in_share(plan.test_share) if plan.method == "holdout" else F.col(TURN) % plan.folds == turn
                model = miner.fit(dealt.where(~tested).drop(TURN, DRAW))
                scored = [model.score(dealt.where(tested), miner.weight)]
            parts += scored
    finally:
        dealt.unpersist()
    pooled = Scored.pooled(parts)
    if not pooled.weights.any():
        raise InputError("There are too few rows to hold some out. Set `method` to none.")
    return evaluation(pooled, plan.method, positive or model.positive, plan.beta)


def _bootstrap_round(
    miner: "DecisionTree", dealt: DataFrame, turn: int, rounds: int
) -> tuple["TreeModel", list["Scored"]]:
    """Fit on a resample, and weigh the rows left out at 0.632 and those drawn at 0.368."""
    copies = _poisson(F.xxhash64(DRAW, F.lit(turn)))
    weight = copies if miner.weight is None else copies * weight_column(dealt, miner.weight)
    drawn = dealt.withColumn(_COPIES, weight).where(copies > 0).drop(TURN, DRAW)
    model = replace(miner, weight=_COPIES, exclude=[*miner.exclude, *filter(None, [miner.weight])]).fit(drawn)
    unseen, seen = model.score(dealt.where(copies == 0), miner.weight), model.score(drawn, _COPIES)
    if not unseen.weights.any():
        return model, []
    share = seen.weights.sum() / rounds
    return model, [unseen.scaled_to(_OUT_OF_BAG * share), seen.scaled_to((1 - _OUT_OF_BAG) * share)]


def _poisson(draw: Column) -> Column:
    """How often a row is drawn in a resample as large as the table."""
    uniform = F.shiftrightunsigned(draw, 11) / float(1 << 53)
    steps = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(12)])
    return sum(((uniform >= float(edge)).cast("int") for edge in steps), F.lit(0))
