"""Find columns that alone give the label away. Such a column is usually filled in after the outcome."""

from collections.abc import Iterable, Iterator

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.summing import DRIVER_BYTES, sum_over_tasks
from sparkmine.table.bins import Binning, Bins, Examples
from sparkmine.table.kernels.bins import count_avc_sets

type Giveaways = dict[str, dict[str, float]]
"""For a label, the columns that give it away, each with the accuracy that it reaches alone."""

_ERRORS_LEFT = 0.05
"""A column gives the label away if it leaves at most this share of the errors of always naming the commonest class."""
_FEWEST_ERRORS = 10
_NARROW_BIN = 0.01
_MOST_CELLS = 1 << 23


class ClassCounter:
    """Counts the classes in each bin of each feature. If the cells are too many, the largest features are left out."""

    def __init__(self, binning: Binning) -> None:
        self.n_classes, sizes = len(binning.classes.names), np.array([bins.size for bins in binning.bins], np.int64)
        by_size = np.argsort(sizes, kind="stable")
        self.features = np.sort(by_size[sizes[by_size].cumsum() * self.n_classes <= _MOST_CELLS])
        self.first_cell = np.append(0, sizes[self.features].cumsum() * self.n_classes)

    def count(self, blocks: Iterable[Examples], cells: Int64Array | None = None) -> Int64Array:
        cells = np.zeros(self.first_cell[-1], np.int64) if cells is None else cells
        for block in blocks:
            rows = block.bins if len(self.features) == block.bins.shape[1] else block.bins.take(self.features, axis=1)
            slots = np.zeros(len(rows), np.int32)
            count_avc_sets(rows, block.target, block.weights, slots, 0, self.first_cell, self.n_classes, cells)
        return cells

    def noting(self, blocks: Iterator[Examples]) -> Iterator[Examples | Note]:
        cells = self.count([])
        for block in blocks:
            self.count([block], cells)
            yield block
        yield Note(cells)


def store_counted(blocks: Blocks[Examples], binning: Binning) -> Stored[Examples]:
    """Store the rows. Where the driver can hold each task's counts, take them on the way, which saves a pass."""
    counter = ClassCounter(binning)
    fits = 8 * counter.first_cell[-1] * blocks.tasks <= DRIVER_BYTES
    return (blocks.stream(counter.noting) if fits else blocks).store()


def find_giveaways(stored: Stored[Examples], binning: Binning) -> Giveaways:
    """Take the rows as `store_counted` gives them."""
    counter = ClassCounter(binning)
    counted, first_cell, n_classes = counter.features, counter.first_cell, counter.n_classes
    if not len(counted):
        return {}
    cells = np.sum(stored.notes, axis=0) if stored.notes else sum_over_tasks(stored, counter.count, first_cell[-1])
    tables = np.split(cells * binning.row_weight, first_cell[1:-1])
    pairs = zip((binning.bins[n] for n in counted), tables, strict=True)
    found = {bins.feature.name: accuracy_alone(table.reshape(-1, n_classes), bins) for bins, table in pairs}
    best = sorted(((name, share) for name, share in found.items() if share), key=lambda pair: -pair[1])
    return {binning.classes.label.name: dict(best)} if best else {}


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


def warning(giveaways: Giveaways) -> str:
    said = [
        f"{name} alone gives {label} away: it is right for {accuracy:.1%} of the rows."
        for label, found in giveaways.items()
        for name, accuracy in found.items()
    ]
    more = [f"So do {len(said) - 3} more: see run.json."] if len(said) > 3 else []
    advice = "If it is known only after the outcome, leave it out of the model (`exclude`), or the scores will mislead."
    return " ".join([*said[:3], *more, advice]) if said else ""
