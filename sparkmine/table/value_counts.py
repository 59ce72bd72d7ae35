"""The weight of each value of a column, or, when the values are too many, an estimate of their number."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.batches import as_floats
from sparkmine.engine.compiling import FloatArray, WordArray
from sparkmine.engine.keys import COUNT, key_hashes, summed
from sparkmine.engine.sampling import hash_rows, uniform
from sparkmine.table.categories import codes_of

KEPT_VALUES = 16_384


@dataclass(frozen=True)
class ValueCounts:
    most: int
    table: pa.Table
    """Each `value` with its `count`."""
    missing: int
    bound: np.uint64 | None = None
    """Past `most` values, only those with the lowest hashes are kept, and this is the highest of them."""

    @property
    def is_whole(self) -> bool:
        return self.bound is None

    @property
    def distinct(self) -> int:
        """The spacing of the lowest hashes tells how many values there are (Bar-Yossef and others, 2002)."""
        return self.table.num_rows if self.is_whole else round((KEPT_VALUES - 1) / uniform(np.array([self.bound]))[0])

    def commonest_first(self) -> pa.Table:
        return self.table.sort_by([(COUNT, "descending"), ("value", "ascending")])

    def merge(self, *others: ValueCounts) -> ValueCounts:
        parts = (self, *others)
        table, bound = summed([part.table for part in parts]), None
        if table.num_rows > self.most or not all(part.is_whole for part in parts):
            hashes = _hashes(table["value"])
            bound = np.partition(hashes, KEPT_VALUES - 1)[KEPT_VALUES - 1]
            table = table.filter(hashes <= bound)
        return ValueCounts(self.most, table, sum(part.missing for part in parts), bound)


class ValueCounter:
    def __init__(self, most: int) -> None:
        self._most, self._parts = max(most, KEPT_VALUES), list[ValueCounts]()

    def add(self, values: pa.Array, weights: FloatArray) -> None:
        missing = values.null_count
        if self._parts and (bound := self._parts[0].bound) is not None:
            low = _hashes(values) <= bound
            values, weights = values.filter(low), weights[low]
        found = pc.dictionary_encode(values)
        sums = np.bincount(codes_of(found) + 1, weights, len(found.dictionary) + 1)[1:]
        table = pa.table({"value": found.dictionary, COUNT: sums})
        self._parts.append(ValueCounts(self._most, table if sums.all() else table.filter(sums > 0), missing))
        if len(self._parts) > 8 or table.num_rows > self._most:
            self._parts = [self.finish()]

    def finish(self) -> ValueCounts:
        return self._parts[0].merge(*self._parts[1:])


def _hashes(values: pa.Array) -> WordArray:
    if pa.types.is_dictionary(values.type):
        return np.append(_hashes(values.dictionary), np.uint64(0))[codes_of(values)]
    if pa.types.is_floating(values.type):
        return hash_rows(as_floats(values)[:, None] + 0.0, 0)
    if pa.types.is_integer(values.type):
        return hash_rows(np.array(values.fill_null(0), np.int64)[:, None], 0)
    return key_hashes(pa.table({"value": values}))
