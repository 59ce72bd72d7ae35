"""The first pass: pack the baskets, and count them and their items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.keys import COUNT, decoded, key_hashes, summed
from sparkmine.engine.lease import Lease
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, LimitError
from sparkmine.patterns.input.packing import Packed, Packer, check_one_type, full_blocks, packed_checksum
from sparkmine.patterns.input.preparation import segment_names
from sparkmine.patterns.input.vocabulary import ITEM

MOST_SEGMENTS = 1_000_000
DRIVER_TALLY_BYTES = 32 << 20
_TASK_TALLY_BYTES = 256 << 20


@dataclass
class _TaskCounts:
    """One task's counts. Item counts past `most_bytes` are dropped, and counted again by a shuffle."""

    most_bytes: int
    items: list[pa.Table] | None = field(default_factory=list)
    segments: list[pa.Table] = field(default_factory=list)
    item_bytes: int = 0
    item_types: set[pa.DataType] = field(default_factory=set)
    null_baskets: int = 0
    large_baskets: int = 0

    def add(self, block: Packed) -> None:
        self.null_baskets += block.null_baskets
        self.large_baskets += block.large_baskets
        self.item_bytes += block.keys.nbytes
        self.item_types |= {decoded(block.keys.slice(0, 0))[ITEM].type} - {pa.null()}
        self.segments = [_within_limit(summed([*self.segments, block.segments]))]
        if self.items is not None and block.keys.num_rows:
            self.items.append(block.keys)
            if sum(table.nbytes for table in self.items) > 2 * self.most_bytes:
                self.compact()

    def compact(self) -> None:
        if self.items:
            self.items = [summed(self.items)]
            if self.items[0].nbytes > self.most_bytes:
                self.items = None


@dataclass(frozen=True)
class ItemCounts:
    blocks: Stored[Packed]
    segments: pa.Table
    """Each segment's key and number of baskets, in order of key. Without `by` there is one."""
    item_type: pa.DataType
    null_baskets: int
    large_baskets: int
    counts: pa.Table | Stored[pa.Table]
    """Every item's count in every segment: on the driver when they are few, and else distributed."""

    @property
    def baskets(self) -> np.ndarray:
        return self.segments[COUNT].to_numpy()

    def map_parts[T](self, compute: Callable[[pa.Table], T]) -> list[T]:
        """Compute something small from each part of the item counts."""
        if isinstance(self.counts, Stored):
            return self.counts.map(compute).collect()
        return [compute(self.counts)]

    @property
    def leases(self) -> tuple[Lease, ...]:
        return self.blocks.leases + (self.counts.leases if isinstance(self.counts, Stored) else ())

    def release(self) -> None:
        for lease in self.leases:
            lease.release()


def count_items(batches: Blocks[pa.RecordBatch], packer: Packer) -> ItemCounts:
    shared, most_bytes = (Shared(batches.spark, packer, "hierarchy's rows"), DRIVER_TALLY_BYTES // batches.tasks)

    def tallying(blocks: Iterator[Packed]) -> Iterator[Any]:
        tally = _TaskCounts(most_bytes)
        for block in blocks:
            tally.add(block)
            yield block
        tally.compact()
        yield Note(tally)

    packed = batches.stream(full_blocks).map(lambda batch: shared.value.pack(batch))
    blocks = packed.checked_by(packed_checksum).stream(tallying).store()
    try:
        return _summarise(blocks, segment_names(len(packer.preparation.by)))
    except BaseException:
        blocks.release()
        raise


def _summarise(blocks: Stored[Packed], segment_columns: list[str]) -> ItemCounts:
    tallies: list[_TaskCounts] = blocks.notes
    null_baskets, large_baskets = sum(t.null_baskets for t in tallies), sum(t.large_baskets for t in tallies)
    parts = [table for tally in tallies for table in tally.segments]
    if not any(pc.sum(table[COUNT]).as_py() for table in parts):
        left_out = {"are null or have a null key": null_baskets, "are past `max_basket_size`": large_baskets}
        reasons = " and ".join(f"{number:,} {why}" for why, number in left_out.items() if number)
        raise InputError(f"The input has no baskets{': ' if reasons else ''}{reasons}.")
    segments = _within_limit(summed(parts))
    if segment_columns:
        segments = segments.sort_by([(name, "ascending") for name in segment_columns])
    item_types = set().union(*(tally.item_types for tally in tallies))
    check_one_type(item_types)
    item_type = item_types.pop() if item_types else pa.string()

    counts: pa.Table | Stored[pa.Table]
    if any(tally.items is None for tally in tallies):
        counts = _count_by_shuffle(blocks, sum(tally.item_bytes for tally in tallies))
    else:
        none = segments.slice(0, 0).add_column(len(segment_columns), ITEM, pa.array([], item_type))
        counts = summed([none, *(decoded(table) for tally in tallies for table in tally.items or [])])
    return ItemCounts(blocks.balanced(), segments, item_type, null_baskets, large_baskets, counts)


def _count_by_shuffle(blocks: Stored[Packed], size: int) -> Stored[pa.Table]:
    groups = max(blocks.slots, size // _TASK_TALLY_BYTES + 1)

    def by_item(block: Packed) -> Iterator[tuple[int, pa.Table]]:
        # By item alone, so that an item's counts in all segments lie in one part.
        group = key_hashes(block.keys.select([ITEM])) % np.uint64(groups)
        return ((number, block.keys.take(picks)) for number, picks in positions_by_group(group))

    return blocks.flat_map(by_item).exchange(groups).map(lambda group: decoded(summed(list(group[1])))).store()


def _within_limit(segments: pa.Table) -> pa.Table:
    if segments.num_rows > MOST_SEGMENTS:
        raise LimitError(f"`by` cuts the baskets into more than {MOST_SEGMENTS:,} segments.")
    return segments
