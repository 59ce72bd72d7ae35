"""A summary of a numeric column that is the same for any order or partitioning of its rows.

Values that agree in their leading bits share a cell, which keeps their least, their greatest and their
weight. It drops the fewest bits that leave no more cells than its capacity: none, if the values are few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.table.kernels.sketching import add_ranges, in_order, insert, used_cells

CAPACITY = 4096
CELL_BYTES = 24


@dataclass(frozen=True)
class Sketch:
    """Cells in ascending order."""

    low: FloatArray
    high: FloatArray
    weights: FloatArray
    capacity: int
    dropped_bits: int

    def merge(self, other: Sketch) -> Sketch:
        sketcher = Sketcher(self.capacity, max(self.dropped_bits, other.dropped_bits))
        for each in (self, other):
            sketcher.add_ranges(each.low, each.high, each.weights)
        return sketcher.finish()

    def bin_starts(self, bins: int) -> Int64Array:
        """Give the first cell of each of up to `bins` runs of about equal weight."""
        if len(self.weights) <= bins:
            return np.arange(len(self.weights))
        # A very common value takes one bin, and leaves the other bins to the rest.
        weights = self.weights
        for _ in range(bins.bit_length() + 20):
            weights = np.minimum(weights, weights.sum() / bins)
        below = np.cumsum(weights) - weights
        return np.unique(np.floor(below * bins / weights.sum() + 1e-9).clip(max=bins - 1), return_index=True)[1]

    def quantiles(self, shares: Sequence[float]) -> FloatArray:
        """Give the least value with each share of the weight at or below it. Exact if no bits were dropped."""
        reached = np.cumsum(self.weights)
        wanted = np.asarray(shares) * reached[-1]
        cell = np.searchsorted(reached, wanted).clip(max=len(reached) - 1)
        within = 1 - (reached[cell] - wanted) / self.weights[cell]
        return self.low[cell] + within * (self.high[cell] - self.low[cell])


class Cells(NamedTuple):
    """A run of values, each replaced by the slot of its cell. No bin of a merged sketch ever parts a cell."""

    slots: np.ndarray
    used: np.ndarray
    lows: FloatArray
    """A value of each slot that is used."""
    size: int
    """The slots of the table. One more stands for NaN."""


class Sketcher:
    def __init__(self, capacity: int = CAPACITY, dropped_bits: int = 0) -> None:
        """The capacity must be a power of two."""
        self._ranges, self._sums = np.tile([1, 0], (4 * capacity, 1)), np.zeros(4 * capacity)
        self._state, self._capacity = np.array([0, dropped_bits]), capacity
        self._first: list[tuple[FloatArray, FloatArray, FloatArray]] | None = []

    def add(self, values: FloatArray, weights: FloatArray) -> None:
        """Add values. NaN is left out, and -0.0 is kept apart from 0.0."""
        values = np.ascontiguousarray(values)
        self.add_ranges(values, values, weights)

    def add_ranges(self, lows: FloatArray, highs: FloatArray, weights: FloatArray) -> None:
        if self._first is None:
            self._insert(lows, highs, weights)
            return
        self._first.append((lows, highs, weights))
        if sum(len(part[0]) for part in self._first) > 3 * self._capacity:
            self._start()

    def add_as_cells(self, values: FloatArray, weights: FloatArray) -> Cells:
        """Add values whose weights are all above 0, and give them back in two bytes each, as a rule."""
        values, dropped_bits = np.ascontiguousarray(values), self._state[1]
        if self._first is not None:
            # A first look at a few values finds most of the bits to drop.
            self._drop_bits_for(values[: 4 * self._capacity])
            self._start()
        slots, bits = self._insert(values, values, weights), values.view(np.int64)
        if self._state[1] != dropped_bits:
            insert(self._ranges, self._sums, self._state, bits, bits, weights, 0, slots, 0.0)
        used, lows = used_cells(slots, self._ranges)
        return Cells(slots, used.astype(slots.dtype), lows.view(np.float64).copy(), len(self._sums))

    def _insert(self, lows: FloatArray, highs: FloatArray, weights: FloatArray) -> np.ndarray:
        slots = np.empty(len(lows), np.min_scalar_type(max(len(self._sums), 256)))
        add_ranges(self._ranges, self._sums, self._state, lows.view(np.int64), highs.view(np.int64), weights, slots)
        return slots

    def _start(self) -> None:
        parts, self._first = self._first, None
        if parts:
            lows, highs, weights = map(np.concatenate, zip(*parts, strict=True))
            self._drop_bits_for(lows[weights > 0])
            self._insert(lows, highs, weights)

    def _drop_bits_for(self, values: FloatArray) -> None:
        """Drop at once the bits that the first values call for. The table would be rebuilt for each of them."""
        bits = np.sort(values[~np.isnan(values)]).view(np.uint64)
        if len(bits) > self._capacity:
            # Neighbours share a cell once all the bits in which they differ are dropped.
            differences = np.partition(bits[1:] ^ bits[:-1], -self._capacity)
            self._state[1] = max(self._state[1], int(differences[-self._capacity]).bit_length())

    def finish(self) -> Sketch:
        self._start()
        cells = np.flatnonzero(self._sums)
        cells = cells[np.argsort(self._ranges[cells, 0])]
        low, high = (in_order.py_func(self._ranges[cells, end]).view(np.float64) for end in (0, 1))  # type: ignore[attr-defined]
        return Sketch(low, high, self._sums[cells], self._capacity, int(self._state[1]))
