"""Distributed blocks of arrays, and the passes over them.

Steps on blocks are composed in Python and run in one `mapInArrow`, so data crosses to the JVM only to be
stored, shuffled or returned.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby, islice
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkmine.engine import wire
from sparkmine.engine.bundling import Bundles
from sparkmine.engine.classic import RDD
from sparkmine.engine.direct.scanning import direct_scan
from sparkmine.engine.lease import Lease, holding
from sparkmine.engine.schemas import arrow_schema_of
from sparkmine.engine.tasks import lanes, reading_tasks, task_slots
from sparkmine.engine.wire import Receipt
from sparkmine.engine.worker import map_in_arrow, task
from sparkmine.errors import InputError

_CONVERTED_ROWS = 2000
"""Few enough that their objects stay in the processor's cache."""
_RECEIPT_KEY, _SUMMARY_KEY = -1, 1
_WORTH_SPREADING_BYTES = 1 << 20


class Note(NamedTuple):
    """A small summary that a task yields among its blocks. `store` brings it to the driver."""

    value: Any


class Summary(NamedTuple):
    """What a task yields among its blocks when all tasks' together may be too much for the driver. See `summaries`."""

    value: Any


def _read_stored(batches: Iterator[pa.RecordBatch], receipt: Receipt) -> Iterator[Any]:
    return (block for _, block in wire.keyed_blocks(batches, receipt))


