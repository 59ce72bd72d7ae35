"""A result folder: Parquet tables, `run.json` and `_SUCCESS`. This module opens one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.classic import Py4JJavaError
from sparkmine.engine.failures import explaining
from sparkmine.errors import InputError
from sparkmine.storage.paths.locating import locate
from sparkmine.storage.paths.location import SUCCESS_FILE, Location, escape_glob
from sparkmine.storage.replacing import stand_in
from sparkmine.storage.small_tables import SmallTable

FORMAT_VERSION = 2
RUN_FILE = "run.json"
_FORMAT_KEYS = ("format_version", "kind", "sparkmine", "created", "model", "tables", "files")


@dataclass(frozen=True)
class SavedResult:
    folder: Location
    run: dict[str, Any]

    @property
    def version(self) -> int:
        """The format that it was written in, from 1 to FORMAT_VERSION."""
        return int(self.run["format_version"])

    @property
    def summary(self) -> dict[str, Any]:
        """What the model itself recorded."""
        return {key: value for key, value in self.run.items() if key not in _FORMAT_KEYS}

    def table(self, name: str) -> DataFrame:
        return self.folder.spark.read.parquet(escape_glob(f"{self.folder}/{name}"))

    def small_table(self, name: str) -> SmallTable:
        folder = self.folder / name
        try:
            return SmallTable.of_parquet([(folder / file).content() for file in sorted(_data_files(folder))])
        except Py4JJavaError, OSError, pa.ArrowException:
            raise InputError(f"{self.folder} is damaged: its table {name}/ cannot be read.") from None

    def has_table(self, name: str) -> bool:
        return name in self.run["tables"]


def table_bytes(table: Location) -> int | None:
    """Add up the sizes of a table's data files. A lost or cut file changes the sum."""
    return sum(_data_files(table).values()) if table.exists() else None


def _data_files(table: Location) -> dict[str, int]:
    return {file: size or 0 for file, size in table.entries().items() if file.endswith(".parquet")}


def read_run(folder: Location) -> dict[str, Any] | None:
    """Read `run.json`, or give None if the folder has none of ours."""
    file = folder / RUN_FILE
    if not file.exists():
        return None
    try:
        run = json.loads(file.content())
    except ValueError:
        return None
    return run if isinstance(run, dict) and {"format_version", "kind", "tables"} <= run.keys() else None


@contextmanager
def open_result(spark: SparkSession, path: str) -> Iterator[SavedResult]:
    """Check that a result is whole. A key of `run.json` that the body then misses is reported as damage."""
    with explaining(f"Cannot read {path}"):
        result = _whole_result(spark, path)
        try:
            yield result
        except KeyError as error:
            raise InputError(f"{path} is damaged: its {RUN_FILE} lacks {error}.") from None


def _whole_result(spark: SparkSession, path: str) -> SavedResult:
    folder = locate(spark, path)
    # A run that is replacing the result, or was killed at it, keeps a whole one beside it.
    is_marked = (folder / SUCCESS_FILE).exists()
    if not is_marked and (sibling := stand_in(folder)):
        folder, is_marked = sibling, True
    if not folder.exists():
        raise InputError(f"There is no result at {path}.")
    run = read_run(folder)
    if run is None:
        raise InputError(f"{path} is not a sparkmine result, or is damaged: it has no readable {RUN_FILE}.")
    if not isinstance(run["format_version"], int) or run["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {run['format_version']}, and this sparkmine reads up to {FORMAT_VERSION}. "
            "Upgrade sparkmine."
        )
    if not is_marked:
        raise InputError(f"{path} is incomplete: it has no {SUCCESS_FILE}. Run the job again.")
    for name, size in run["tables"].items():
        if table_bytes(folder / name) != size:
            raise InputError(f"{path} is damaged: files of its table {name}/ are missing or have changed.")
    return SavedResult(folder, run)
