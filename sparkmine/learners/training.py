"""The rows that one predictor is trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.errors import InputError
from sparkmine.learners.options import LearnerOptions
from sparkmine.table.bins import Binning, Examples
from sparkmine.table.classes import Classes, find_class
from sparkmine.table.folds import at_even_steps, turns
from sparkmine.table.resampling import kept_shares

type Pick = Callable[[Examples], Examples]


@dataclass(frozen=True)
class Training:
    source: Stored[Examples]
    """All rows. Trainings that share them can share passes."""
    binning: Binning
    options: LearnerOptions
    seconds: dict[str, float]
    rows: int
    totals: FloatArray
    """In rows: the weight of each class, or for an amount the totals of `table.kernels.bins.tally`."""
    corrections: FloatArray
    """The factors on each class's share that undo resampling."""
    picks: tuple[Pick, ...] = ()

    @staticmethod
    def of_all(
        source: Stored[Any],
        binning: Binning,
        options: LearnerOptions,
        seconds: dict[str, float],
        rows: int,
        totals: FloatArray,
    ) -> Training:
        """Take the totals in the user's own weights."""
        return Training(source, binning, options, seconds, rows, totals * binning.weight_scale, np.ones(len(totals)))

    @property
    def pick(self) -> Pick:
        """The function from a block of the source to this training's rows of it."""
        picks = self.picks
        return lambda block: reduce(lambda rows, pick: pick(rows), picks, block)

    @property
    def blocks(self) -> Blocks[Examples]:
        return self.source.map(self.pick)

    @property
    def class_weights(self) -> FloatArray:
        target = self.binning.target
        return (
            class_weights(self.options, target, self.totals) if isinstance(target, Classes) else np.ones(target.width)
        )

    def then(self, pick: Pick) -> Training:
        """Narrow the rows. The counts are out of date until `recounted`."""
        return replace(self, picks=(*self.picks, pick))


def class_weights(options: LearnerOptions, classes: Classes, rows: FloatArray) -> FloatArray:
    given, weights = options.class_weight, np.ones(len(rows))
    if isinstance(given, str):
        weights = 1 / np.where(rows > 0, rows, 1)
    elif given:
        for name, weight in given.items():
            weights[find_class(name, classes.names, "class_weight")] = weight
    # The total stays the number of rows, which is what smoothing and pruning count in.
    return weights * (rows.sum() / (rows @ weights)) if given else weights


def recounted(trainings: Sequence[Training]) -> list[Training]:
    """Count the rows of each training, in one pass."""
    picks, width = [each.pick for each in trainings], len(trainings[0].totals)

    def count(blocks: Iterator[Examples]) -> FloatArray:
        totals = np.zeros((len(picks), 1 + width))
        for block in blocks:
            totals += [[len(rows.target), *rows.totals(width)[0]] for rows in (pick(block) for pick in picks)]
        return totals.ravel()

    totals = sum_over_tasks(trainings[0].source, count, len(picks) * (1 + width)).reshape(len(picks), -1)
    if not totals[:, 0].all():
        raise too_few_rows()
    return [
        replace(each, rows=int(own[0]), totals=own[1:] * each.binning.row_weight)
        for each, own in zip(trainings, totals, strict=True)
    ]


def resampled(training: Training) -> Training:
    """Thin out the classes as `resample` asks."""
    options, rows, classes = training.options, training.totals.clip(min=1e-9), training.binning.target
    assert options.resample is not None
    assert isinstance(classes, Classes)
    kept = kept_shares(classes.names, rows, options.resample, options.positive)
    thinned = training.then(lambda block: block.repeated(at_even_steps(turns(block), kept[block.target])))
    return replace(thinned, corrections=1 / kept)


def too_few_rows() -> InputError:
    return InputError("There are too few rows or groups to hold some out. Set `method` to none, or another `pruning`.")
