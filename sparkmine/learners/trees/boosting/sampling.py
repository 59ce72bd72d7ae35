"""The rows that boosting holds in memory: a small table whole, and of a large one a fresh sample for each stage."""

from collections.abc import Iterator, Sequence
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


@dataclass(frozen=True)
class Sampling:
    training: Training
    size: int
    """About the most rows in a sample."""

    def draw(self, stages: Sequence[int]) -> list[Drawn]:
        """Take every so-manyth row of each class, in one pass. A rare class is thinned less, and weighs less for it."""
        steps, held_out_steps = self._steps(1 - 1 / FOLDS), self._steps(1 / FOLDS)

        def pick(block: Examples) -> Iterator[tuple[int, int, Examples, np.ndarray]]:
            turn, order = turns(block), int(hash_rows(packed(block.take(np.arange(len(block.target))[:8])), 0).sum())
            # Each class is one run of rows, with consecutive turns.
            ends = np.searchsorted(block.strata, np.arange(len(steps) + 1))
            for stage in stages:
                every, folds = (held_out_steps, [0]) if stage == HELD_OUT else (steps, range(1, FOLDS))
                picks = np.sort(
                    np.concatenate(
                        [
                            np.zeros(0, np.int64),
                            *(
                                np.arange(low + (stage * FOLDS + fold - turn[low]) % (step * FOLDS), high, step * FOLDS)
                                for low, high, step in zip(ends, ends[1:], every, strict=False)
                                if low < high
                                for fold in folds
                            ),
                        ]
                    )
                )
                yield stage, order, block.take(picks), (turn[picks] % FOLDS).astype(np.uint8)

        found = sorted(self.training.blocks.flat_map(pick).collect(), key=lambda each: each[1])
        return [
            self._joined([each for each in found if each[0] == stage], held_out_steps if stage == HELD_OUT else steps)
            for stage in stages
        ]

    def whole(self) -> Drawn:
        def pick(block: Examples) -> tuple[int, int, Examples, np.ndarray]:
            return 0, int(hash_rows(packed(block), 0).sum()), block, (turns(block) % FOLDS).astype(np.uint8)

        found = sorted(self.training.blocks.map(pick).collect(), key=lambda each: each[1])
        return self._joined(found, np.ones(len(self.training.totals), np.int64))

    def _steps(self, share: float) -> Int64Array:
        """For each class, one of how many rows to take from such a share of the table."""
        totals, rows = self.training.totals, self.training.rows * share
        if self.training.binning.no_rows.has_amounts:
            return np.array([max(1, round(rows / self.size))])
        # Sizes that follow the square root of each class's share lie between a plain sample and a balanced one.
        roots = np.sqrt(totals / totals.sum())
        return np.rint(rows * roots * roots.sum() / self.size).clip(min=1).astype(np.int64)

    def _joined(self, parts: list[tuple[int, int, Examples, np.ndarray]], steps: Int64Array) -> Drawn:
        rows = Examples.joined(part[2] for part in parts)
        thinned, scale = steps[rows.strata], self.training.binning.row_weight
        weights = rows.weights * scale * self.training.class_weights[rows.strata] * thinned / thinned.mean()
        return Drawn(rows, np.concatenate([part[3] for part in parts]), weights)
