"""Rows as they come, before the bins are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.batches import BLOCK_CELLS, as_floats, full_batches, weights_of
from sparkmine.engine.compiling import FloatArray, Int32Array
from sparkmine.engine.keys import key_hashes, places_in
from sparkmine.engine.sampling import hash_rows
from sparkmine.tree.features import LABEL
from sparkmine.tree.kernels.splitting import MISSING, RARE

_LARGEST = np.finfo(np.float64).max


class Coded(NamedTuple):
    """A column as places in a small table of its `value`s, and -1 where it is missing."""

    values: pa.Table
    codes: Int32Array

    def bins(self, categories: pa.Array) -> Int32Array:
        place = places_in(self.values["value"], categories)
        return np.append(np.where(place < 0, RARE, place + RARE + 1), MISSING).astype(np.int32)[self.codes]


class Raw(NamedTuple):
    columns: list[FloatArray | Coded]
    labels: Coded
    weights: FloatArray
    unlabelled: int


def coded(values: pa.Array, *, as_text: bool) -> Coded:
    if pa.types.is_floating(values.type):
        values = pa.array(as_floats(values) + 0.0, from_pandas=True).cast(pa.float64() if as_text else values.type)
    encoded = pc.dictionary_encode(values)
    distinct = encoded.dictionary.cast(pa.string()) if as_text else encoded.dictionary
    return Coded(
        pa.table({"value": distinct}), encoded.indices.fill_null(-1).to_numpy(zero_copy_only=False, writable=True)
    )


def numbers(values: pa.Array) -> FloatArray:
    """Keep infinities apart but finite, so that there is a midpoint. Adding zero turns -0.0 into 0.0."""
    floats = as_floats(values) + 0.0
    return np.clip(floats, -_LARGEST, _LARGEST, out=floats)


def feature_values(batch: pa.RecordBatch | list[pa.Array], categorical: Sequence[bool]) -> list[FloatArray | Coded]:
    return [coded(batch[n], as_text=True) if flag else numbers(batch[n]) for n, flag in enumerate(categorical)]


def raw_blocks(batches: Iterator[pa.RecordBatch], categorical: Sequence[bool]) -> Iterator[Raw]:
    """Pack the rows that have a label and some weight."""
    for batch in full_batches(batches, BLOCK_CELLS // 2, lambda batch: batch.num_rows * batch.num_columns):
        unlabelled = np.asarray(batch[LABEL].is_null(nan_is_null=True), np.bool_)
        batch = batch.filter(~unlabelled) if unlabelled.any() else batch
        weights = weights_of(batch)
        if not weights.all():
            batch, weights = batch.filter(weights > 0), weights[weights > 0]
        yield Raw(
            feature_values(batch, categorical), coded(batch[LABEL], as_text=False), weights, int(unlabelled.sum())
        )


def raw_checksum(block: Raw) -> int:
    words = np.empty((len(block.columns) + 2, len(block.weights)), np.uint64)
    for row, values in zip(words, [*block.columns, block.labels, block.weights], strict=True):
        row[:] = (
            np.append(key_hashes(values.values), np.uint64(0))[values.codes]
            if isinstance(values, Coded)
            else values.view(np.uint64)
        )
    return int(hash_rows(words.T, 0).sum())
