"""Sum up how predicted probabilities meet true classes, in a size that does not grow with the rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import batched
from typing import NamedTuple

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError
from sparkmine.table.classes import MOST_CLASSES, Classes

_MERGED_AT_ONCE = 16
_CURVE_POINTS = 1 << 21
"""For all classes together. Past this, scores that differ only in their last bits count as equal."""


class Predicted(NamedTuple):
    """A block of rows whose class is known."""

    probabilities: FloatArray
    places: np.ndarray
    """Each row's row of `probabilities`."""
    labels: np.ndarray
    names: list[str]
    """What `labels` stand for: the model's classes, and then any that it never saw."""
    weights: FloatArray


class Curve(NamedTuple):
    """The weight of the other classes, and of one class, at each of that class's scores."""

    scores: FloatArray
    false: FloatArray
    true: FloatArray
    dropped_bits: int = 0


@dataclass(frozen=True)
class Scores:
    confusion: dict[str, FloatArray]
    """For each true class, the weight of each prediction."""
    curves: list[Curve]

    @property
    def weight(self) -> float:
        return float(sum(row.sum() for row in self.confusion.values()))

    def scaled_to(self, weight: float) -> Scores:
        factor = weight / self.weight
        curves = [each._replace(false=each.false * factor, true=each.true * factor) for each in self.curves]
        return Scores({name: row * factor for name, row in self.confusion.items()}, curves)

    def merge(self, *others: Scores) -> Scores:
        confusion = self.confusion
        for other in others:
            confusion = confusion | {name: row + confusion.get(name, 0) for name, row in other.confusion.items()}
        if len(confusion) > 2 * MOST_CLASSES:
            raise _too_many_classes()
        by_class = zip(*(each.curves for each in (self, *others)), strict=True)
        return Scores(confusion, [_summed(curves, len(self.curves)) for curves in by_class])


def count_scores(blocks: Blocks[Predicted], classes: Classes) -> Scores | None:
    """Give None if there are no rows."""
    by_task = blocks.stream(lambda own: [(0, found)] if (found := scores_of(own, classes)) else [])
    return merge_by_key(by_task, Scores.merge, 1, 8 * _CURVE_POINTS).get(0)


def scores_of(blocks: Iterable[Predicted], classes: Classes) -> Scores | None:
    parts = (_scores(each, classes) for each in _joined(block for block in blocks if len(block.labels)))
    first = next(parts, None)
    return first and reduce(lambda held, some: held.merge(*some), batched(parts, _MERGED_AT_ONCE, strict=False), first)


def _joined(blocks: Iterable[Predicted]) -> Iterator[tuple[FloatArray, list[str], FloatArray]]:
    """Give each class's weight at each row of probabilities. Blocks that share those rows, as a tree's do, add up."""
    held = None
    for probabilities, places, labels, names, weights in blocks:
        if len(names) > 2 * MOST_CLASSES:
            raise _too_many_classes()
        if held is None or held[0] is not probabilities or held[1] != names:
            yield from [held] if held else ()
            held = probabilities, names, np.zeros((len(probabilities), len(names)))
        np.add.at(held[2].ravel(), places.astype(np.int64) * len(names) + labels, weights)
    yield from [held] if held else ()


def _scores(joined: tuple[FloatArray, list[str], FloatArray], classes: Classes) -> Scores:
    probabilities, names, weights = joined
    totals, n_classes = weights.sum(axis=1), probabilities.shape[1]
    probabilities, weights, totals = probabilities[totals > 0], weights[totals > 0], totals[totals > 0]
    predicted = classes.decide(probabilities)
    confusion = {name: np.bincount(predicted, own, n_classes) for name, own in zip(names, weights.T, strict=True)}
    curves = (Curve(scores, totals - own, own) for scores, own in zip(probabilities.T, weights.T, strict=False))
    return Scores(confusion, [_summed([curve], n_classes) for curve in curves])


def _summed(curves: Iterable[Curve], n_classes: int) -> Curve:
    *arrays, dropped = zip(*curves, strict=True)
    (scores, false, true), bits = map(np.concatenate, arrays), max(dropped)
    while True:
        distinct, place = np.unique(scores.view(np.int64) >> bits << bits, return_inverse=True)
        scores, false, true = distinct.view(np.float64), np.bincount(place, false), np.bincount(place, true)
        if len(scores) <= _CURVE_POINTS // n_classes:
            return Curve(scores, false, true, bits)
        bits += 4


def _too_many_classes() -> InputError:
    return InputError(f"The `label` has more than {MOST_CLASSES:,} values here that training did not have.")
