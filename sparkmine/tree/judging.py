"""Judge a tree's options on rows that it was not fitted on."""

import math
from functools import partial

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.sampling import uniform
from sparkmine.errors import InputError
from sparkmine.tree.binning import Binned
from sparkmine.tree.dealing import draws, in_share, repeated, turns
from sparkmine.tree.metrics import Evaluation, Scored, evaluation
from sparkmine.tree.training import Trained, Trainer
from sparkmine.tree.validation import Validation

_OUT_OF_BAG = 0.632
_POISSON_STEPS = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(12)])


def judge(trainer: Trainer, dealt: Blocks[Binned], plan: Validation) -> Evaluation:
    names, positive, parts = trainer.classes.names, trainer.classes.positive, list[Scored]()

    def scored(trained: Trained, blocks: Blocks[Binned]) -> Scored:
        return Scored(names, trained.tree.probabilities, trainer.leaf_weights(trained, blocks))

    for number in range(1 if plan.method == "holdout" else plan.folds):
        training, test = (dealt.map(partial(_part, plan, number, tested)) for tested in (False, True))
        trained = trainer.train(training, on_all_rows=False)
        unseen = scored(trained, test)
        if plan.method != "bootstrap":
            parts.append(unseen)
        elif unseen.weights.any():
            seen = scored(trained, training)
            share = seen.weights.sum() / plan.folds
            parts += [unseen.scaled_to(_OUT_OF_BAG * share), seen.scaled_to((1 - _OUT_OF_BAG) * share)]
    if not any(part.weights.any() for part in parts):
        raise InputError("There are too few rows to hold some out. Set `method` to none.")
    return evaluation(Scored.pooled(parts), plan.method, None if positive is None else names[positive], plan.beta)


def _part(plan: Validation, number: int, tested: bool, block: Binned) -> Binned:
    times: np.ndarray
    if plan.method == "holdout":
        times = ~in_share(block, plan.test_share)
    elif plan.method == "kfold":
        times = turns(block) % plan.folds != number
    else:
        # How often each row is drawn in a resample as large as the table.
        times = np.searchsorted(_POISSON_STEPS, uniform(draws(block, number)))
    return repeated(block, times == 0 if tested else times)
