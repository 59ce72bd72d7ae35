"""Tables that the driver holds anyway. pyarrow writes and reads them, which saves a Spark job for each."""

import json
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from sparkmine.engine.schemas import arrow_schema

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class SmallTable(NamedTuple):
    table: pa.Table
    schema: StructType

    @staticmethod
    def of(table: pa.Table) -> SmallTable:
        return SmallTable(table, from_arrow_schema(table.schema))

    @staticmethod
    def of_parquet(files: list[bytes]) -> SmallTable:
        parts = [pq.ParquetFile(pa.BufferReader(file), coerce_int96_timestamp_unit="us") for file in files]
        schema = StructType.fromJson(json.loads(parts[0].metadata.metadata[_SPARK_SCHEMA]))
        return SmallTable(pa.concat_tables(_typed(part.read(), schema) for part in parts).combine_chunks(), schema)

    def frame(self, spark: SparkSession) -> DataFrame:
        return spark.createDataFrame(self.table, self.schema)

    def parquet(self) -> bytes:
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, arrow_schema(self.schema), store_schema=False) as writer:
            writer.write_table(_typed(self.table, self.schema))
            writer.add_key_value_metadata({_SPARK_SCHEMA: self.schema.json()})
        return sink.getvalue().to_pybytes()


def _typed(table: pa.Table, schema: StructType) -> pa.Table:
    return table.rename_columns(schema.names).cast(arrow_schema(schema))
