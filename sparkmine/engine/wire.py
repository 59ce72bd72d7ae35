"""How blocks are laid in Spark rows between Python stages."""

import io
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from sparkmine.engine.settings import setting
from sparkmine.errors import InputError

SCHEMA = "lane int, key long, block binary, note binary"
_ARROW_SCHEMA = pa.schema([("lane", pa.int32()), ("key", pa.int64()), ("block", pa.binary()), ("note", pa.binary())])
_BATCH_BYTES = 4 << 20

Row = tuple[int, int, bytes | None, bytes | None]


@dataclass
class Receipt:
    """What one task has read and written. A task's last row is its receipt."""

    checksum: int = 0
    """An order-free sum over the input rows that the task's blocks came from."""
    block_bytes: int = 0


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, pa.Table):
            return NotImplemented
        # pyarrow's own pickle would write the whole buffer behind each slice of it.
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as writer:
            writer.write_table(value.combine_chunks())
        return _read_table, (sink.getvalue().to_pybytes(),)


def _read_table(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def dumps(value: object) -> bytes:
    packed = io.BytesIO()
    _Pickler(packed, protocol=5).dump(value)
    return packed.getvalue()


def to_batches(rows: Iterable[Row]) -> Iterator[pa.RecordBatch]:
    held: list[Row] = []
    size = 0
    for row in rows:
        held.append(row)
        size += len(row[2] or b"")
        if size >= _BATCH_BYTES:
            yield _batch(held)
            held, size = [], 0
    if held:
        yield _batch(held)


def _batch(rows: list[Row]) -> pa.RecordBatch:
    return pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=_ARROW_SCHEMA)


def keyed_blocks(batches: Iterable[pa.RecordBatch], receipt: Receipt) -> Iterator[tuple[int, Any]]:
    """Unpack the blocks, and add the checksums of the tasks that wrote them to the receipt."""
    for batch in batches:
        for key, block, note in zip(batch["key"].to_pylist(), batch["block"], batch["note"], strict=True):
            if block.is_valid:
                yield key, pickle.loads(block.as_buffer())
            elif key < 0:
                receipt.checksum += pickle.loads(note.as_buffer()).checksum


def fetch(rows: DataFrame) -> pa.Table:
    """Run a pass. Spark's own batches of 64 MB overflow the processor's cache, and take twice as long."""
    with setting(rows.sparkSession, "spark.sql.execution.arrow.maxBytesPerBatch", str(_BATCH_BYTES // 2)):
        return rows.toArrow()


def check_unchanged(checksum: int, expected: int | None) -> None:
    if expected is not None and (checksum - expected) % (1 << 64):
        raise InputError(
            "The input gave other rows when Spark read it again to recover lost data. "
            "Mine a snapshot that does not change, or checkpoint the DataFrame first."
        )
