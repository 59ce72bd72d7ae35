"""Spark's types as Arrow's."""

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType


def arrow_schema(schema: StructType, *, large: bool = False) -> pa.Schema:
    return to_arrow_schema(schema, prefers_large_types=large, timezone="UTC")


def arrow_schema_of(spark: SparkSession, schema: StructType) -> pa.Schema:
    """Give the Arrow types that the session expects from Python."""
    return arrow_schema(schema, large=spark.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true")
