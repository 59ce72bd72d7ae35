"""An RDD of records as a DataFrame, converted in batches."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.engine.batches import as_floats, full_batches
from sparkmine.engine.blocks import Blocks, Note
from sparkmine.engine.classic import RDD
from sparkmine.engine.failures import plain_errors
from sparkmine.engine.keys import key_hashes
from sparkmine.engine.sampling import hash_rows
from sparkmine.engine.schemas import arrow_schema
from sparkmine.errors import InputError

_BLOCK_BYTES = 2 << 20
_PEEKED_ROWS = 50_000
_BATCHES = "_sparkmine_batches"


def frame_of_records(rdd: RDD[Any]) -> DataFrame:
    """Take Rows, dicts or tuples. Every batch has a say in the types, so early nulls or whole numbers do no harm."""
    with plain_errors():
        stored = Blocks.of_rdd(rdd, table_of_records).stream(_joined).checked_by(_checksum).store()
    if not stored.notes:
        raise InputError("The input has no rows.")
    try:
        schema = pa.unify_schemas(stored.notes, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"A column of the RDD holds values of several types: {error}.") from None
    schema = pa.schema([field.with_type(pa.float64()) if pa.types.is_null(field.type) else field for field in schema])

    def columns(table: pa.Table) -> list[pa.Array]:
        table = pa.concat_tables([schema.empty_table(), table], promote_options="permissive")
        return [values.combine_chunks() for values in table.columns]

    unified = stored.map(columns)
    frame = unified.to_frame(from_arrow_schema(schema, prefer_timestamp_ntz=True))
    sparks_types = arrow_schema(frame.schema)
    batches = unified.map(lambda values: pa.record_batch(values, schema=sparks_types))
    frame.__dict__[_BATCHES] = replace(batches, rereading="cheap")
    return frame


def stored_batches(frame: DataFrame) -> Blocks[pa.RecordBatch] | None:
    """For a frame of `frame_of_records`, give its rows without the trip through Spark's rows and back."""
    return frame.__dict__.get(_BATCHES)


def first_record(rdd: RDD[Any]) -> Any:
    """Give None if there is none. Spark ends a worker that leaves rows unread, so a small partition is read out."""

    def head(records: Iterable[Any]) -> list[Any]:
        return list(islice(records, _PEEKED_ROWS))[:1]

    found = rdd.context.runJob(rdd, head, [0]) if rdd.getNumPartitions() else []
    return next(iter(found or rdd.take(1)), None)


def _joined(tables: Iterator[pa.Table]) -> Iterator[pa.Table | Note]:
    """Join neighbours of one schema into larger tables, and note each schema."""
    for schema, alike in groupby(tables, lambda table: table.schema):
        yield Note(schema)
        batches = (batch for table in alike for batch in table.to_batches())
        yield from map(pa.table, full_batches(batches, _BLOCK_BYTES, lambda batch: batch.nbytes))


def _checksum(table: pa.Table | Note) -> int:
    """Hash the plain values, in a way that does not depend on the types that their batch was given."""
    if isinstance(table, Note):
        return 0
    words = np.zeros(table.num_rows, np.uint64)
    for name, values in zip(table.column_names, table.to_batches()[0].columns, strict=True):
        if pa.types.is_string(values.type):
            hashes = key_hashes(pa.table({"value": values}))
        elif pa.types.is_primitive(values.type):
            hashes = hash_rows(as_floats(values).copy()[:, None], 0)
        else:
            continue
        words += hashes * np.uint64(2 * zlib.crc32(name.encode()) + 1) * np.asarray(values.is_valid(), np.bool_)
    return int(hash_rows(words.view(np.int64)[:, None], 0).sum())


def table_of_records(records: list[Any]) -> pa.Table:
    first = records[0]
    try:
        if isinstance(first, dict):
            return pa.Table.from_struct_array(pa.array(records))
        names = getattr(first, "__fields__", None) or getattr(first, "_fields", None)
        names = names or [f"c{number}" for number in range(1, len(first) + 1)]
        return pa.table([pa.array(values) for values in zip(*records, strict=True)], names=list(names))
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"An RDD must hold Rows, dicts or tuples of one shape, with one type a column: {error}."
        ) from None
