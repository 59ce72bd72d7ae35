"""Settle, from a survey of the label, whether it is classes or an amount."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import types as T

from sparkmine.engine.batches import as_floats
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.keys import COUNT
from sparkmine.errors import InputError, OptionError
from sparkmine.learners.options import LearnerOptions
from sparkmine.learners.training import class_weights
from sparkmine.table.classes import MOST_CLASSES, Classes
from sparkmine.table.quantity import Quantity
from sparkmine.table.survey import Survey

_SURELY_CLASSES = 20
_LARGEST_AMOUNT = 1e100


def fit_target(
    spark: SparkSession, survey: Survey, label: T.StructField, options: LearnerOptions
) -> tuple[Classes | Quantity, FloatArray]:
    """Also give the totals of all rows."""
    if not survey.rows:
        raise InputError(
            f"None of the {survey.skipped:,} rows has a `label`." if survey.skipped else "The input has no rows."
        )
    distinct, table = survey.counts[-1].distinct, survey.counts[-1].table
    if distinct < 2:
        only = table["value"][0].as_py()
        raise InputError(
            f"Every row has the `label` {only!r}, so there is nothing to learn. Check `where` and the column."
        )
    if (options.implied_task or _task_of(survey, label.name, options.task_if_ambiguous)) == "regression":
        quantity = _quantity(survey, label, options)
        return quantity, quantity.totals(survey.weight)
    if distinct > MOST_CLASSES or (distinct > 50 and 2 * distinct > survey.rows):
        found = f"more than {MOST_CLASSES:,}" if distinct > MOST_CLASSES else f"{distinct:,}"
        raise InputError(
            f"The `label` {label.name!r} has {found} distinct values in {survey.rows:,} rows, too many for classes. "
            "Choose another column, or cut this one into ranges."
        )
    table = table.sort_by("value")
    totals = table[COUNT].to_numpy()
    classes = Classes.of(spark, label, table["value"].combine_chunks(), totals, options.positive)
    return replace(classes, threshold=_threshold(classes, totals, options) if options.costs else None), totals


def _task_of(survey: Survey, name: str, if_ambiguous: str | None) -> str:
    distinct, values = survey.counts[-1].distinct, survey.counts[-1].table["value"].combine_chunks()
    if survey.label_moments is None or distinct <= _SURELY_CLASSES:
        return "classification"
    if distinct > MOST_CLASSES or (not pa.types.is_integer(values.type) and (as_floats(values) % 1).any()):
        return "regression"
    if if_ambiguous:
        return if_ambiguous
    raise InputError(
        f"The `label` {name!r} has {distinct:,} distinct whole numbers, which may be amounts or codes of classes. "
        "Set `task` to regression or to classification."
    )


def _quantity(survey: Survey, label: T.StructField, options: LearnerOptions) -> Quantity:
    if options.class_options:
        raise OptionError(f"`{options.class_options[0]}` is for classes, not for regression.")
    if not (moments := survey.label_moments):
        raise InputError(f"Regression needs a numeric `label`, but {label.name!r} is {label.dataType.simpleString()}.")
    if not np.abs([moments.low, moments.high]).max() <= _LARGEST_AMOUNT:
        raise InputError(f"The `label` {label.name!r} has a value that is infinite, or beyond 1e100.")
    figures = (float(each[0]) for each in (moments.mean, moments.deviation, moments.low))
    return Quantity(T.StructField(label.name, label.dataType), *figures)


def _threshold(classes: Classes, totals: FloatArray, options: LearnerOptions) -> float:
    """Flag a row when a miss is expected to cost more than a false alarm (Elkan, 2001)."""
    if classes.width != 2 or classes.positive is None:
        raise OptionError(f"`costs` are for two classes, but {classes.label.name!r} has {classes.width}.")
    # Class weights have multiplied the odds, so they multiply the odds at the threshold too.
    weights, (miss, false_alarm) = class_weights(options, classes, totals), map(float, options.costs)
    odds = false_alarm / miss * weights[classes.positive] / weights[1 - classes.positive]
    return float(odds / (1 + odds))