@dataclass(frozen=True)
class Blocks[B]:
    """A lazy stream of blocks in each task. The functions given to its methods must not refer to it."""

    frame: Any
    """A DataFrame, whose Arrow batches `read` takes; or an RDD, whose rows it takes."""
    read: Callable[[Iterator[Any], Receipt], Iterator[B]]
    slots: int
    """Tasks that the cluster runs at once."""
    tasks: int
    """Most tasks that a pass over these blocks runs."""
    checksum: int | None = None
    """What the tasks' checksums must add up to, once that is known."""
    leases: tuple[Lease, ...] = ()
    rereading: Literal["unsure", "same", "cheap"] = field(default="unsure", kw_only=True)
    """Whether reading the source again is sure to give the same rows, and whether it is also as cheap as storing."""

    @staticmethod
    def of_frame(frame: DataFrame) -> Blocks[pa.RecordBatch]:
        if frame.isStreaming:
            raise InputError("A stream has no end, so it can be scored but not mined. Read its source as a table.")
        slots = task_slots(frame.sparkSession)
        if scan := direct_scan(frame):
            decode = scan.read
            blocks = Blocks(scan.frame, lambda batches, _: decode(batches), slots, scan.tasks)
            return replace(blocks, rereading="cheap" if scan.is_local else "same")
        tasks, bundles = reading_tasks(frame, slots), Bundles.of(frame.schema.fields)
        plain = [f"c{n}" for n in range(len(bundles.names))]
        sent = frame.toDF(*plain).selectExpr(*bundles.expressions(plain)).coalesce(tasks)
        return Blocks(sent, lambda batches, _: (bundles.unpack(batch.columns) for batch in batches), slots, tasks)

    @staticmethod
    def of_rdd[C](rdd: RDD[Any], convert: Callable[[list[Any]], C]) -> Blocks[C]:
        """The first pass runs in the RDD's own Python stage, so only what it makes crosses to the JVM."""
        slots, partitions = task_slots(session_of(rdd)), rdd.getNumPartitions()
        # Coalescing costs each row another trip through the JVM.
        tasks = partitions if 0 < partitions <= 8 * slots else 2 * slots
        source = rdd if tasks == partitions else rdd.coalesce(tasks)
        return Blocks(source, lambda rows, _: map(convert, in_batches(rows)), slots, tasks)

    @property
    def spark(self) -> SparkSession:
        return session_of(self.frame)

    def stream[C](self, step: Callable[[Iterator[B]], Iterable[C]]) -> Blocks[C]:
        """Run a step on all the blocks of each task."""
        read = self.read
        return self._reading(lambda batches, receipt: iter(step(read(batches, receipt))))

    def map[C](self, step: Callable[[B], C]) -> Blocks[C]:
        return self.stream(lambda blocks: map(step, blocks))

    def flat_map[C](self, step: Callable[[B], Iterable[C]]) -> Blocks[C]:
        return self.stream(lambda blocks: (made for block in blocks for made in step(block)))

    def checked_by(self, checksum: Callable[[B], int]) -> Blocks[B]:
        """Have every later pass prove, by an order-free checksum, that it saw the rows that are stored."""
        read = self.read

        def summing(batches: Iterator[pa.RecordBatch], receipt: Receipt) -> Iterator[B]:
            for block in read(batches, receipt):
                receipt.checksum += checksum(block)
                yield block

        return self._reading(summing) if self.rereading == "unsure" else self

    def release(self) -> None:
        """Free the stored blocks that these are made from."""
        for lease in self.leases:
            lease.release()

    def numbered_tasks(self, tasks: int) -> Blocks[int]:
        """Start new work on the same cluster, in which each task's one block is its number."""
        numbers = self.spark.range(0, tasks, 1, tasks)
        return Blocks(numbers, lambda bs, _: (n for b in bs for n in b["id"].to_pylist()), self.slots, tasks)

    def exchange[C](self: Blocks[tuple[int, C]], groups: int) -> Blocks[tuple[int, Iterator[C]]]:
        """Shuffle (group, block) pairs. Each group's blocks then stream through one task, in any order."""
        tasks = max(1, min(groups, 4 * self.slots))
        read, expected, lane = self.read, self.checksum, lanes(tasks)

        def send(batches: Iterator[pa.RecordBatch]) -> Iterator[wire.Row]:
            receipt = Receipt()
            for group, block in read(batches, receipt):
                yield lane[group % tasks], group, wire.dumps(block), None
            yield from ((each, _RECEIPT_KEY, None, wire.dumps(receipt)) for each in lane)

        def receive(batches: Iterator[pa.RecordBatch], _: Receipt) -> Iterator[tuple[int, Iterator[C]]]:
            senders = Receipt()
            for group, pairs in groupby(wire.keyed_blocks(batches, senders), key=lambda pair: pair[0]):
                # Receipts sort first, so a changed input is caught before any work is done on it.
                wire.check_unchanged(senders.checksum, expected)
                yield group, (block for _, block in pairs)
            wire.check_unchanged(senders.checksum, expected)

        shuffled = self._rows(send).repartition(tasks, "lane").sortWithinPartitions("key")
        return Blocks(shuffled, receive, self.slots, tasks, 0, self.leases)

    def store(self) -> Stored[Any]:
        """Run the pass, persist its blocks, and fetch its notes."""
        read = self.read

        def write(batches: Iterator[pa.RecordBatch]) -> Iterator[wire.Row]:
            receipt = Receipt()
            for block in read(batches, receipt):
                if isinstance(block, Note | Summary):
                    yield 0, _SUMMARY_KEY * isinstance(block, Summary), None, wire.dumps(block.value)
                else:
                    packed = wire.dumps(block)
                    receipt.block_bytes += len(packed)
                    yield 0, 0, packed, None
            yield 0, _RECEIPT_KEY, None, wire.dumps(receipt)

        frame = self._rows(write)
        lease = Lease(frame)
        try:
            notes = _notes_of(frame)
            receipts = [note for note in notes if isinstance(note, Receipt)]
            checksum = sum(receipt.checksum for receipt in receipts)
            wire.check_unchanged(checksum, self.checksum)
        except BaseException:
            lease.release()
            raise
        notes = [note for note in notes if not isinstance(note, Receipt)]
        sizes = [receipt.block_bytes for receipt in receipts]
        return Stored(frame, _read_stored, self.slots, len(sizes), checksum, (lease,), notes, sizes)

    def collect(self) -> list[B]:
        """Run the pass and bring its blocks, which the caller must keep small, to the driver."""
        read = self.read

        def send(batches: Iterator[pa.RecordBatch]) -> Iterator[wire.Row]:
            receipt = Receipt()
            yield from ((0, 0, wire.dumps(block), None) for block in read(batches, receipt))
            yield 0, _RECEIPT_KEY, None, wire.dumps(receipt)

        receipt = Receipt()
        rows = self.frame if read is _read_stored else self._rows(send)
        blocks = list(_read_stored(wire.fetch(rows).to_batches(), receipt))
        wire.check_unchanged(receipt.checksum, self.checksum)
        return blocks

    def to_frame(self: Blocks[list[Any]], schema: StructType) -> DataFrame:
        """Turn blocks that are lists of columns into a DataFrame, which keeps their storage alive."""
        read, arrow_schema = self.read, arrow_schema_of(self.spark, schema)

        def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for columns in read(batches, Receipt()):
                yield pa.record_batch(list(columns), schema=arrow_schema)

        return holding(map_in_arrow(self.frame, write, schema), self.leases)

    def _reading[C](self, read: Callable[[Iterator[pa.RecordBatch], Receipt], Iterator[C]]) -> Blocks[C]:
        return Blocks(self.frame, read, self.slots, self.tasks, self.checksum, self.leases, rereading=self.rereading)

    def _rows(self, write: Callable[[Iterator[pa.RecordBatch]], Iterator[wire.Row]]) -> DataFrame:
        if not isinstance(self.frame, DataFrame):
            return self.spark.createDataFrame(self.frame.mapPartitions(task(write)), wire.SCHEMA, verifySchema=False)

        # The token makes the plan unique: Spark would serve, and later evict, an equal plan's cache.
        def unique(batches: Iterator[pa.RecordBatch], token: str = uuid.uuid4().hex) -> Iterator[Any]:
            return wire.to_batches(write(batches))

        return map_in_arrow(self.frame, unique, wire.SCHEMA)


