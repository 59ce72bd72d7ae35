"""Spark's types as Arrow's."""

import inspect
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

# Spark 4.0 takes timestamps to be in UTC. Later versions must be told.
_IN_UTC: Any = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}


def arrow_schema(schema: StructType, *, large: bool = False) -> pa.Schema:
    return to_arrow_schema(schema, prefers_large_types=large, **_IN_UTC)


def arrow_schema_of(spark: SparkSession, schema: StructType) -> pa.Schema:
    """Give the Arrow types that the session expects from Python."""
    return arrow_schema(schema, large=spark.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true")
