"""Settle each feature's bins from a survey, and turn rows into small integers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.keys import COUNT, places_in
from sparkmine.table.categories import Categories, as_text, codes_of
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.identifiers import IDENTIFIER, differs_by_row
from sparkmine.table.kernels.bins import FEW_CATEGORIES, RARE, bin_numbers, count_avc_sets, look_up
from sparkmine.table.quantiles import Cells, Sketch
from sparkmine.table.quantity import Quantity, label_amounts
from sparkmine.table.rows import TableRows
from sparkmine.table.survey import Survey, SurveyedRows
from sparkmine.table.value_counts import ValueCounts

MOST_CATEGORIES = 65_000
"""The commonest of a column's categories that get bins of their own."""
MOST_DISTINCT = 500_000
"""A categorical column with more distinct values is taken for an identifier."""
_WEIGHT_UNITS = 1 << 16
_SHOWN_CATEGORIES = 10


class Examples(NamedTuple):
    """A block of rows to learn from."""

    bins: np.ndarray
    target: np.ndarray
    """The number of each row's class, or its standardised amount."""
    units: Int64Array | None
    """Each row's weight, unless all are 1. Whole units add up exactly, in any order."""
    keys: Int64Array | None = None
    """For a validation by group or by time. See `evaluation.splits`."""

    @property
    def weights(self) -> Int64Array:
        return np.ones(len(self.target), np.int64) if self.units is None else self.units

    @property
    def has_amounts(self) -> bool:
        return self.target.dtype == np.float64

    @property
    def strata(self) -> np.ndarray:
        """Each row's class. Amounts are all in one stratum."""
        return np.zeros(len(self.target), np.uint16) if self.has_amounts else self.target

    @staticmethod
    def joined(blocks: Iterable[Examples]) -> Examples:
        return Examples._make(None if own[0] is None else np.concatenate(own) for own in zip(*blocks, strict=True))

    def take(self, picks: Int64Array) -> Examples:
        return Examples._make(None if values is None else values.take(picks, axis=0) for values in self)

    def totals(self, width: int, places: np.ndarray | None = None, n_places: int = 1) -> FloatArray:
        """Add up the rows that are at each place, in units."""
        table, places = np.zeros((n_places, width)), np.zeros(len(self.target)) if places is None else places
        one_bin = np.zeros((len(places), 1), np.uint8), self.target, self.weights, places.astype(np.int32)
        count_avc_sets(*one_bin, 0, np.array([0, width]), width, self.has_amounts, table.ravel())
        return table

    def repeated(self, times: np.ndarray) -> Examples:
        """Have each row count so many times. For none, it is dropped."""
        counted = self if times.dtype == np.bool_ else self._replace(units=self.weights * times)
        return counted.take(np.flatnonzero(times))


class Bins(NamedTuple):
    """One feature's bins. Bin 0 holds the missing values, and categories start at bin 2."""

    feature: Feature
    low: FloatArray = np.zeros(0)
    high: FloatArray = np.zeros(0)
    """The least and the greatest number in each bin from 1 on."""
    commonest: Int64Array = np.zeros(0, np.int64)
    """The bins of the first few categories."""

    @property
    def size(self) -> int:
        return len(self.feature.categories.texts) + RARE + 1 if self.feature.categories else len(self.low) + 1


