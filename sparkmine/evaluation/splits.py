"""Which rows each round of a validation trains and tests on.

A validation by group or by time gives each row a key: twice its group's hash, or 0, plus 1 in the latest period.
"""

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column
from sparkmine.engine.progress import log
from sparkmine.engine.sampling import hash_rows, uniform
from sparkmine.errors import InputError
from sparkmine.evaluation.validation import Validation
from sparkmine.table.bins import Examples
from sparkmine.table.features import TIMES, Feature, kind_of
from sparkmine.table.folds import at_even_steps, identities, times_drawn, turns
from sparkmine.table.quantiles import CAPACITY
from sparkmine.table.rows import feature_batches, row_blocks
from sparkmine.table.survey import Surveyor


def split_keys(frame: DataFrame, plan: Validation, label: str, seed: int) -> Column | None:
    if not plan.columns:
        return None
    key = F.lit(0).cast("long")
    if plan.group:
        group = column(find_column(frame, plan.group, "group"))
        key = F.when(group.isNull(), key).otherwise(2 + 2 * F.pmod(F.xxhash64(group, F.lit(seed)), F.lit(1 << 60)))
    return key + _is_late(frame, plan, label).cast("long") if plan.time else key


def training_rows(plan: Validation, number: int, block: Examples) -> Examples:
    return block.repeated(_times_trained_on(plan, number, block))


def tested_rows(plan: Validation, number: int, block: Examples) -> Examples:
    if plan.time and block.keys is not None:
        return block.repeated((block.keys % 2 == 1) & (_in_tested_group(plan, block.keys) | (block.keys < 2)))
    return block.repeated(_times_trained_on(plan, number, block) == 0)


def _times_trained_on(plan: Validation, number: int, block: Examples) -> np.ndarray:
    keys = np.zeros(1, np.int64) if block.keys is None else block.keys
    if plan.time:
        return (keys % 2 == 0) & ~_in_tested_group(plan, keys)
    if plan.method == "holdout":
        return ~np.where(keys, _in_tested_group(plan, keys), at_even_steps(turns(block), plan.test_share))
    if plan.method == "kfold":
        return np.where(keys, keys // 2, turns(block)) % plan.folds != number
    return times_drawn(np.where(keys, keys, identities(block)), number)


def _in_tested_group(plan: Validation, keys: np.ndarray) -> np.ndarray:
    return (keys > 1) & (uniform(hash_rows(keys[:, None] // 2, 0)) < plan.test_share)


def _is_late(frame: DataFrame, plan: Validation, label: str) -> Column:
    """Cut between two times, as near to `test_share` of the labelled rows as they allow. No time counts as early."""
    field = frame.schema[find_column(frame, plan.time or "", "time")]
    kind, given = kind_of(field.dataType.simpleString()), column(field.name)
    if kind not in ("number", "text", *TIMES):
        raise InputError(f"The `time` must be a date, a time or a number, but {field.name!r} is {kind}.")
    times = given.cast("double") if kind == "number" else F.unix_micros(given.try_cast("timestamp")).cast("double")
    if kind == "text" and (odd := frame.where(given.isNotNull() & times.isNull()).select(given).take(1)):
        raise InputError(f"The `time` column {field.name!r} holds {odd[0][0]!r}, which is no date such as 2026-03.")
    features, labelled = [Feature("time", "double")], frame.where(column(label).isNotNull()).select(times.alias("time"))
    blocks = row_blocks(feature_batches(labelled, features), features)
    sketches = Surveyor(features, sketch_cells=CAPACITY).survey(blocks).sketches
    if not sketches or len(sketches[0].low) < 2:
        raise InputError(f"The `time` column {field.name!r} needs two values or more, to have a latest period.")
    later = 1 - np.cumsum(sketches[0].weights)[:-1] / sketches[0].weights.sum()
    first = float(sketches[0].low[1 + (cut := np.abs(later - plan.test_share).argmin())])
    shown = f"{first:g}" if kind == "number" else Feature("", "timestamp").time_text(first)
    log.info("Testing on the %.0f%% of the rows with %s from %s on", 100 * later[cut], field.name, shown)
    return F.coalesce((times >= first) & ~F.isnan(times), F.lit(False))
