"""Take the three kinds of input: a Spark DataFrame, an RDD and a pandas DataFrame."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.engine.classic import RDD
from sparkmine.errors import InputError
lazy from sparkmine.engine.records import frame_of_records

_ROW = "sparkmine_row"


def is_pandas(rows: object) -> bool:
    # Importing pandas takes half a second, and whoever holds one of its frames has done it already.
    return isinstance(rows, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def distributed(rows: Any) -> Any:
    """Give a Spark DataFrame or an RDD as it is, and a pandas DataFrame as a Spark one."""
    if is_pandas(rows):
        return _spark_frame(_arrow_table(rows))
    if not isinstance(rows, DataFrame | RDD):
        raise InputError(f"The input must be a Spark or pandas DataFrame, or an RDD, not {type(rows).__name__}.")
    return rows


def as_frame(rows: Any) -> DataFrame:
    """An RDD must hold Rows, dicts or tuples."""
    rows = distributed(rows)
    return rows if isinstance(rows, DataFrame) else frame_of_records(rows)


def takes_pandas[Function: Callable[..., Any]](function: Function) -> Function:
    """Let a function from one DataFrame to another take a pandas DataFrame, and then give one."""

    @wraps(function)
    def either(frame: Any, *arguments: Any, **keywords: Any) -> Any:
        result = function(as_frame(frame), *arguments, **keywords)
        return _pandas_frame(result.toArrow()) if is_pandas(frame) else result

    return either  # type: ignore[return-value]


def append_to_pandas(rows: Any, append: Callable[[DataFrame], DataFrame]) -> Any:
    """Copy a pandas DataFrame, with the columns that `append` adds. Its index, values and types stay."""
    table = _arrow_table(rows).append_column(_ROW, pa.arange(0, len(rows)))
    result = append(_spark_frame(table))
    numbered = result.toDF(*(f"c{n}" for n in range(len(result.columns))))
    added = numbered.select(numbered.columns[table.num_columns - 1 :]).toArrow()
    added = added.sort_by(added.column_names[0]).remove_column(0).rename_columns(result.columns[table.num_columns :])
    return rows.assign(**{name: values.array for name, values in _pandas_frame(added).items()})


def _pandas_frame(table: pa.Table) -> Any:
    return table.to_pandas(maps_as_pydicts="strict")


def _spark_frame(table: pa.Table) -> DataFrame:
    spark = SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    return spark.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def _arrow_table(rows: Any) -> pa.Table:
    return pa.table([_arrow_column(values) for _, values in rows.items()], names=list(map(str, rows.columns)))


def _arrow_column(values: Any) -> pa.Array:
    """Give a pandas column a type that Spark has. One that mixes types is taken as text."""
    try:
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if pa.types.is_timestamp(kind):
            return array.cast(kind).cast(pa.timestamp("us", kind.tz), safe=False)
        kind = pa.int64() if pa.types.is_unsigned_integer(kind) else pa.float32() if kind == pa.float16() else kind
        from_arrow_schema(pa.schema({"values": kind}))
        return array.cast(kind)
    except pa.ArrowException, OverflowError, TypeError:
        return pa.array(values.astype("string"), pa.string(), from_pandas=True)