@dataclass(frozen=True)
class Binning:
    read: Sequence[Feature]
    bins: Sequence[Bins]
    """For those of the features read that can tell rows apart."""
    left_out: dict[str, str]
    """The others, each with the reason."""
    target: Classes | Quantity
    weighted: bool
    weight_scale: float
    """The rows that a weight of 1 counts as."""
    row_weight: float
    """The rows that one unit counts as."""
    keyed: bool = False

    @property
    def features(self) -> list[Feature]:
        return [bins.feature for bins in self.bins]

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(max((bins.size for bins in self.bins), default=1) - 1)

    @property
    def row_bytes(self) -> int:
        return len(self.bins) * self.dtype.itemsize + 16

    @property
    def no_rows(self) -> Examples:
        target, whole = (
            np.zeros(0, np.uint16 if isinstance(self.target, Classes) else np.float64),
            np.zeros(0, np.int64),
        )
        rows = np.zeros((0, len(self.bins)), self.dtype)
        return Examples(rows, target, whole if self.weighted else None, whole if self.keyed else None)

    def encode(self, block: SurveyedRows) -> Examples:
        columns = dict(zip((feature.name for feature in self.read), block.columns, strict=True))
        rows = np.empty((len(block.labels), len(self.bins)), self.dtype)
        for place, bins in enumerate(self.bins):
            values = columns[bins.feature.name]
            if isinstance(values, Cells):
                bin_of_slot = np.zeros(values.size + 1, self.dtype)
                bin_of_slot[values.used] = bin_numbers(values.lows, bins.high[:-1])
                look_up(bin_of_slot, values.slots, rows, place)
            else:
                rows[:, place] = bins.feature.bins(values)
        if isinstance(self.target, Classes):
            target = places_in(block.labels.dictionary, self.target.values).astype(np.uint16)[codes_of(block.labels)]
        else:
            target = self.target.standardised(label_amounts(block.labels))
        keys = np.array(block.carried, np.int64) if self.keyed else None
        if not self.weighted:
            return Examples(rows, target, None, keys)
        weights = np.ones(len(rows)) if block.weights is None else block.weights
        units = np.rint(weights * (self.weight_scale / self.row_weight))
        return Examples(rows, target, np.maximum(units, 1).astype(np.int64), keys)

    def decode(self, block: Examples, features: Sequence[Feature]) -> FloatArray:
        """Give some features as `encode_values` would, with the middle of its bin for each number."""
        places = {bins.feature.name: n for n, bins in enumerate(self.bins)}
        values = _matrix(len(block.target), features)
        for own, feature in zip(values.T, features, strict=True):
            bins, (_, low, high, _) = block.bins[:, places[feature.name]], self.bins[places[feature.name]]
            own[:] = bins if feature.categorical else np.append(np.nan, low / 2 + high / 2)[bins]
        return values


def encode_values(block: TableRows, features: Sequence[Feature]) -> FloatArray:
    """Give what a predictor takes: a column for each feature, with numbers as they are and categories as bins."""
    if not block.categories:
        return block.numbers
    values = _matrix(len(block.weights), features)
    for own, feature, found in zip(values.T, features, block.columns(features), strict=True):
        own[:] = feature.bins(found) if feature.categorical else found
    return values


def _matrix(rows: int, features: Sequence[Feature]) -> FloatArray:
    return np.empty((rows, len(features)), order="F")


def fit_binning(
    survey: Survey,
    read: Sequence[Feature],
    target: Classes | Quantity,
    max_bins: int,
    id_names: Collection[str],
    weighted: bool,
) -> Binning:
    # Weights that average under 1 are shares, not numbers of rows, and would leave no leaf its one row.
    scale, axes, counts = max(1.0, survey.rows / survey.weight), iter(range(len(read))), iter(survey.counts)
    kept, left_out = [], {}
    for feature in read:
        if feature.categorical:
            own = next(counts)
            bins, distinct = _category_bins(feature, own, scale), own.distinct
        else:
            axis = next(axes)
            is_id = feature.name in id_names and differs_by_row(survey, axis, named=True)
            bins = None if is_id else _number_bins(feature, survey.sketches[axis], bool(survey.gaps[axis]), max_bins)
            distinct = len(survey.sketches[axis].low)
        if bins is None or distinct + bins.feature.has_missing < 2:
            left_out[feature.name] = IDENTIFIER if bins is None else "the same in every row"
        else:
            kept.append(bins)
    units = min(_WEIGHT_UNITS, 2.0 ** np.floor(np.log2(2**52 / (survey.weight * scale)))) if weighted else 1
    return Binning(read, kept, left_out, target, weighted, scale, float(1 / units))


def _number_bins(feature: Feature, sketch: Sketch, has_missing: bool, max_bins: int) -> Bins:
    starts, ends = sketch.bin_starts(max_bins), [*sketch.low[:1].tolist(), *sketch.high[-1:].tolist()]
    feature = replace(feature, has_missing=has_missing, range=ends or None)
    return Bins(feature, sketch.low[starts], sketch.high[np.roll(starts, -1) - 1])


def _category_bins(feature: Feature, counts: ValueCounts, scale: float) -> Bins | None:
    """Give None for an identifier. Among many categories, those that are seen once share a bin."""
    table = counts.commonest_first()
    if table.num_rows > FEW_CATEGORIES:
        repeated = int((table[COUNT].to_numpy() * scale >= 2).sum())
        if not counts.is_whole or not (repeated or counts.missing):
            return None
        table = table.slice(0, min(repeated, MOST_CATEGORIES))
    categories = Categories(feature.name, str(feature.type), as_text(table["value"].combine_chunks()).sort())
    commonest = places_in(as_text(table["value"][:_SHOWN_CATEGORIES].combine_chunks()), categories.texts) + RARE + 1
    return Bins(replace(feature, has_missing=counts.missing > 0, categories=categories), commonest=commonest)
