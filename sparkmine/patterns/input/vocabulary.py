"""The items that a model knows, and their codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array
from sparkmine.engine.keys import COUNT, ITEM, KeyIndex, places_in
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.kernels.rows import Rows, first_items, from_matrix, recode


@dataclass(frozen=True)
class Vocabulary:
    """A code is an item within a segment. A segment's codes are consecutive, its rarest items first."""

    keys: pa.Table
    """For each code: its segment's key and its item."""
    counts: Int64Array
    segments: pa.Table
    """Each segment's key and number of baskets."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def segment_index(self) -> KeyIndex:
        return KeyIndex(self.segments.drop_columns([COUNT]))

    @cached_property
    def segment(self) -> Int32Array:
        return self.segment_index.find(self.keys).astype(np.int32)

    @cached_property
    def values(self) -> pa.Array:
        """The distinct items of all segments, in the order in which results list them."""
        return pc.unique(self.keys[ITEM]).sort()

    @cached_property
    def place(self) -> Int32Array:
        """Each code's index in `values`."""
        return places_in(self.keys[ITEM], self.values).astype(np.int32)

    def ready(self) -> Vocabulary:
        """Work out on the driver, once, what every task would otherwise work out for itself."""
        _ = self.index, self.segment, self.place
        return self

    def singles(self) -> Rows:
        return from_matrix(np.arange(len(self), dtype=np.int32)[:, None], self.counts)

    def segment_of(self, rows: Rows) -> Int32Array:
        return self.segment[first_items(rows)]

    def baskets_of(self, rows: Rows) -> Int64Array:
        """Give the number of baskets in each row's segment."""
        return self.segments[COUNT].to_numpy()[self.segment_of(rows)]

    def segment_columns(self, rows: Rows) -> list[pa.Array]:
        return [values.combine_chunks().take(self.segment_of(rows)) for values in self.segments.columns[:-1]]

    def item_lists(self, rows: Rows) -> pa.Array:
        """Spell rows out as sorted arrays of the user's items."""
        places = recode(rows, self.place)
        return pa.ListArray.from_arrays(places.offsets, self.values.take(places.items))

    def named(self, names: Any) -> BoolArray:
        return is_named(self.keys[ITEM], names)

    def ancestors(self, hierarchy: Hierarchy | None) -> Int32Array:
        """Give each code a row of its ancestors' codes, padded with -1."""
        if hierarchy is None:
            return np.zeros((len(self), 0), np.int32)
        nodes = hierarchy.ancestors_of(self.keys[ITEM])
        code, step = np.nonzero(nodes >= 0)
        names = hierarchy.names.take(nodes[code, step])
        nodes[code, step] = self.index.find(self.keys.take(code).drop_columns([ITEM]).append_column(ITEM, names))
        return nodes


def is_named(items: pa.ChunkedArray, names: Any) -> BoolArray:
    """Compare as text, since a flag cannot say whether its 39 is a number."""
    if not names:
        return np.zeros(len(items), np.bool_)
    return places_in(items, pa.array([str(name) for name in names], pa.string())) >= 0