@dataclass(frozen=True)
class Stored[B](Blocks[B]):
    """Persisted blocks. They are freed on `release`, or when nothing made from them is left."""

    notes: list[Any] = field(default_factory=list)
    task_bytes: list[int] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(self.task_bytes)

    @property
    def summaries(self) -> Blocks[Any]:
        is_summary = f"key = {_SUMMARY_KEY}"
        rows = self.frame.where("key != 0").selectExpr("lane", "key", f"IF({is_summary}, note, NULL) AS block", "note")
        rows = rows.withColumn("note", F.expr(f"IF({is_summary}, NULL, note)"))
        return Blocks(rows, _read_stored, self.slots, self.tasks, self.checksum, self.leases)

    def balanced(self) -> Stored[B]:
        """Spread the blocks evenly if one task holds far more than its share."""
        largest = max(self.task_bytes, default=0)
        if largest < _WORTH_SPREADING_BYTES or largest * self.slots < 1.5 * self.size:
            return self
        # By content, not round robin, so that a retried task sends each block where it went before.
        place = F.pmod(F.xxhash64("block"), F.lit(self.slots))
        lane = F.get(F.lit(lanes(self.slots)), place.cast("int"))
        return replace(self, frame=self.frame.repartition(self.slots, lane), tasks=self.slots)

    @staticmethod
    def union(parts: Sequence[Stored[B]]) -> Stored[B]:
        return Stored(
            reduce(lambda left, right: left.union(right), [part.frame for part in parts]),
            _read_stored,
            parts[0].slots,
            sum(part.tasks for part in parts),
            sum(part.checksum or 0 for part in parts),
            tuple(lease for part in parts for lease in part.leases),
            [note for part in parts for note in part.notes],
            [size for part in parts for size in part.task_bytes],
        )


def _notes_of(frame: DataFrame) -> list[Any]:
    values = wire.fetch(frame.where(f"note is not null and key != {_SUMMARY_KEY}").select("note"))[0]
    return [pickle.loads(value.as_buffer()) for value in values]


def session_of(data: DataFrame | RDD[Any]) -> SparkSession:
    return data.sparkSession if isinstance(data, DataFrame) else SparkSession.builder.getOrCreate()


def in_batches(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(islice(rows, _CONVERTED_ROWS)):
        yield batch
