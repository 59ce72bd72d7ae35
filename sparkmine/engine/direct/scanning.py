"""Share a scan's row groups among tasks, which open local files themselves and get other files' bytes from the JVM."""

import os
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine import wire
from sparkmine.engine.direct.decoding import Contents, RowGroup, Selection, footer_size
from sparkmine.engine.direct.plans import File, plain_scan
from sparkmine.engine.direct.predicates import NotPlain
from sparkmine.engine.direct.ranges import Range, fetch_ranges, parts_in
from sparkmine.engine.failures import shown
from sparkmine.engine.sharing import Shared
from sparkmine.engine.tasks import is_classic, task_slots, tasks_for
from sparkmine.engine.worker import map_in_arrow
from sparkmine.errors import InputError

SETTING = "spark.sparkmine.directParquet"
WORTH_FETCHING_BYTES = 4 << 20
"""Less than this crosses from the JVM in the time that fetching the footers takes."""
_MOST_GROUP_BYTES = 512 << 20
"""A task holds all the fetched bytes of one row group."""
_USUAL_FOOTER_BYTES = 64 << 10
_FOOTER = -1

type Share = list[tuple[int, list[RowGroup]]]
"""One task's row groups, by the number of their file."""


class DirectScan(NamedTuple):
    frame: DataFrame
    read: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]
    """From the batches of a task of `frame` to its share of the rows."""
    tasks: int
    is_local: bool


def direct_scan(frame: DataFrame) -> DirectScan | None:
    """Give None if the frame's rows must come from the JVM. Spark Connect hides the plan, so there they always do."""
    spark = frame.sparkSession
    if not is_classic(spark) or str(spark.conf.get(SETTING, "true")).lower() != "true":
        return None
    try:
        selection, files = plain_scan(frame)
        if files and all(file.url.startswith("file:") for file in files):
            return _local_scan(spark, selection, files)
        if sum(file.size for file in files) >= WORTH_FETCHING_BYTES:
            return _remote_scan(spark, selection, files)
    except NotPlain:
        pass
    return None


def _local_scan(spark: SparkSession, selection: Selection, files: list[File]) -> DirectScan:
    try:
        contents = [selection.contents(_local_footer(file)) for file in files]
    except OSError:
        raise NotPlain from None
    shares = _shares(contents, task_slots(spark))
    numbered = [[(number, [group.number for group in groups]) for number, groups in share] for share in shares]
    shared = Shared(spark, (selection, files, [each.stamp for each in contents], numbered), "names of the input files")

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        selection, files, stamps, shares = shared.value
        for number, groups in (each for batch in batches for task in batch[0].to_pylist() for each in shares[task]):
            with _reading(file := files[number]):
                metadata = _unchanged(file, _local_footer(file), stamps[number])
                yield from selection.read(file.url.removeprefix("file:"), metadata, groups, file.constants)

    return DirectScan(spark.range(0, len(shares), 1, len(shares)), read, len(shares), True)


def _local_footer(file: File) -> bytes:
    with open(file.url.removeprefix("file:"), "rb") as stream:
        stream.seek(-8, os.SEEK_END)
        stream.seek(-footer_size(stream.read()), os.SEEK_END)
        return stream.read()


def _remote_scan(spark: SparkSession, selection: Selection, files: list[File]) -> DirectScan:
    slots = task_slots(spark)
    contents = _remote_contents(spark, selection, files, slots)
    if any(not 0 < group.size <= _MOST_GROUP_BYTES for each in contents for group in each.groups):
        raise NotPlain

    def ranges(share: Share) -> Iterator[Range]:
        for number, groups in share:
            yield _tail(files, number, contents[number].footer_size)
            yield from (Range(files[number].url, number, each.number, *ends) for each in groups for ends in each.ranges)

    by_task = [list(ranges(share)) for share in _shares(contents, slots)]
    shared = Shared(spark, (selection, files, [each.stamp for each in contents]), "names of the input files")

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        selection, files, stamps = shared.value
        for number, group, part in parts_in(batches):
            with _reading(file := files[number]):
                if group == _FOOTER:
                    metadata = _unchanged(file, bytes(part.read()), stamps[number])
                else:
                    yield from selection.read(part, metadata, [group], file.constants)

    return DirectScan(fetch_ranges(spark, by_task), read, len(by_task), False)


def _remote_contents(spark: SparkSession, selection: Selection, files: list[File], slots: int) -> list[Contents]:
    """Read the footers on the executors. One that is longer than usual takes a second round."""

    def inspect(tail: bytes) -> Contents | int | None:
        try:
            return size if (size := footer_size(tail)) > len(tail) else selection.contents(tail[-size:])
        except NotPlain:
            return None

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found = [(number, inspect(bytes(part.read()))) for number, _, part in parts_in(batches)]
        yield pa.record_batch({"found": [pickle.dumps(found)]})

    found: dict[int, Contents | int | None] = dict.fromkeys(range(len(files)), _USUAL_FOOTER_BYTES)
    for _ in range(2):
        if tails := [_tail(files, number, size) for number, size in found.items() if isinstance(size, int)]:
            fetched = fetch_ranges(spark, [tails[task::slots] for task in range(min(slots, len(tails)))])
            for each in wire.fetch(map_in_arrow(fetched, work, "found binary"))[0]:
                found |= pickle.loads(each.as_buffer())
    if len(contents := [each for each in found.values() if isinstance(each, Contents)]) < len(files):
        raise NotPlain
    return contents


def _tail(files: list[File], number: int, size: int) -> Range:
    return Range(files[number].url, number, _FOOTER, max(0, files[number].size - size), files[number].size)


def _shares(contents: list[Contents], slots: int) -> list[Share]:
    """Give each task the row groups whose middles lie in its share of all the wanted bytes."""
    groups = [(number, group) for number, each in enumerate(contents) for group in each.groups]
    sizes = np.array([group.size + 1 for _, group in groups], np.int64)
    owners = (sizes.cumsum() - sizes // 2 - 1) * tasks_for(int(sizes.sum()), slots) // max(1, sizes.sum())
    by_task = np.split(np.arange(len(groups)), np.flatnonzero(np.diff(owners)) + 1)
    by_file = (groupby((groups[place] for place in places), lambda pair: pair[0]) for places in by_task)
    return [[(number, [group for _, group in pairs]) for number, pairs in share] for share in by_file]


def _unchanged(file: File, footer: bytes, stamp: int) -> pq.FileMetaData:
    if zlib.crc32(footer) != stamp:
        raise InputError(f"{shown(file.url)} changed while it was being mined.")
    return pq.read_metadata(pa.BufferReader(footer))


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, NotPlain) as error:
        cause = str(error) or "it is no longer Parquet"
        raise InputError(f"Cannot read {shown(file.url)}: {cause}. If Spark can, set {SETTING} to false.") from None
