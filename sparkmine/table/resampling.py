"""Drop rows until one class has a chosen share, and say how to undo that in probabilities."""

from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column
from sparkmine.engine.compiling import FloatArray
from sparkmine.errors import InputError, OptionError
from sparkmine.table.classes import MOST_CLASSES, find_class
from sparkmine.table.folds import DRAW, TURN, at_even_steps, with_turns


class Resampled(NamedTuple):
    frame: DataFrame
    kept: dict[str, float]
    """The share of its rows that each class, by its text, has kept.

    To correct probabilities, divide each by its class's share and scale them to add up to 1.
    """


def resample(frame: DataFrame, label: str, share: float, *, positive: Any = None, seed: int = 0) -> Resampled:
    """Drop rows until the `positive` class, by default the rarest, makes up `share` of those with a label."""
    if not 0 < share < 1:
        raise OptionError(f"`resample` must be a share between 0 and 1, not {share!r}.")
    label = find_column(frame, label, "label")
    text = column(label).cast("string")
    rows = frame.where(text.isNotNull()).groupBy(text).count().limit(MOST_CLASSES + 1).collect()
    counts: dict[str, int] = dict(sorted(map(tuple, rows)))
    if not 2 <= len(counts) <= MOST_CLASSES:
        raise InputError(f"`resample` needs from 2 to {MOST_CLASSES:,} classes in {label!r}.")
    shares = kept_shares(list(counts), np.array(list(counts.values())), share, positive)
    kept = dict(zip(counts, shares.tolist(), strict=True))
    thinned = text.isin([name for name in kept if kept[name] < 1])
    picked = at_even_steps(F.col(TURN), F.when(thinned, min(kept.values())).otherwise(1.0))
    return Resampled(with_turns(frame, seed, label).where(picked).drop(TURN, DRAW), kept)


def kept_shares(names: list[str], rows: np.ndarray, share: float, positive: Any) -> FloatArray:
    chosen = rows.argmin() if positive is None else find_class(positive, names, "positive")
    odds = share / (1 - share) * (rows.sum() - rows[chosen]) / rows[chosen]
    return np.where(np.arange(len(rows)) == chosen, odds, 1 / odds).clip(max=1)
