"""Open a file, folder, glob or catalog table as a DataFrame."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.progress import log
from sparkmine.errors import InputError, OptionError
from sparkmine.options import field_types, refuse_unknown
from sparkmine.storage.input_files import InputFiles, explaining_failures
from sparkmine.storage.publishing import input_folders
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text_baskets import read_text_baskets
from sparkmine.storage.text_table import read_text_table

AnyPath = str | os.PathLike[str]

_STRICT = {
    # Without merging, Spark takes one file's columns for all and drops the others.
    "parquet": {"mergeSchema": "true"},
    "orc": {"mergeSchema": "true"},
    "json": {"mode": "FAILFAST"},
}
_ADVICE = {
    "parquet": " It is damaged, or it is not Parquet (`format`).",
    "orc": " It is damaged, or it is not ORC (`format`).",
    "json": " JSON input needs one whole object on each line, in UTF-8 (`format`).",
}


@dataclass(frozen=True)
class Source:
    """An opened input."""

    frame: DataFrame
    detected: dict[str, Any]
    """How it was read: the format, and for text the separator, the header and so on. Fit for JSON."""
    paths: list[str]
    """The fully qualified files or folders that it is read from."""


def read_table(spark: SparkSession, path: AnyPath, **options: Any) -> DataFrame:
    """Read Parquet, ORC, JSON Lines, delimited text or `table:db.name`. See ReadOptions for the options."""
    return open_table(spark, path, _options(options)).frame


def read_baskets(spark: SparkSession, path: AnyPath, **options: Any) -> DataFrame:
    """Read text with one basket a line into the column `items`. Other formats are returned as they are."""
    return open_baskets(spark, path, _options(options)).frame


def open_table(
    spark: SparkSession, path: AnyPath, options: ReadOptions, is_typed: Callable[[str], bool] = lambda name: True
) -> Source:
    """Open a table. In text, a column stays text unless `is_typed` holds for its folded name."""
    return _open(spark, path, options, lambda files: read_text_table(files, options, is_typed))


def open_baskets(spark: SparkSession, path: AnyPath, options: ReadOptions) -> Source:
    """Open baskets. Text gives the column `items`; other formats are returned as they are."""
    return _open(spark, path, options, lambda files: read_text_baskets(files, options))


def _options(given: dict[str, Any]) -> ReadOptions:
    refuse_unknown(given, list(field_types(ReadOptions)), "The reader")
    return ReadOptions(**given)


def _open(
    spark: SparkSession,
    path: AnyPath,
    options: ReadOptions,
    read_text: Callable[[InputFiles], tuple[DataFrame, dict[str, Any]]],
) -> Source:
    name = os.path.expanduser(path)
    if not name.strip():
        raise OptionError("The path of the input is empty. (`input`)")
    if name.startswith("table:"):
        with explaining_failures(name):
            frame = spark.table(name.removeprefix("table:"))
            return Source(frame, {"format": "table"}, input_folders(frame))

    files = InputFiles(spark, name)
    format = options.format or files.detect_format()
    detected: dict[str, Any] = {}
    if format == "text":
        frame, detected = read_text(files)
        for column, example in detected.get("kept_as_text", {}).items():
            log.warning("The column %r is read as text, because of %r.", column, example)
    else:
        with explaining_failures(name, _ADVICE[format]):
            frame = files.load(format, None, **_STRICT[format])
        if not frame.columns:
            raise InputError(f"{name} is empty.")
    return Source(frame, {"format": format, "files": len(files.files), **detected}, files.roots)
