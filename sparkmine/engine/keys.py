"""Number and look up keys of several Arrow columns, in which null is a value like any other."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import Int64Array, WordArray
from sparkmine.engine.kernels.hashing import hash_texts

COUNT = "count"


def places_in(values: pa.Array, known: pa.Array) -> Int64Array:
    """Give each value's place among the known ones, or -1."""
    if pa.types.is_dictionary(values.type):
        return _through_dictionary(values, lambda distinct: places_in(distinct, known))
    return pc.index_in(values.cast(known.type), known).fill_null(-1).to_numpy().astype(np.int64)


def _through_dictionary(values: pa.Array, compute: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """Work on each distinct value once."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    distinct = pa.concat_arrays([values.dictionary, pa.nulls(1, values.type.value_type)])
    return compute(distinct)[values.indices.fill_null(-1).to_numpy()]


def decoded(table: pa.Table) -> pa.Table:
    """Spell out the table's dictionary columns."""
    return table.cast(
        pa.schema([(field.name, getattr(field.type, "value_type", field.type)) for field in table.schema])
    )


def number_keys(columns: Sequence[pa.Array], n_rows: int) -> tuple[Int64Array, Int64Array]:
    """Number the distinct keys. Return each row's number, and one row for each number."""
    number = np.zeros(n_rows, np.int64)
    for values in columns:
        codes = pc.dictionary_encode(values, null_encoding="encode").indices.to_numpy()
        number = pc.dictionary_encode(pa.array(number << 32 | codes)).indices.to_numpy().astype(np.int64)
    rows = np.zeros(number.max(initial=-1) + 1, np.int64)
    rows[number] = np.arange(n_rows)
    return number, rows


class KeyIndex:
    """Finds rows of a table whose keys are distinct."""

    def __init__(self, table: pa.Table) -> None:
        self._steps = []
        number = np.zeros(table.num_rows, np.int64)
        for name in table.column_names:
            distinct = pc.unique(table[name])
            prefixes, number = np.unique(number << 32 | places_in(table[name], distinct), return_inverse=True)
            self._steps.append((name, distinct, prefixes))
        self._row = np.argsort(number) if self._steps else np.zeros(1, np.int64)

    def find(self, table: pa.Table | pa.RecordBatch) -> Int64Array:
        """Give the row of each key, or -1. With no key columns, every row is row 0."""
        number = np.zeros(table.num_rows, np.int64)
        for name, distinct, prefixes in self._steps:
            # A key that is already unknown, or whose value is, gives a negative prefix, which no row has.
            number = places_in(pa.array(number << 32 | places_in(table[name], distinct)), pa.array(prefixes))
        return np.append(self._row, -1)[number]


def summed(tables: Sequence[pa.Table]) -> pa.Table:
    """Add up the `count` of equal keys."""
    table = pa.concat_tables(tables, promote_options="default")
    keys = [name for name in table.column_names if name != COUNT]
    if len(tables) < 2:
        return table
    sums = table.unify_dictionaries().group_by(keys, use_threads=False).aggregate([(COUNT, "sum")])
    return sums.select([*keys, f"{COUNT}_sum"]).rename_columns([*keys, COUNT]).combine_chunks()


def key_hashes(table: pa.Table) -> WordArray:
    """Hash each key by its text, so that every process agrees."""
    hashes = np.zeros(table.num_rows, np.uint64)
    for name in table.column_names:
        if name != COUNT and table.num_rows:
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + _text_hashes(table[name].combine_chunks())
    return hashes


def _text_hashes(values: pa.Array) -> WordArray:
    if pa.types.is_dictionary(values.type):
        return _through_dictionary(values, _text_hashes)
    text = pa.concat_arrays([values.cast(pa.large_string()).fill_null("")])
    offsets = np.frombuffer(text.buffers()[1], np.int64)[: len(text) + 1].copy()
    return hash_texts(offsets, np.frombuffer(text.buffers()[2] or b"", np.uint8).copy())
