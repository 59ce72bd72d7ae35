"""Survey the columns, settle their bins, and turn raw rows into rows of small integers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparkmine.columns import is_named_like_an_id
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.keys import COUNT, places_in, summed
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError
from sparkmine.table.quantiles import CAPACITY, CELL_BYTES, Sketch, Sketcher
from sparkmine.table.resampling import MOST_CLASSES
from sparkmine.tree.features import Feature
from sparkmine.tree.kernels.counting import bin_numbers
from sparkmine.tree.kernels.splitting import FEW_CATEGORIES, RARE
from sparkmine.tree.options import TreeOptions
from sparkmine.tree.raw import Coded, Raw

MOST_CATEGORIES = 65_000
"""The commonest of a column's categories that get bins of their own."""
MOST_DISTINCT = 500_000
"""A categorical column with more distinct values is taken for an identifier."""
_WEIGHT_UNITS = 1 << 16


class Binned(NamedTuple):
    rows: np.ndarray
    """Each row's bins, and then its class."""
    units: Int64Array | None
    """Each row's weight, unless all are 1."""

    @property
    def weights(self) -> Int64Array:
        return np.ones(len(self.rows), np.int64) if self.units is None else self.units


@dataclass(frozen=True)
class Bins:
    """One feature's bins. Bin 0 holds the missing values."""

    has_missing: bool
    low: FloatArray
    high: FloatArray
    """The least and the greatest number in each bin from 1 on."""
    categories: pa.Array | None = None
    """The categories of the bins from 2 on."""

    @property
    def count(self) -> int:
        return len(self.low) + 1 if self.categories is None else len(self.categories) + RARE + 1


@dataclass(frozen=True)
class Binning:
    bins: dict[int, Bins]
    """By the feature's number, for those that can split."""
    classes: pa.Array
    class_rows: FloatArray
    units_a_weight: float | None
    row_weight: float
    """The rows that one unit of weight counts as."""
    counts: dict[str, int]
    identifiers: list[str]

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(max([len(self.classes), *(each.count for each in self.bins.values())]) - 1)

    @property
    def row_bytes(self) -> int:
        return (len(self.bins) + 1) * self.dtype.itemsize + 8

    def apply(self, block: Raw) -> Binned:
        rows = np.empty((len(block.weights), len(self.bins) + 1), self.dtype)
        for place, (number, bins) in enumerate(self.bins.items()):
            values = block.columns[number]
            if isinstance(values, Coded):
                rows[:, place] = values.bins(bins.categories)
            else:
                padded = np.full(1 << len(bins.high).bit_length(), np.inf)
                padded[: len(bins.high) - 1] = bins.high[:-1]
                bin_numbers(values, padded, rows, place)
        rows[:, -1] = places_in(block.labels.values["value"], self.classes)[block.labels.codes]
        if self.units_a_weight is None:
            return Binned(rows, None)
        return Binned(rows, np.maximum(np.rint(block.weights * self.units_a_weight), 1).astype(np.int64))


@dataclass(frozen=True)
class _Tally:
    """The weight of each value of a column, or None once there are too many."""

    most: int
    table: pa.Table | None

    def merge(self, *others: _Tally) -> _Tally:
        tables = [each.table for each in (self, *others)]
        table = None if any(each is None for each in tables) else summed(tables)
        return _Tally(self.most, table if table is not None and table.num_rows <= self.most else None)


class _Tallier:
    def __init__(self, most: int) -> None:
        self._most, self._parts = most, list[_Tally]()

    def add(self, values: Coded, weights: FloatArray) -> None:
        sums = np.bincount(values.codes + 1, weights, values.values.num_rows + 1)[1:]
        self._parts.append(_Tally(self._most, values.values.append_column(COUNT, pa.array(sums))))
        if len(self._parts) > 8:
            self._parts = [self.finish()]

    def finish(self) -> _Tally:
        return self._parts[0].merge(*self._parts[1:])


