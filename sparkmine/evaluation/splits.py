"""Which rows each round of a validation trains and tests on."""

import math

import numpy as np

from sparkmine.engine.sampling import hash_rows, uniform
from sparkmine.evaluation.validation import Validation
from sparkmine.table.bins import Examples
from sparkmine.table.folds import at_even_steps, packed, turns

_POISSON_STEPS = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(12)])


def training_rows(plan: Validation, number: int, block: Examples) -> Examples:
    return block.repeated(_times_trained_on(plan, number, block))


def tested_rows(plan: Validation, number: int, block: Examples) -> Examples:
    return block.repeated(_times_trained_on(plan, number, block) == 0)


def _times_trained_on(plan: Validation, number: int, block: Examples) -> np.ndarray:
    if plan.method == "holdout":
        return ~at_even_steps(turns(block), plan.test_share)
    if plan.method == "kfold":
        return turns(block) % plan.folds != number
    # How often each row is drawn in a resample as large as the table. The turn tells equal rows apart.
    draws = hash_rows(np.column_stack([hash_rows(packed(block), number).view(np.int64), turns(block)]), number)
    return np.searchsorted(_POISSON_STEPS, uniform(draws))
