"""Open a file, folder, glob or catalog table as a DataFrame."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.failures import explaining
from sparkmine.errors import InputError, OptionError
from sparkmine.options import field_types, refuse_unknown
from sparkmine.storage.archives import Archives
from sparkmine.storage.basket_shapes import baskets_of_table
from sparkmine.storage.input_files import InputFiles, TextFiles
from sparkmine.storage.paths.locating import locate
from sparkmine.storage.publishing import input_folders
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.baskets import read_text_baskets
from sparkmine.storage.text.table import read_text_table
from sparkmine.storage.versioned import format_of_folder, format_of_table, open_folder, open_named

AnyPath = str | os.PathLike[str]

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


def read_table(spark: SparkSession, path: AnyPath, *, like: Any = None, **options: Any) -> DataFrame:
    """Read Parquet, ORC, JSON Lines, text, a workbook, a zip, Delta or `table:db.name`. ReadOptions has the options.

    `like` is the path of the file that a model was fitted on, or a model that a job fitted. Columns that were
    text there stay text, and numbers or dates that are ambiguous here are read as they were there.
    """
    given = _options(options)
    if isinstance(like, str | os.PathLike):
        like = open_table(spark, like, given).detected
    elif like is not None and not (like := getattr(like, "summary", {}).get("input", {}).get("detected")):
        raise OptionError("`like` must be the path of a file, or a model that a job fitted from one.")
    return open_table(spark, path, given, like=like).frame


def read_baskets(spark: SparkSession, path: AnyPath, **options: Any) -> DataFrame:
    """Read the baskets of a text file or a workbook into the column `items`. Other formats are returned as they are."""
    given = _options(options)
    try:
        return open_baskets(spark, path, given).frame
    except InputError:
        # The lines are not baskets, but they may be the rows of a table that holds baskets.
        with suppress(InputError):
            if shaped := baskets_of_table(open_table(spark, path, given, lambda name: False).frame):
                return shaped[0]
        raise


def open_table(
    spark: SparkSession,
    path: AnyPath,
    options: ReadOptions,
    is_typed: Callable[[str], bool] = lambda name: True,
    like: dict[str, Any] | None = None,
) -> Source:
    """Open a table. In text, a column stays text unless `is_typed` holds for its folded name.

    `like` is the `detected` of an earlier input, whose conventions settle what is ambiguous in this one.
    """
    return _open(spark, path, options, partial(read_text_table, is_typed=is_typed, like=like or {}))


def open_baskets(
    spark: SparkSession, path: AnyPath, options: ReadOptions, like: dict[str, Any] | None = None
) -> Source:
    """Open baskets. Text gives the column `items`; other formats are returned as they are."""
    return _open(spark, path, options, partial(read_text_baskets, like=like or {}))


def _options(given: dict[str, Any]) -> ReadOptions:
    refuse_unknown(given, list(field_types(ReadOptions)), "The reader")
    return ReadOptions(**given)


def _open(
    spark: SparkSession,
    path: AnyPath,
    options: ReadOptions,
    read_text: Callable[[TextFiles, ReadOptions], tuple[DataFrame, dict[str, Any]]],
) -> Source:
    name = os.path.expanduser(path)
    if not name.strip():
        raise OptionError("The path of the input is empty. (`input`)")
    with explaining(f"Cannot read {name}"):
        if name.startswith("table:"):
            frame = open_named(spark, table := name.removeprefix("table:"), options.as_of)
            table_format = None
            # A catalog may take names, such as sales@v1, that it cannot describe.
            with suppress(AnalysisException):
                table_format = format_of_table(spark, table)
            return _versioned(frame, table_format, options, input_folders(frame))
        if table_format := format_of_folder(folder := locate(spark, name)):
            return _versioned(open_folder(folder, table_format, options.as_of), table_format, options, [str(folder)])
        if options.as_of is not None:
            raise OptionError(f"{name} is not a Delta or Iceberg table, so it has no earlier versions. (`as_of`)")
        files = InputFiles(spark, name)
        format = options.format or files.detect_format()
        if format == "archive":
            archives = Archives(files, options)
            frame, detected = read_text(archives, archives.options)
            detected |= {"format": "text", "sheet": archives.sheet, "encoding": options.encoding}
        elif options.sheet:
            raise OptionError(f"{name} is not a workbook or a zip archive, so it has no `sheet`.")
        else:
            frame, detected = read_text(files, options) if format == "text" else (_read_typed(files, format), {})
    return Source(frame, {"format": format, "files": len(files.files), **detected}, files.roots)


def _versioned(frame: DataFrame, table_format: str | None, options: ReadOptions, paths: list[str]) -> Source:
    detected = {"format": "table", "table_format": table_format, "as_of": options.as_of}
    return Source(frame, {key: value for key, value in detected.items() if value is not None}, paths)


def _read_typed(files: InputFiles, format: str) -> DataFrame:
    if format != "json":
        files.keep_table_files()
    with explaining(f"Cannot read {files.name}", _ADVICE[format]):
        # Without merging, Spark takes one file's columns for all and drops the others.
        frame = files.load(format, mode="FAILFAST") if format == "json" else files.load(format, mergeSchema="true")
    if not frame.columns:
        raise InputError(f"{files.name} is empty.")
    return frame
