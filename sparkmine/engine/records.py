"""An RDD of records as a DataFrame, converted in batches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.engine.blocks import Blocks, Note
from sparkmine.engine.failures import plain_errors
from sparkmine.errors import InputError

if TYPE_CHECKING:
    from pyspark import RDD


def frame_of_records(rdd: RDD[Any]) -> DataFrame:
    """Take Rows, dicts or tuples. Every batch has a say in the types, so early nulls or whole numbers do no harm."""
    with plain_errors():
        stored = Blocks.of_rdd(rdd, _table).flat_map(lambda table: [table, Note(table.schema)]).store()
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

    return stored.map(columns).to_frame(from_arrow_schema(schema, prefer_timestamp_ntz=True))


def _table(records: list[Any]) -> pa.Table:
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
