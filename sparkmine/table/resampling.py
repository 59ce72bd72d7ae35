"""Thin out classes until one has a chosen share, and say how to undo that in probabilities."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column
from sparkmine.engine.folds import DRAW, TURN, at_even_steps, with_turns
from sparkmine.errors import InputError, OptionError, did_you_mean

MOST_CLASSES = 1000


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
    kept = kept_shares(counts, share, positive)
    thinned = [name for name in kept if kept[name] < 1]
    picked = at_even_steps(F.col(TURN), F.when(text.isin(thinned), min(kept.values())).otherwise(1.0))
    return Resampled(with_turns(frame, seed, label).where(picked).drop(TURN, DRAW), kept)


def kept_shares(counts: dict[str, int], share: float, positive: Any) -> dict[str, float]:
    chosen = min(counts, key=counts.__getitem__) if positive is None else find_class(positive, list(counts), "positive")
    odds = share / (1 - share) * (sum(counts.values()) - counts[chosen]) / counts[chosen]
    return {name: min(1.0, odds if name == chosen else 1 / odds) for name in counts}


def find_class(wanted: Any, classes: list[str], option: str) -> str:
    """Find a class by its text, so that True, 1 and a flag's "1" name the classes true and 1.0."""
    text = str(wanted)
    for spelling in (text, text.lower() if text in ("True", "False") else f"{text}.0", text.removesuffix(".0")):
        if spelling in classes:
            return spelling
    hint = did_you_mean(wanted, classes) or f" The classes are {', '.join(map(repr, classes[:10]))}."
    raise InputError(f"`{option}` names the class {wanted!r}, which no row has.{hint}")
