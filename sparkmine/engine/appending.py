"""Add computed columns to a user's DataFrame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from sparkmine.engine.bundling import Bundles
from sparkmine.engine.schemas import arrow_schema_of
from sparkmine.engine.worker import task


def append_columns(
    frame: DataFrame,
    inputs: Sequence[Column | str],
    compute: Callable[[pa.RecordBatch], Sequence[Any]],
    added: StructType,
) -> DataFrame:
    """Keep every row and column, and add the columns that `compute` makes of each batch of the inputs.

    The result is a plan over the frame's own, so Spark still knows its sources and refuses to overwrite them.
    """
    kept, widened = len(frame.columns), frame.select("*", *inputs)
    bundles = Bundles.of(widened.schema.fields[kept:])
    # Plain names, because the frame's own may repeat or hold dots.
    plain = [f"c{n}" for n in range(kept + len(inputs))]
    own = StructType([StructField(f"added{n}", field.dataType) for n, field in enumerate(added)])
    own_schema = arrow_schema_of(frame.sparkSession, own)

    def computed(columns: Any) -> pa.Array:
        batch = bundles.unpack(columns if isinstance(columns, tuple) else [columns])
        return pa.record_batch(list(compute(batch)), schema=own_schema).to_struct_array()

    work = task(lambda batches: map(computed, batches))

    # Spark tells the kind of a UDF from these annotations.
    def sparkmine_columns(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return work(batches)

    sent = map(F.expr, bundles.expressions(plain[kept:]))
    found = F.arrow_udf(sparkmine_columns, own)(*sent).alias("found")  # type: ignore[call-overload]
    result = widened.toDF(*plain).select(*plain[:kept], found).select(*plain[:kept], "found.*")
    return result.toDF(*frame.columns, *added.names)
