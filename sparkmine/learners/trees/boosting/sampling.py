"""The rows that boosting holds in memory: a small table whole, and of a large one a fresh sample for each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.sampling import hash_rows
from sparkmine.learners.training import Training
from sparkmine.learners.trees.boosting.columns import FOLDS
from sparkmine.table.bins import Examples
from sparkmine.table.folds import packed, turns

HELD_OUT = -1
"""In place of a stage: a sample of fold 0, which no stage then trains on."""


class Drawn(NamedTuple):
    rows: Examples
    folds: np.ndarray
    weights: FloatArray

    @staticmethod
    def joined(samples: Sequence[Drawn]) -> Drawn:
        rows, folds, weights = zip(*samples, strict=True)
        return Drawn(Examples.joined(rows), np.concatenate(folds), np.concatenate(weights))

    def where(self, kept: np.ndarray) -> Drawn:
        return Drawn(self.rows.take(np.flatnonzero(kept)), self.folds[kept], self.weights[kept])


class _Part(NamedTuple):
    order: int
    """A hash that puts the parts in an order that does not depend on the tasks."""
    rows: Examples
    folds: np.ndarray


def all_rows(training: Training) -> Drawn:
    parts = training.blocks.map(lambda block: _part(block, turns(block), np.arange(len(block.target)))).collect()
    return _weighted(training, parts, np.ones(len(training.totals), np.int64))


@dataclass(frozen=True)
class Sampling:
    training: Training
    size: int
    """About the most rows in a sample."""

    def draw(self, stages: Sequence[int]) -> list[Drawn]:
        """Take every so-manyth row of each class, in one pass. A rare class is thinned less, and weighs less for it."""
        steps = {stage: self._steps(1 / FOLDS if stage == HELD_OUT else 1 - 1 / FOLDS) for stage in stages}

        def pick(block: Examples) -> list[_Part]:
            turn = turns(block)
            return [_part(block, turn, _picks(block, turn, stage, own)) for stage, own in steps.items()]

        by_stage = zip(*self.training.blocks.map(pick).collect(), strict=True)
        return [_weighted(self.training, parts, own) for parts, own in zip(by_stage, steps.values(), strict=True)]

    def _steps(self, share: float) -> Int64Array:
        """For each class, one of how many rows to take from such a share of the table."""
        totals, rows = self.training.totals, self.training.rows * share
        if self.training.binning.no_rows.has_amounts:
            return np.array([max(1, round(rows / self.size))])
        # Sizes that follow the square root of each class's share lie between a plain sample and a balanced one.
        roots = np.sqrt(totals / totals.sum())
        return np.rint(rows * roots * roots.sum() / self.size).clip(min=1).astype(np.int64)


def _picks(block: Examples, turn: Int64Array, stage: int, steps: Int64Array) -> Int64Array:
    """Each class is one run of rows with consecutive turns, so each of its folds is a stride."""
    picks, ends = [np.zeros(0, np.int64)], np.searchsorted(block.strata, np.arange(len(steps) + 1))
    for low, high, stride in zip(ends, ends[1:], steps * FOLDS, strict=False):
        for fold in () if low == high else [0] if stage == HELD_OUT else range(1, FOLDS):
            picks.append(np.arange(low + (stage * FOLDS + fold - turn[low]) % stride, high, stride))
    return np.sort(np.concatenate(picks))


def _part(block: Examples, turn: Int64Array, picks: Int64Array) -> _Part:
    order = int(hash_rows(packed(block.take(picks[:8])), len(picks)).sum())
    return _Part(order, block.take(picks), (turn[picks] % FOLDS).astype(np.uint8))


def _weighted(training: Training, parts: Sequence[_Part], steps: Int64Array) -> Drawn:
    parts = sorted(parts, key=lambda part: part.order)
    rows = Examples.joined(part.rows for part in parts)
    thinned = steps[rows.strata] / steps[rows.strata].mean()
    weights = rows.weights * training.binning.row_weight * training.class_weights[rows.strata] * thinned
    return Drawn(rows, np.concatenate([part.folds for part in parts]), weights)