def fit_binning(raw: Blocks[Raw], features: list[Feature], options: TreeOptions) -> Binning:
    *columns, labels, totals = _survey(raw, [feature.categorical for feature in features], options.max_bins)
    rows, unlabelled, weight, missing = int(totals[0]), int(totals[1]), totals[2], totals[3:]
    classes = _classes(labels, options.label, rows)
    # Weights that average under 1 are shares, not numbers of rows, and would leave no leaf its one row.
    scale = max(1.0, rows / weight)
    bins, identifiers = {}, []
    for number, (feature, summary) in enumerate(zip(features, columns, strict=True)):
        found: Bins | None
        if isinstance(summary, Sketch):
            found = _number_bins(summary, bool(missing[number]), options.max_bins)
            if not options.features and is_named_like_an_id(feature.name) and _is_serial(summary, rows):
                found = None
        else:
            found = _category_bins(summary, bool(missing[number]), scale)
        if found is None:
            identifiers.append(feature.name)
        elif found.count - 1 + found.has_missing > 1:
            bins[number] = found
    units = 1 if options.weight is None else min(_WEIGHT_UNITS, 2.0 ** np.floor(np.log2(2**52 / (weight * scale))))
    counts = {"rows": rows, "unlabelled_rows": unlabelled}
    units_a_weight = None if options.weight is None else scale * units
    return Binning(
        bins,
        classes["value"].combine_chunks(),
        classes[COUNT].to_numpy() * scale,
        units_a_weight,
        1 / units,
        counts,
        identifiers,
    )


def _survey(raw: Blocks[Raw], categorical: list[bool], max_bins: int) -> list[Any]:
    """Summarise each feature, then the label, then the rows: how many, unlabelled, their weight, missing."""
    capacity, most_distinct = max(CAPACITY, 1 << (16 * max_bins - 1).bit_length()), MOST_DISTINCT

    def survey(blocks: Iterator[Raw]) -> Iterator[tuple[int, Any]]:
        takers: list[Any] = [_Tallier(most_distinct) if flag else Sketcher(capacity) for flag in categorical]
        takers.append(_Tallier(MOST_CLASSES))
        totals = np.zeros(3 + len(categorical))
        for block in blocks:
            for taker, values in zip(takers, [*block.columns, block.labels], strict=True):
                taker.add(values, block.weights)
            missing = [
                (v.codes < 0).any() if isinstance(v, Coded) else np.isnan(v.max(initial=0)) for v in block.columns
            ]
            totals += np.array([len(block.weights), block.unlabelled, block.weights.sum(), *missing])
        if totals[0]:
            yield from enumerate(taker.finish() for taker in takers)
        yield len(takers), totals

    def merge(left: Any, right: Any) -> Any:
        return left + right if isinstance(left, np.ndarray) else left.merge(right)

    size = sum(most_distinct * 8 if flag else capacity * CELL_BYTES for flag in categorical)
    merged = merge_by_key(raw.stream(survey), merge, len(categorical) + 2, size)
    if 0 not in merged:
        unlabelled = sum(int(totals[1]) for totals in merged.values())
        raise InputError(f"None of the {unlabelled:,} rows has a `label`." if unlabelled else "The input has no rows.")
    return [merged[key] for key in sorted(merged)]


def _classes(labels: _Tally, name: str, rows: int) -> pa.Table:
    if labels.table is None or (labels.table.num_rows > 50 and 2 * labels.table.num_rows > rows):
        found = f"more than {MOST_CLASSES:,}" if labels.table is None else f"{labels.table.num_rows:,}"
        raise InputError(
            f"The `label` {name!r} has {found} distinct values in {rows:,} rows. A decision tree predicts classes: "
            "choose another column, or cut this one into ranges."
        )
    if labels.table.num_rows < 2:
        only = labels.table["value"][0].as_py()
        raise InputError(
            f"Every row has the `label` {only!r}, so there is nothing to learn. Check `where` and the column."
        )
    return labels.table.sort_by("value")


def _number_bins(sketch: Sketch, has_missing: bool, max_bins: int) -> Bins:
    starts = sketch.bin_starts(max_bins)
    return Bins(has_missing, sketch.low[starts], sketch.high[np.roll(starts, -1) - 1])


def _is_serial(sketch: Sketch, rows: int) -> bool:
    """Tell whether nearly every row could have a number of its own."""
    spread_out = len(sketch.low) > 0 and sketch.high[-1] - sketch.low[0] + 1 >= 0.9 * rows
    return bool(spread_out and (sketch.dropped_bits or len(sketch.low) >= 0.9 * rows))


def _category_bins(tally: _Tally, has_missing: bool, scale: float) -> Bins | None:
    if tally.table is None:
        return None
    table = tally.table.sort_by([(COUNT, "descending"), ("value", "ascending")])
    if table.num_rows > FEW_CATEGORIES:
        repeated = int((table[COUNT].to_numpy() * scale >= 2).sum())
        if not repeated and not has_missing:
            return None
        table = table.slice(0, min(repeated, MOST_CATEGORIES))
    return Bins(has_missing, np.zeros(0), np.zeros(0), table["value"].combine_chunks().sort())
