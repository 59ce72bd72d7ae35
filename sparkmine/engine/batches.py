"""Arrow batches on their way to becoming blocks."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from sparkmine.engine.compiling import FloatArray
from sparkmine.errors import InputError

WEIGHT = "weight"
_MOST_WEIGHT = 1e12


def full_batches(
    batches: Iterator[pa.RecordBatch], least: int, size_of: Callable[[pa.RecordBatch], int]
) -> Iterator[pa.RecordBatch]:
    """Join small batches until they reach a size, and drop empty ones."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
            size += size_of(batch)
        if size >= least:
            yield _joined(held)
            held, size = [], 0
    if held:
        yield _joined(held)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    table = pa.concat_tables([pa.table(batch) for batch in batches], promote_options="permissive")
    return table.combine_chunks().to_batches()[0]


def as_floats(values: pa.Array) -> FloatArray:
    """Give numbers, booleans, dates (as days) and times (as microseconds) as floats, with NaN for null."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def weights_of(batch: pa.RecordBatch) -> FloatArray:
    if WEIGHT not in batch.schema.names:
        return np.ones(batch.num_rows)
    weights = as_floats(batch[WEIGHT]).copy()
    if (wrong := ~((weights >= 0) & (weights <= _MOST_WEIGHT))).any():
        value = batch[WEIGHT][int(wrong.argmax())].as_py()
        raise InputError(f"A `weight` must be from 0 to 1e12, but a row has {'none' if value is None else value}.")
    return weights


def as_lists(matrix: FloatArray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel())


def as_maps(keys: list[str], matrix: FloatArray) -> pa.Array:
    """Make a map of each row, with a key for each column."""
    names = pa.array(keys, pa.string()).take(np.tile(np.arange(len(keys)), len(matrix)))
    return pa.MapArray.from_arrays(as_lists(matrix).offsets, names, matrix.ravel())
