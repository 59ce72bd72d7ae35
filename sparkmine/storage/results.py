"""A result folder: Parquet tables, `run.json` and `_SUCCESS`. This module opens one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from sparkmine.errors import InputError
from sparkmine.storage.filesystem import HadoopPath, escape_glob
from sparkmine.storage.small_tables import SmallTable

FORMAT_VERSION = 1
RUN_FILE, SUCCESS_FILE = "run.json", "_SUCCESS"
_FORMAT_KEYS = ("format_version", "kind", "sparkmine", "created", "model", "tables", "files")
_MOST_RUN_BYTES = 64 << 20


@dataclass(frozen=True)
class SavedResult:
    folder: HadoopPath
    run: dict[str, Any]

    @property
    def summary(self) -> dict[str, Any]:
        """What the model itself recorded."""
        return {key: value for key, value in self.run.items() if key not in _FORMAT_KEYS}

    def table(self, name: str) -> DataFrame:
        return self.folder.spark.read.parquet(escape_glob(f"{self.folder}/{name}"))

    def small_table(self, name: str) -> SmallTable:
        folder = child(self.folder, name)
        try:
            files = sorted(_data_files(folder).items())
            return SmallTable.of_parquet([folder.head(f"{folder}/{file}", size) for file, size in files])
        except Py4JJavaError, OSError, pa.ArrowException:
            raise InputError(f"{self.folder} is damaged: its table {name}/ cannot be read.") from None

    def has_table(self, name: str) -> bool:
        return name in self.run["tables"]


def child(folder: HadoopPath, name: str) -> HadoopPath:
    return HadoopPath(folder.spark, f"{folder}/{name}")


def entries(folder: HadoopPath) -> dict[str, Any]:
    """Give Hadoop's status of each file and folder in a folder, by name."""
    return {status.getPath().getName(): status for status in folder.fs.listStatus(folder.jpath)}


def table_bytes(folder: HadoopPath, name: str) -> int | None:
    """Add up the sizes of a table's data files. A lost or cut file changes the sum."""
    table = child(folder, name)
    return sum(_data_files(table).values()) if table.exists() else None


def _data_files(table: HadoopPath) -> dict[str, int]:
    return {file: status.getLen() for file, status in entries(table).items() if file.endswith(".parquet")}


def read_run(folder: HadoopPath) -> dict[str, Any] | None:
    """Read `run.json`, or give None if the folder has none of ours."""
    file = child(folder, RUN_FILE)
    if not file.exists():
        return None
    # Without this, a run.json that was opened and saved again would fail Hadoop's own checksum.
    file.fs = file.fs.getRawFileSystem() if file.fs.getScheme() == "file" else file.fs
    try:
        run = json.loads(file.head(str(file), _MOST_RUN_BYTES))
    except ValueError:
        return None
    return run if isinstance(run, dict) and {"format_version", "kind", "tables"} <= run.keys() else None


@contextmanager
def open_result(spark: SparkSession, path: str) -> Iterator[SavedResult]:
    """Check that a result is whole. A part that the body then misses is reported as damage."""
    folder = HadoopPath(spark, path)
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
    if not child(folder, SUCCESS_FILE).exists():
        raise InputError(f"{path} is incomplete: it has no {SUCCESS_FILE}. Run the job again.")
    for name, size in run["tables"].items():
        if table_bytes(folder, name) != size:
            raise InputError(f"{path} is damaged: files of its table {name}/ are missing or have changed.")
    try:
        yield SavedResult(folder, run)
    except KeyError as error:
        raise InputError(f"{path} is damaged: its {RUN_FILE} lacks {error}.") from None
