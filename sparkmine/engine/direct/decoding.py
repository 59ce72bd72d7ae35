"""Which bytes of a Parquet file a scan needs, and the rows that they hold."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sparkmine.engine.direct.predicates import NotPlain, Predicate, evaluate, may_hold

_NARROWER = {
    pa.int16(): [pa.uint8()],
    pa.int32(): [pa.int8(), pa.int16(), pa.uint16()],
    pa.int64(): [pa.int8(), pa.int16(), pa.int32(), pa.uint32()],
    pa.float64(): [pa.float32()],
    pa.string(): [pa.large_string(), pa.string_view()],
}
"""The other stored types that Spark and pyarrow both read as each type, with the same values."""
_BATCH_ROWS, _BATCH_BYTES = 1 << 16, 16 << 20
_GAP_WORTH_SKIPPING = 1 << 20


class RowGroup(NamedTuple):
    number: int
    ranges: list[tuple[int, int]]
    """Where each run of wanted bytes starts and stops."""

    @property
    def size(self) -> int:
        return sum(stop - start for start, stop in self.ranges)


class Contents(NamedTuple):
    """What a file's footer has told."""

    footer_size: int
    stamp: int
    """A checksum of the footer. A file's time may differ between machines that each have a copy."""
    groups: list[RowGroup]


def footer_size(tail: bytes) -> int:
    """Take the last eight bytes of a file, or more."""
    if tail[-4:] != b"PAR1":
        raise NotPlain
    return int.from_bytes(tail[-8:-4], "little") + 8


@dataclass(frozen=True)
class Selection:
    stored: dict[str, pa.DataType]
    """The columns to take from the files, for the result or for the predicate."""
    predicate: Predicate | None
    columns: list[str]
    """The source of each field of the schema."""
    schema: pa.Schema

    def contents(self, footer: bytes) -> Contents:
        """List the row groups that may hold wanted rows. Raise NotPlain unless the file reads as it does in Spark."""
        try:
            metadata = pq.read_metadata(pa.BufferReader(footer))
            self._check_types(metadata)
        except OSError, pa.ArrowException:
            raise NotPlain from None
        wanted = set(map(str.lower, self.stored))
        paths = (metadata.schema.column(leaf).path.partition(".")[0].lower() for leaf in range(metadata.num_columns))
        leaves = {name: leaf for leaf, name in enumerate(paths) if name in wanted}
        groups = []
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            chunks = {name: group.column(leaf) for name, leaf in leaves.items()}
            if group.num_rows and (self.predicate is None or may_hold(self.predicate, partial(_bounds, chunks))):
                groups.append(RowGroup(number, _ranges(chunks)))
        return Contents(len(footer), zlib.crc32(footer), groups)

    def read(
        self, source: Any, metadata: pq.FileMetaData, groups: list[int], constants: Mapping[str, pa.Scalar]
    ) -> Iterator[pa.RecordBatch]:
        options = {"buffer_size": 1 << 20, "pre_buffer": False, "page_checksum_verification": True}
        with pq.ParquetFile(source, metadata=metadata, **options) as file:
            # As in Spark, letter case does not matter, and a column that a file lacks is null.
            in_file = {name.lower(): name for name in file.schema_arrow.names}
            names = {name: in_file[name.lower()] for name in self.stored if name.lower() in in_file}
            first = metadata.row_group(groups[0])
            row_bytes = max(8 * len(self.stored), first.total_byte_size // first.num_rows)
            size = int(np.clip(_BATCH_BYTES // row_bytes, 16, _BATCH_ROWS))
            for batch in file.iter_batches(size, groups, list(names.values()), use_threads=False):
                values = {name: pa.repeat(value, batch.num_rows) for name, value in constants.items()}
                for name, kind in self.stored.items():
                    values[name] = batch[names[name]].cast(kind) if name in names else pa.nulls(batch.num_rows, kind)
                rows = pa.record_batch([values[name] for name in self.columns], schema=self.schema)
                passed = None if self.predicate is None else evaluate(self.predicate, values)
                yield rows if passed is None or passed.true_count == len(passed) else rows.filter(passed)

    def _check_types(self, metadata: pq.FileMetaData) -> None:
        """pyarrow converts between types that Spark refuses or converts otherwise, so each file's own types count."""
        schema, notes = metadata.schema.to_arrow_schema(), metadata.metadata or {}
        types = {field.name.lower(): field.type for field in schema}
        if len(types) < len(schema) or not all(
            _holds(k, types.get(name.lower(), k)) for name, k in self.stored.items()
        ):
            raise NotPlain
        # Spark 2 counted days in the Julian calendar, and a later Spark can be told to.
        is_julian = b"org.apache.spark.legacyDateTime" in notes or notes.get(b"org.apache.spark.version", b"3") < b"3"
        if is_julian and pa.date32() in self.stored.values():
            raise NotPlain


def _holds(wanted: pa.DataType, stored: pa.DataType) -> bool:
    if pa.types.is_list(stored) or pa.types.is_large_list(stored):
        return pa.types.is_list(wanted) and _holds(wanted.value_type, stored.value_type)
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    return stored == wanted or stored in _NARROWER.get(wanted, ())


def _bounds(chunks: Mapping[str, pq.ColumnChunkMetaData], name: str) -> tuple[Any, Any] | None:
    statistics = chunks[name.lower()].statistics if name.lower() in chunks else None
    # A writer may cut a long text in the middle of a letter, and Python's dates end at the year 9999.
    with suppress(UnicodeError, OverflowError):
        if statistics is not None and statistics.has_min_max:
            return statistics.min, statistics.max
    return None


def _ranges(chunks: Mapping[str, pq.ColumnChunkMetaData]) -> list[tuple[int, int]]:
    def extent(chunk: pq.ColumnChunkMetaData) -> tuple[int, int]:
        start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
        return start, start + chunk.total_compressed_size

    ranges: list[tuple[int, int]] = []
    for start, stop in sorted(map(extent, chunks.values())):
        joins = ranges and start - ranges[-1][1] < _GAP_WORTH_SKIPPING
        ranges.append((ranges.pop()[0] if joins else start, stop))
    return ranges
