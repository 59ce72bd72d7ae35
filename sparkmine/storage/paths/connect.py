"""Paths on the server of Spark Connect, whose client can only read and write DataFrames."""

import os
import pickle
import posixpath
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkmine.engine.failures import shown
from sparkmine.engine.worker import map_in_arrow
from sparkmine.storage.paths.location import SUCCESS_FILE, Location, escape_glob

_USUAL_LINE_BYTES = 16


def connect_path(spark: SparkSession, path: str) -> Location:
    scheme, authority, rest = re.match(r"(?:([a-zA-Z][\w+.-]*):(?=/))?(//[^/]*)?(.*)", path, re.DOTALL).groups("")  # type: ignore[union-attr]
    if not scheme or (scheme != "file" and not authority.strip("/")):
        start = f"{scheme}:/" if scheme else "/" * rest.startswith("/")
        return connect_path(spark, f"{_qualified(spark, start)}/{rest.lstrip('/')}")
    url = f"{scheme}:{authority.rstrip('/')}{posixpath.normpath(rest or '/')}"
    return (MountedPath if scheme == "file" else ConnectPath)(spark, url)


def _qualified(spark: SparkSession, start: str) -> str:
    """Learn the server's working folder or its root, from the full name in its error about a missing file."""
    name = uuid.uuid4().hex
    try:
        spark.read.text(start + name).inputFiles()
    except AnalysisException as error:
        if found := re.search(rf"exist: (.*)/{name}", str(error)):
            return found[1]
        raise
    raise FileExistsError(start + name)


class ConnectPath(Location):
    """It sees no names that start with a dot or an underscore, unless it is asked for one."""

    names_files = False

    def exists(self) -> bool:
        return self._files(escape_glob(str(self))) is not None

    def glob(self) -> list[str]:
        if (files := self._files(str(self))) is None:
            return []
        return sorted(re.sub("^file:/+", "file:/", unquote(each)) for each in files.inputFiles()) or [str(self)]

    def entries(self) -> dict[str, int | None]:
        files = self._files(escape_glob(str(self)))
        found = [] if files is None else files.select("path", "length").collect()
        below = ((row.path.removeprefix(str(self)).lstrip("/").partition("/"), row.length) for row in found)
        return {name: None if slash else size for (name, slash, _), size in below}

    def head(self, size: int) -> bytes:
        lines = self.spark.read.text(escape_glob(str(self)), lineSep="\n")
        for most in (size // _USUAL_LINE_BYTES + 1, size):
            found = lines.select(F.substring(F.col("value").cast("binary"), 1, size)).take(most)
            if len(start := b"".join(row[0] + b"\n" for row in found)) >= size:
                return start[:size]
            if len(found) < most:
                break
        return start[:-1]

    def content(self) -> bytes:
        files = self.spark.read.format("binaryFile").load(escape_glob(str(self)))
        return b"".join(row.content for row in sorted(files.select("path", "content").collect()))

    def write(self, content: bytes) -> None:
        rows = self.spark.createDataFrame(pa.table({"value": [content.decode()]})).coalesce(1)
        if self.name == SUCCESS_FILE:
            # Writing no rows leaves only this mark.
            rows.withColumn("none", F.lit(0)).limit(0).write.partitionBy("none").mode("append").text(str(self.parent))
        else:
            rows.write.mode("overwrite").text(str(self), compression="none")

    def _files(self, pattern: str) -> DataFrame | None:
        files = self.spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        try:
            return files if files.columns else None
        except AnalysisException as error:
            if error.getCondition() != "PATH_NOT_FOUND":
                raise
            return None


class MountedPath(ConnectPath):
    """A file: path. Spark needs every executor to see it, so a task can do what the client cannot."""

    names_files = True

    def real(self) -> str:
        return f"file:{self._in_a_task(os.path.realpath)}"

    def entries(self) -> dict[str, int | None]:
        return self._in_a_task(_entries)

    def write(self, content: bytes) -> None:
        self._in_a_task(_write, content)

    def move_to(self, target: Location) -> None:
        self._in_a_task(_move, shown(str(target)))

    def delete(self) -> None:
        self._in_a_task(_delete)

    def _in_a_task(self, action: Callable[..., Any], *arguments: Any) -> Any:
        path = Path(shown(str(self)))

        def work(_: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            try:
                outcome = action(path, *arguments)
            except OSError as error:
                outcome = error
            yield pa.record_batch({"outcome": [pickle.dumps(outcome)]})

        outcome = pickle.loads(map_in_arrow(self.spark.range(0, 1, 1, 1), work, "outcome binary").collect()[0][0])
        if isinstance(outcome, OSError):
            raise outcome
        return outcome


def _entries(folder: Path) -> dict[str, int | None]:
    """Leave out Hadoop's checksum files, as Hadoop does."""
    found = [each for each in folder.iterdir() if not each.match(".*.crc")] if folder.is_dir() else []
    return {each.name: each.stat().st_size if each.is_file() else None for each in found}


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _move(source: Path, target: str) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"Cannot move {source} to {target}, which exists")
    source.rename(target)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
