"""The items that a model knows, and their codes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import BoolArray, FloatArray, Int32Array, Int64Array
from sparkmine.engine.keys import COUNT, KeyIndex, places_in
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.kernels.rows import Rows, first_items, from_matrix, recode

ITEM, NAME, VALUE = "item", "item_name", "item_value"
NAMES_OF = {"items": "item_names", "antecedent": "antecedent_names", "consequent": "consequent_names"}
"""For each column that lists items, the column that lists their descriptions."""


@dataclass(frozen=True)
class Vocabulary:
    """A code is an item within a segment. A segment's codes are consecutive, its rarest items first."""

    keys: pa.Table
    """For each code: its segment's key and its item."""
    counts: Int64Array
    segments: pa.Table
    """Each segment's key and number of baskets."""
    details: dict[str, pa.Array] = field(default_factory=dict)
    """More columns with a value for each code, such as its `NAME` and its `VALUE`."""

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

    def segment_columns(self, rows: Rows) -> dict[str, pa.Array]:
        segment = self.segment_of(rows)
        return {name: self.segments[name].combine_chunks().take(segment) for name in self.segments.column_names[:-1]}

    @cached_property
    def names(self) -> pa.Array:
        """The description of each of the `values`."""
        return self.details[NAME].take(np.unique(self.place, return_index=True)[1])

    @cached_property
    def worth(self) -> FloatArray:
        """Each code's `VALUE`, or 0."""
        return self.details[VALUE].fill_null(0).to_numpy() if VALUE in self.details else np.zeros(len(self))

    def spelled(self, name: str, rows: Rows, *, sort: bool = True) -> dict[str, pa.Array]:
        """Spell rows out as a column of arrays of the user's items, and one of their descriptions if there are any."""
        places = recode(rows, self.place).items if sort else self.place[rows.items]
        columns = {name: self.values} | ({NAMES_OF[name]: self.names} if NAME in self.details else {})
        return {key: pa.ListArray.from_arrays(rows.offsets, words.take(places)) for key, words in columns.items()}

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
