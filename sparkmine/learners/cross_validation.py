"""Train on all rows, and on each round's share of them, and test each round on the rows that it left out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import batched, chain

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.evaluation.measures import Evaluation, evaluation
from sparkmine.evaluation.scores import Predicted, Scores, count_scores
from sparkmine.evaluation.splits import tested_rows, training_rows
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.training import Training, recounted, resampled, too_few_rows
from sparkmine.table.bins import Binning, Examples

type TrainEach = Callable[[Sequence[Training]], Sequence[Predictor]]

_OUT_OF_BAG = 0.632
_TRAINED_TOGETHER = 6


def train_and_test(
    train_each: TrainEach, everything: Training, plan: Validation, *, final: bool
) -> tuple[tuple[Training, Predictor] | None, Evaluation | None]:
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
    return fitted, evaluation(reduce(Scores.merge, parts), everything.binning.classes, plan.method, plan.beta)


def _test(everything: Training, plan: Validation, number: int, predictor: Predictor) -> Iterator[Scores]:
    def scores(rows: Callable[[Validation, int, Examples], Examples]) -> Scores | None:
        with step(everything.source.spark, "testing on held-out rows", everything.seconds):
            return score_examples(everything.source.map(partial(rows, plan, number)), everything.binning, predictor)

    if unseen := scores(tested_rows):
        if plan.method == "bootstrap" and (seen := scores(training_rows)):
            share = seen.weight / plan.folds
            yield from (unseen.scaled_to(_OUT_OF_BAG * share), seen.scaled_to((1 - _OUT_OF_BAG) * share))
        else:
            yield unseen


def score_examples(blocks: Blocks[Examples], binning: Binning, predictor: Predictor) -> Scores | None:
    shared = Shared(blocks.spark, (binning, predictor), "model's arrays")

    def predict(block: Examples) -> Predicted:
        binning, predictor = shared.value
        found = predictor.predict(binning.decode(block, predictor.reads(binning.features)))
        weights = block.weights.astype(np.float64) * (binning.row_weight / binning.weight_scale)
        return Predicted(*found, block.target, binning.classes.names, weights)

    return count_scores(blocks.map(predict))
