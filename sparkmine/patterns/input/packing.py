"""Pack Arrow batches of baskets into compact blocks, each with a dictionary of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.batches import full_batches
from sparkmine.engine.compiling import Int32Array
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.keys import COUNT, key_hashes, number_keys
from sparkmine.errors import InputError, LimitError
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.kernels.packing import checksum, drop_repeats
from sparkmine.patterns.input.preparation import BASKETS, N_ATTRIBUTES, Preparation, segment_names
from sparkmine.patterns.input.vocabulary import ITEM

BLOCK_ITEMS = 1 << 20
MOST_ITEMS_IN_A_BASKET = 100_000


class CodedBaskets(NamedTuple):
    """Baskets as indices into `values`, in no order and without repeats."""

    values: pa.Array
    offsets: Int32Array
    codes: Int32Array


class Packed(NamedTuple):
    keys: pa.Table
    """For each code: its segment's key, its item, and the block's baskets that hold it."""
    offsets: Int32Array
    codes: np.ndarray
    segments: pa.Table
    """Each segment's key, and its baskets in the block."""
    null_baskets: int
    large_baskets: int


def code_lists(lists: pa.Array) -> CodedBaskets:
    """Code a column of baskets. A null basket becomes an empty one."""
    offsets = offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy())
    encoded = pc.dictionary_encode(lists.flatten())
    values = encoded.dictionary.drop_null()
    codes = encoded.indices.fill_null(-1).to_numpy(zero_copy_only=False, writable=True)
    if not len(values):
        codes[:] = -1
    return CodedBaskets(values, *drop_repeats(offsets, codes, len(values)))


def with_ancestors(baskets: CodedBaskets, hierarchy: Hierarchy | None) -> CodedBaskets:
    if hierarchy is None:
        return baskets
    values, codes = hierarchy.extend(baskets.values, baskets.codes)
    return CodedBaskets(values, *drop_repeats(baskets.offsets * np.int32(codes.shape[1]), codes.ravel(), len(values)))


@dataclass(frozen=True)
class Packer:
    preparation: Preparation
    max_basket_size: int | None

    def pack(self, batch: pa.RecordBatch) -> Packed:
        segment_columns = segment_names(len(self.preparation.by))
        null_baskets, large_baskets = batch[BASKETS].null_count, 0
        if null_baskets:
            batch = batch.filter(batch[BASKETS].is_valid())
        baskets = code_lists(batch[BASKETS])
        sizes = np.diff(baskets.offsets)
        if N_ATTRIBUTES in batch.schema.names:
            sizes = sizes - batch[N_ATTRIBUTES].to_numpy()
        if self.max_basket_size and (large_baskets := int((sizes > self.max_basket_size).sum())):
            batch, sizes = batch.filter(sizes <= self.max_basket_size), sizes[sizes <= self.max_basket_size]
            baskets = code_lists(batch[BASKETS])
        if sizes.max(initial=0) > MOST_ITEMS_IN_A_BASKET:
            by = pa.table(batch.select(segment_columns))
            place = f" of the segment {self.preparation.segment_label(by, int(sizes.argmax()))}" * bool(segment_columns)
            raise LimitError(
                f"A basket{place} has {sizes.max():,} distinct items, and the limit is {MOST_ITEMS_IN_A_BASKET:,}. "
                "Check the `basket` key, or leave such baskets out with `max_basket_size`."
            )
        values, offsets, codes = with_ancestors(baskets, self.preparation.hierarchy)
        keys, segments = {ITEM: values}, {COUNT: [batch.num_rows]}
        if segment_columns:
            keys, segments, codes = codes_by_segment(batch, segment_columns, CodedBaskets(values, offsets, codes))
        counts = np.bincount(codes, minlength=len(keys[ITEM]))
        codes = codes.astype(np.min_scalar_type(len(counts)))
        table = pa.table({**keys, COUNT: counts})
        return Packed(table, offsets, codes, pa.table(segments), null_baskets, large_baskets)


def codes_by_segment(
    batch: pa.RecordBatch, segment_columns: list[str], baskets: CodedBaskets
) -> tuple[dict[str, pa.Array], dict[str, pa.Array], Int32Array]:
    """Give an item another code in each segment. Segments then share no item, and so no itemset.

    Return the columns of the codes' keys, those of the segments with their baskets, and the new codes.
    """
    segment, rows = number_keys([batch[name] for name in segment_columns], batch.num_rows)
    segments = {name: batch[name].take(rows) for name in segment_columns}
    encoded = pc.dictionary_encode(pa.array(np.repeat(segment, np.diff(baskets.offsets)) << 32 | baskets.codes))
    pairs = encoded.dictionary.to_numpy()
    keys = {name: pc.dictionary_encode(values).take(pairs >> 32) for name, values in segments.items()}
    keys[ITEM] = pa.DictionaryArray.from_arrays((pairs & 0xFFFFFFFF).astype(np.int32), baskets.values)
    return keys, {**segments, COUNT: np.bincount(segment)}, encoded.indices.to_numpy().copy()


def full_blocks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join small batches, so that each block's dictionary is shared by many baskets."""
    item_types = set[pa.DataType]()

    def size_of(batch: pa.RecordBatch) -> int:
        item_types.add(batch[BASKETS].type.value_type)
        check_one_type(item_types - {pa.null()})
        return len(batch[BASKETS].values) + batch.num_rows

    return full_batches(batches, BLOCK_ITEMS, size_of)


def check_one_type(item_types: set[pa.DataType]) -> None:
    if len(item_types) > 1:
        raise InputError("The baskets mix text and integer items. Make them all one or the other.")


def packed_checksum(block: Packed) -> int:
    return int(checksum(block.offsets, block.codes.astype(np.int32), key_hashes(block.keys)))
