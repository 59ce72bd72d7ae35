"""A result folder: Parquet tables, `run.json` and `_SUCCESS`. This module opens one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.failures import explaining
from sparkmine.errors import InputError
from sparkmine.storage.filesystem import HadoopPath, escape_glob
from sparkmine.storage.small_tables import SmallTable

FORMAT_VERSION = 2
RUN_FILE, SUCCESS_FILE = "run.json", "_SUCCESS"
_FORMAT_KEYS = ("format_version", "kind", "sparkmine", "created", "model", "tables", "files")
_MOST_RUN_BYTES = 64 << 20


@dataclass(frozen=True)
class SavedResult:
    folder: HadoopPath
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
            files = sorted(_data_files(folder).items())
            return SmallTable.of_parquet([(folder / file).read(size) for file, size in files])
        except Py4JJavaError, OSError, pa.ArrowException:
            raise InputError(f"{self.folder} is damaged: its table {name}/ cannot be read.") from None

    def has_table(self, name: str) -> bool:
        return name in self.run["tables"]


def table_bytes(table: HadoopPath) -> int | None:
    """Add up the sizes of a table's data files. A lost or cut file changes the sum."""
    return sum(_data_files(table).values()) if table.exists() else None


def _data_files(table: HadoopPath) -> dict[str, int]:
    return {file: status.getLen() for file, status in table.entries().items() if file.endswith(".parquet")}


def read_run(folder: HadoopPath) -> dict[str, Any] | None:
    """Read `run.json`, or give None if the folder has none of ours."""
    file = folder / RUN_FILE
    if not file.exists():
        return None
    # Without this, a run.json that was opened and saved again would fail Hadoop's own checksum.
    file.fs = (file.fs.getChildFileSystems() or [file.fs])[0] if file.scheme == "file" else file.fs
    try:
        run = json.loads(file.read(_MOST_RUN_BYTES))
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
    if not (folder / SUCCESS_FILE).exists():
        raise InputError(f"{path} is incomplete: it has no {SUCCESS_FILE}. Run the job again.")
    for name, size in run["tables"].items():
        if table_bytes(folder / name) != size:
            raise InputError(f"{path} is damaged: files of its table {name}/ are missing or have changed.")
    return SavedResult(folder, run)
