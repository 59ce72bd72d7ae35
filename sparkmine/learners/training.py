"""The rows that one predictor is trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.errors import InputError
from sparkmine.learners.options import LearnerOptions
from sparkmine.table.bins import Binning, Examples
from sparkmine.table.classes import find_class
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
    class_rows: FloatArray
    """The weight of each class, in rows."""
    corrections: FloatArray
    """The factors on each class's share that undo resampling."""
    picks: tuple[Pick, ...] = ()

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
        given, rows, weights = self.options.class_weight, self.class_rows, np.ones(len(self.class_rows))
        if isinstance(given, str):
            weights = 1 / np.where(rows > 0, rows, 1)
        elif given:
            for name, weight in given.items():
                weights[find_class(name, self.binning.classes.names, "class_weight")] = weight
        # The total stays the number of rows, which is what smoothing and pruning count in.
        return weights * (rows.sum() / (rows @ weights)) if given else weights

    def then(self, pick: Pick) -> Training:
        """Narrow the rows. The counts are out of date until `recounted`."""
        return replace(self, picks=(*self.picks, pick))


def recounted(trainings: Sequence[Training]) -> list[Training]:
    """Count the rows of each training, in one pass."""
    picks, n_classes = [each.pick for each in trainings], len(trainings[0].class_rows)

    def count(blocks: Iterator[Examples]) -> Int64Array:
        totals = np.zeros((len(picks), 1 + n_classes), np.int64)
        for block in blocks:
            for own, rows in zip(totals, (pick(block) for pick in picks), strict=True):
                own[0] += len(rows.target)
                np.add.at(own[1:], rows.target, rows.weights)
        return totals.ravel()

    totals = sum_over_tasks(trainings[0].source, count, len(picks) * (1 + n_classes)).reshape(len(picks), -1)
    if not totals[:, 0].all():
        raise too_few_rows()
    return [
        replace(each, rows=int(own[0]), class_rows=own[1:] * each.binning.row_weight)
        for each, own in zip(trainings, totals, strict=True)
    ]


def resampled(training: Training) -> Training:
    """Thin out the classes as `resample` asks."""
    options, rows = training.options, training.class_rows.clip(min=1e-9)
    assert options.resample is not None
    kept = kept_shares(training.binning.classes.names, rows, options.resample, options.positive)
    thinned = training.then(lambda block: block.repeated(at_even_steps(turns(block), kept[block.target])))
    return replace(thinned, corrections=1 / kept)


def too_few_rows() -> InputError:
    return InputError("There are too few rows to hold some out. Set `method` to none, or another `pruning`.")
