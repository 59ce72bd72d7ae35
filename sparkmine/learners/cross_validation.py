"""Train on all rows, and on each round's share of them, and test each round on the rows that it left out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import batched, chain
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.evaluation.measures import Evaluation, evaluation
from sparkmine.evaluation.residuals import RegressionEvaluation, Residuals, count_residuals
from sparkmine.evaluation.scores import Predicted, Scores, count_scores
from sparkmine.evaluation.splits import tested_rows, training_rows
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.training import Training, recounted, resampled, too_few_rows
from sparkmine.table.bins import Binning, Examples
from sparkmine.table.classes import Classes
from sparkmine.table.quantity import Quantity

type Judged = Evaluation | RegressionEvaluation
type TrainEach = Callable[[Sequence[Training]], Sequence[Predictor]]

_OUT_OF_BAG = 0.632
_TRAINED_TOGETHER = 6


def train_and_test(
    train_each: TrainEach, everything: Training, plan: Validation, *, final: bool
) -> tuple[tuple[Training, Predictor] | None, Judged | None]:
    """With `final`, also train on all rows, in the same passes as the first rounds."""
    rounds = [everything.then(partial(training_rows, plan, number)) for number in range(plan.rounds)]
    rounds = recounted(rounds) if rounds else []
    trainings = [everything] * final + rounds
    if everything.options.resample is not None:
        trainings = recounted(list(map(resampled, trainings)))
    predictors = chain.from_iterable(map(train_each, batched(trainings, _TRAINED_TOGETHER, strict=False)))
    fitted = (trainings[0], next(predictors)) if final else None
    if not rounds:
        return fitted, None
    parts = [part for pair in enumerate(predictors) for part in _test(everything, plan, *pair)]
    if not parts:
        raise too_few_rows()
    return fitted, judged(
        reduce(lambda one, other: one.merge(other), parts), everything.binning.target, plan.method, plan.beta
    )


def _test(everything: Training, plan: Validation, number: int, predictor: Predictor) -> Iterator[Any]:
    def scores(rows: Callable[[Validation, int, Examples], Examples]) -> Scores | Residuals | None:
        with step(everything.source.spark, "testing on held-out rows", everything.seconds):
            return score_examples(everything.source.map(partial(rows, plan, number)), everything.binning, predictor)

    if unseen := scores(tested_rows):
        if plan.method == "bootstrap" and (seen := scores(training_rows)):
            share = seen.weight / plan.folds
            yield from (unseen.scaled_to(_OUT_OF_BAG * share), seen.scaled_to((1 - _OUT_OF_BAG) * share))
        else:
            yield unseen


def score_examples(blocks: Blocks[Examples], binning: Binning, predictor: Predictor) -> Scores | Residuals | None:
    shared = Shared(blocks.spark, (binning, predictor), "model's arrays")

    def predict(block: Examples) -> Any:
        binning, predictor = shared.value
        outputs, places = predictor.predict(binning.decode(block, predictor.reads(binning.features)))
        weights = block.weights.astype(np.float64) * (binning.row_weight / binning.weight_scale)
        if isinstance(binning.target, Quantity):
            return outputs[places, 0], binning.target.amounts(block.target), weights
        return Predicted(outputs, places, block.target, binning.target.names, weights)

    return summed(blocks.map(predict), binning.target)


def summed(predicted: Blocks[Any], target: Classes | Quantity) -> Scores | Residuals | None:
    return count_scores(predicted, target) if isinstance(target, Classes) else count_residuals(predicted, target)


def judged(sums: Any, target: Classes | Quantity, method: str, beta: float) -> Judged:
    return evaluation(sums, target, method, beta) if isinstance(target, Classes) else sums.evaluation(method)
