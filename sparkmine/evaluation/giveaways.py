"""Find columns that alone give the label away. Such a column is usually filled in after the outcome."""

from collections.abc import Iterable, Iterator

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.summing import DRIVER_BYTES, sum_over_tasks
from sparkmine.table.bins import Binning, Bins, Examples
from sparkmine.table.classes import Classes
from sparkmine.table.kernels.bins import count_avc_sets

type Giveaways = dict[str, dict[str, float]]
"""For a label, the columns that give it away, each with the accuracy or the R² that it reaches alone."""

_ERRORS_LEFT = 0.05
"""A column gives the label away if it leaves at most this share of the errors of always naming the commonest class."""
_VARIANCE_LEFT = 0.02
_FEWEST_ERRORS = 10
_NARROW_BIN = 0.01
_MOST_CELLS = 1 << 23


class BinCounter:
    """Tallies the label in each bin of each feature. If the cells are too many, the largest features are left out."""

    def __init__(self, binning: Binning) -> None:
        self.width, sizes = binning.target.width, np.array([bins.size for bins in binning.bins], np.int64)
        by_size = np.argsort(sizes, kind="stable")
        self.features = np.sort(by_size[sizes[by_size].cumsum() * self.width <= _MOST_CELLS])
        self.first_cell = np.append(0, sizes[self.features].cumsum() * self.width)

    def count(self, blocks: Iterable[Examples], cells: FloatArray | None = None) -> FloatArray:
        cells = np.zeros(self.first_cell[-1]) if cells is None else cells
        for block in blocks:
            rows = block.bins if len(self.features) == block.bins.shape[1] else block.bins.take(self.features, axis=1)
            tallied = rows, block.target, block.weights, np.zeros(len(rows), np.int32)
            count_avc_sets(*tallied, 0, self.first_cell, self.width, block.has_amounts, cells)
        return cells

    def noting(self, blocks: Iterator[Examples]) -> Iterator[Examples | Note]:
        cells = self.count([])
        for block in blocks:
            self.count([block], cells)
            yield block
        yield Note(cells)


def store_counted(blocks: Blocks[Examples], binning: Binning) -> Stored[Examples]:
    """Store the rows. Where the driver can hold each task's counts, take them on the way, which saves a pass."""
    counter = BinCounter(binning)
    fits = 8 * counter.first_cell[-1] * blocks.tasks <= DRIVER_BYTES
    return (blocks.stream(counter.noting) if fits else blocks).store()


def find_giveaways(stored: Stored[Examples], binning: Binning) -> Giveaways:
    """Take the rows as `store_counted` gives them."""
    counter = BinCounter(binning)
    if not len(counter.features):
        return {}
    first_cell, alone = counter.first_cell, accuracy_alone if isinstance(binning.target, Classes) else _r2_alone
    cells = np.sum(stored.notes, axis=0) if stored.notes else sum_over_tasks(stored, counter.count, first_cell[-1])
    tables = np.split(cells * binning.row_weight, first_cell[1:-1])
    pairs = zip((binning.bins[n] for n in counter.features), tables, strict=True)
    found = {bins.feature.name: alone(table.reshape(-1, counter.width), bins) for bins, table in pairs}
    best = sorted(((name, share) for name, share in found.items() if share), key=lambda pair: -pair[1])
    return {binning.target.label.name: dict(best)} if best else {}


def _r2_alone(table: FloatArray, bins: Bins | None = None) -> float | None:
    """Give the adjusted R² of each bin's mean, if it gives the amount away."""
    table = table[table.any(axis=1)]
    weights, (first, second, _) = table.sum(axis=1), table.sum(axis=0)
    within, whole = second - (table[:, 0] ** 2 / weights).sum(), second - first**2 / weights.sum()
    if (freedom := weights.sum() - len(table)) < _FEWEST_ERRORS or whole <= 0:
        return None
    left = max(0.0, within / freedom / (whole / (weights.sum() - 1)))
    return float(1 - left) if left <= _VARIANCE_LEFT else None


def accuracy_alone(table: FloatArray, bins: Bins | None = None) -> float | None:
    """Take a row of class counts for each value of a column. Give None unless it gives the class away."""
    rows, errors, seen = table.sum(), table.sum(axis=1) - table.max(axis=1), table.any(axis=1)
    naive_errors, cases, forgiven = rows - table.sum(axis=0).max(), seen.sum(), 0.0
    if bins and not bins.feature.categorical:
        cases = 1 + np.count_nonzero(np.diff(table[seen].argmax(axis=1)))
        # The cut that parts the classes may lie inside a bin.
        is_narrow_range = np.append(False, bins.low < bins.high) & (table.sum(axis=1) <= _NARROW_BIN * rows)
        forgiven = errors[is_narrow_range].max(initial=0)
    # Each case beyond one for each class counts as an error. Otherwise any column of unique values would qualify.
    left = errors.sum() - forgiven + max(0, cases - table.shape[1])
    gives_away = naive_errors >= _FEWEST_ERRORS and left <= _ERRORS_LEFT * naive_errors
    return float(1 - errors.sum() / rows) if gives_away else None


def warning(giveaways: Giveaways, task: str = "classification") -> str:
    how = "is right for {:.1%} of the rows" if task == "classification" else "explains {:.1%} of the variance"
    said = [
        f"{name} alone gives {label} away: it {how.format(accuracy)}."
        for label, found in giveaways.items()
        for name, accuracy in found.items()
    ]
    more = [f"So do {len(said) - 3} more: see run.json."] if len(said) > 3 else []
    advice = "If it is known only after the outcome, leave it out of the model (`exclude`), or the scores will mislead."
    return " ".join([*said[:3], *more, advice]) if said else ""
