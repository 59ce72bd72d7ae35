"""The columns that boosting splits on. A feature of many categories becomes its count and its means of the label.

A training row gets the means of the other folds, so that its own label cannot leak into them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.learners.training import Training
from sparkmine.learners.trees.boosting.kernels.leafwise import CATEGORY_BINS, Table
from sparkmine.table.bins import Bins, Examples
from sparkmine.table.features import Feature
from sparkmine.table.folds import turns
from sparkmine.table.kernels.bins import bin_numbers

FOLDS = 10
_CLASSES_WITH_MEANS = 7
_PRIOR_ROWS = 5
_RANGES = 63


class Column(NamedTuple):
    source: int
    bins: Bins
    """For a column that is made here, its numbers are its bins."""
    sums: FloatArray | None = None
    """For each fold and category, the weight of the rows; and for a mean, also the sum of the label."""
    edges: FloatArray = np.zeros(0)

    def table(self, left_out: tuple[int, ...] = ()) -> np.ndarray:
        """Give each category's bin, going by the folds that are not left out."""
        assert self.sums is not None
        return bin_numbers(_figures(self.sums, left_out), self.edges)


@dataclass(frozen=True)
class Columns:
    columns: list[Column]

    @staticmethod
    def of(training: Training) -> Columns:
        features = training.binning.bins
        many = [n for n, bins in enumerate(features) if bins.feature.categorical and bins.size > CATEGORY_BINS]
        columns = [Column(n, bins) for n, bins in enumerate(features) if n not in many]
        for source, sums in zip(many, _sums(training, many), strict=True):
            for own in (sums[:1], *(sums[[0, label]] for label in range(1, len(sums)))):
                shares = (np.arange(_RANGES) + 1) / (_RANGES + 1)
                edges = np.unique(
                    np.quantile(_figures(own, ()), shares, weights=own[0].sum(axis=0), method="inverted_cdf")
                )
                numbers = np.arange(1, len(edges) + 2, dtype=np.float64)
                columns.append(
                    Column(source, Bins(Feature(features[source].feature.name, "double"), numbers, numbers), own, edges)
                )
        return Columns(columns)

    def table(self, rows: Examples, folds: np.ndarray, weights: FloatArray, held_out: tuple[int, ...]) -> Table:
        """The folds that are `held_out` have no say in any row's means."""
        bins = rows.bins.take([column.source for column in self.columns], axis=1)
        for own, column in zip(bins.T, self.columns, strict=True):
            if column.sums is not None:
                own[:] = np.array([column.table((fold, *held_out)) for fold in range(FOLDS)])[folds, own]
        first_cell = np.cumsum([0, *(column.bins.size for column in self.columns)]).astype(np.uint32)
        return Table(
            bins, weights, first_cell, np.array([each.bins.feature.categorical for each in self.columns], np.bool_)
        )

    @property
    def lookups(self) -> list[tuple[int, FloatArray]]:
        """Give each column's source, and its table for new rows."""
        return [(each.source, np.zeros(0) if each.sums is None else each.table() + 0.0) for each in self.columns]


def _figures(sums: FloatArray, left_out: tuple[int, ...]) -> FloatArray:
    """Give each category's count, or its mean, drawn towards that of all rows."""
    if len(sums) == 1:
        return sums[0].sum(axis=0)
    weights, totals = np.delete(sums, left_out, axis=1).sum(axis=1)
    return (totals + _PRIOR_ROWS * sums[1].sum() / sums[0].sum()) / (weights + _PRIOR_ROWS)


def _sums(training: Training, many: list[int]) -> list[FloatArray]:
    """For each feature, add up the weight and then each label, by fold and category, over all rows."""
    if not many:
        return []
    sizes, unit = [training.binning.bins[n].size for n in many], training.binning.row_weight
    commonest = np.argsort(-training.totals, kind="stable")[:_CLASSES_WITH_MEANS].tolist()
    classes = [] if training.binning.no_rows.has_amounts else commonest[len(training.totals) == 2 :]
    shape = 1 + max(1, len(classes)), FOLDS, sum(sizes)

    def count(blocks: Iterator[Examples]) -> FloatArray:
        sums = np.zeros(shape)
        for block in blocks:
            labels, firsts = (
                [1, *([block.target == each for each in classes] or [block.target])],
                turns(block) % FOLDS * shape[2],
            )
            for source, start in zip(many, np.cumsum([0, *sizes]), strict=False):
                for own, label in zip(sums, labels, strict=True):
                    np.add.at(own.ravel(), firsts + start + block.bins[:, source], block.weights * unit * label)
        return sums.ravel()

    sums = sum_over_tasks(training.blocks, count, int(np.prod(shape))).reshape(shape)
    # Rounded, so that the order in which the tasks' sums arrive does not change a bin.
    return np.split(sums.astype(np.float32).astype(np.float64), np.cumsum(sizes)[:-1], axis=2)
