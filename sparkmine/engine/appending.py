"""Add computed columns to a user's DataFrame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import StructField, StructType

from sparkmine.engine.blocks import Blocks, arrow_schema_of
from sparkmine.engine.direct import bare_scan
from sparkmine.engine.worker import task


def append_columns(
    frame: DataFrame,
    inputs: Sequence[Column | str],
    compute: Callable[[pa.RecordBatch], Sequence[Any]],
    added: StructType,
) -> DataFrame:
    """Keep every row and column, and add the columns that `compute` makes of each batch of the inputs."""
    kept, input_names = len(frame.columns), frame.select(*inputs).columns
    # Plain names, because mapInArrow cannot take repeated ones or ones with dots.
    widened = frame.select("*", *inputs).toDF(*(f"c{n}" for n in range(kept + len(inputs))))
    own = [StructField(f"added{n}", field.dataType) for n, field in enumerate(added)]
    schema, own_schema = (
        StructType([*widened.schema.fields[:kept], *own]),
        arrow_schema_of(frame.sparkSession, StructType(own)),
    )

    def append(batch: pa.RecordBatch) -> list[pa.Array]:
        computed = compute(pa.record_batch(batch.columns[kept:], names=input_names))
        return [*batch.columns[:kept], *pa.record_batch(list(computed), schema=own_schema).columns]

    def crossing(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch(append(batch), names=schema.names) for batch in batches)

    if bare_scan(widened):
        result = Blocks.of_frame(widened).map(append).to_frame(schema)
    else:
        result = widened.mapInArrow(task(crossing), schema)
    return result.toDF(*frame.columns, *added.names)
