"""Add computed columns to a user's DataFrame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.schemas import arrow_schema_of
from sparkmine.engine.worker import map_in_arrow, task


def append_columns(
    frame: DataFrame,
    inputs: Sequence[Column | str],
    compute: Callable[[pa.RecordBatch], Sequence[Any]],
    added: StructType,
) -> DataFrame:
    """Keep every row and column, and add the columns that `compute` makes of each batch of the inputs."""
    kept, widened = len(frame.columns), frame.select("*", *inputs)
    input_names = widened.columns[kept:]
    # Plain names, because mapInArrow cannot take repeated ones or ones with dots.
    plain = [f"c{n}" for n in range(kept + len(inputs))]
    widened = widened.toDF(*plain)
    own = StructType([StructField(f"added{n}", field.dataType) for n, field in enumerate(added)])
    schema, own_schema = StructType([*widened.schema.fields[:kept], *own]), arrow_schema_of(frame.sparkSession, own)

    def computed(columns: Any) -> pa.RecordBatch:
        return pa.record_batch(list(compute(pa.record_batch(list(columns), names=input_names))), schema=own_schema)

    def appended(batch: pa.RecordBatch) -> list[pa.Array]:
        return [*batch.columns[:kept], *computed(batch.columns[kept:]).columns]

    def whole_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch(appended(batch), names=schema.names) for batch in batches)

    if direct := Blocks.read_directly(widened):
        result = direct.map(appended).to_frame(schema)
    elif arrow_udf := getattr(F, "arrow_udf", None):
        # From Spark 4.1 on, only the inputs need to cross.
        work = task(lambda batches: (computed(columns).to_struct_array() for columns in batches))

        def inputs_alone(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
            return work(each if isinstance(each, tuple) else (each,) for each in batches)

        found = arrow_udf(inputs_alone, own)(*plain[kept:]).alias("found")
        result = widened.select(*plain[:kept], found).select(*plain[:kept], "found.*")
    else:
        result = map_in_arrow(widened, whole_rows, schema)
    return result.toDF(*frame.columns, *added.names)
