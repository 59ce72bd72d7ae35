"""Open a table of the catalog, or the folder of a Delta or Iceberg table, as it is now or as it was."""

from contextlib import suppress
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.classic import Py4JJavaError
from sparkmine.errors import InputError
from sparkmine.storage.paths.location import Location

FORMATS = ("delta", "iceberg")
_LOGS = {"delta": "_delta_log", "iceberg": "metadata/version-hint.text"}


def format_of_folder(folder: Location) -> str | None:
    # HDFS raises an error for a path below a file.
    with suppress(Py4JJavaError, PySparkException):
        return next((format for format, log in _LOGS.items() if (folder / log).exists()), None)
    return None


def format_of_table(spark: SparkSession, name: str) -> str | None:
    """Give None unless it is one of FORMATS. Spark must have taken the name for a table's already."""
    details = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    return next((row[1].lower() for row in details if row[0] == "Provider" and row[1].lower() in FORMATS), None)


def open_folder(folder: Location, format: str, as_of: str | int | None) -> DataFrame:
    try:
        return _analysed(_reader(folder.spark, as_of).format(format).load(str(folder)))
    except (Py4JJavaError, PySparkException) as error:
        if "DATA_SOURCE_NOT_FOUND" not in str(error):
            raise
        raise InputError(
            f"{folder.name} is a table of {format.title()}, which this Spark lacks. "
            f"Submit the job with {format.title()}'s --packages and its SQL extension."
        ) from None


def open_named(spark: SparkSession, name: str, as_of: str | int | None) -> DataFrame:
    return _analysed(_reader(spark, as_of).table(name))


def _reader(spark: SparkSession, as_of: str | int | None) -> Any:
    if as_of is None:
        return spark.read
    return spark.read.option("versionAsOf" if str(as_of).isdecimal() else "timestampAsOf", str(as_of))


def _analysed(frame: DataFrame) -> DataFrame:
    """Spark Connect would not notice a missing table until the first use."""
    if not frame.columns:
        raise InputError("The table has no columns.")
    return frame
