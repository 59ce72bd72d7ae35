"""Add a computed column to a user's DataFrame."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import StructField, StructType

from sparkmine.engine.blocks import arrow_schema_of
from sparkmine.engine.worker import task


def append_column(
    frame: DataFrame, inputs: list[Column], compute: Callable[[pa.RecordBatch], pa.Array], added: StructField
) -> DataFrame:
    """Keep every row and column, and add what `compute` makes of each batch of the inputs."""
    kept = len(frame.columns)
    # Plain names, because mapInArrow cannot take repeated ones or ones with dots.
    names = [f"c{position}" for position in range(kept + len(inputs))]
    input_names = frame.select(*inputs).columns
    widened = frame.select("*", *inputs).toDF(*names)
    schema = StructType([*widened.schema.fields[:kept], StructField("added", added.dataType)])
    added_type = arrow_schema_of(frame.sparkSession, StructType([added]))[0].type

    def append(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            computed = compute(batch.select(names[kept:]).rename_columns(input_names))
            yield batch.select(names[:kept]).append_column("added", computed.cast(added_type))

    return widened.mapInArrow(task(append), schema).toDF(*frame.columns, added.name)
