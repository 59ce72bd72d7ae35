"""Build a result folder beside its place, and then move it in whole."""

import json
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from sparkmine.errors import InputError, OptionError
from sparkmine.storage.filesystem import CHUNK_BYTES, HadoopPath, escape_glob
from sparkmine.storage.results import (
    FORMAT_VERSION,
    RUN_FILE,
    SUCCESS_FILE,
    child,
    entries,
    open_result,
    read_run,
    table_bytes,
)
from sparkmine.storage.small_tables import SmallTable
from sparkmine.version import __version__

_ATOMIC_SCHEMES = {"file", "hdfs", "viewfs", "webhdfs"}
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600
_URL_SECRETS = re.compile(r"(?<=://)[^\s/:@]*:[^\s@]*@|(?<=://)([^\s?]*)\?\S*=\S*")


def without_secrets(value: Any) -> Any:
    """Take passwords and query strings out of every URL in a value that is bound for JSON."""
    if isinstance(value, dict):
        return {key: without_secrets(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(each) for each in value]
    if isinstance(value, str):
        return _URL_SECRETS.sub(r"\1", _URL_SECRETS.sub(r"\1", value))
    return value


def input_folders(data: object) -> list[str]:
    """Name the folders that a DataFrame is read from, for `Destination` to protect."""
    files = data.inputFiles() if isinstance(data, DataFrame) else []
    return sorted({unquote(file).rpartition("/")[0] for file in files})


def holds_result(spark: SparkSession, path: str, kind: str) -> str | None:
    """Give the folder's full name if it holds a whole result of this kind."""
    with suppress(InputError):
        # Checking the place also restores a result that a dead run had moved out.
        Destination(spark, path, kind, overwrite=False)
    with suppress(InputError), open_result(spark, path) as result:
        return str(result.folder) if result.run["kind"] == kind else None
    return None


class Draft:
    """A result folder that is being written."""

    def __init__(self, folder: HadoopPath) -> None:
        self.folder = folder
        self.run: dict[str, Any] = {}
        """What `run.json` will hold, beside the format's own fields."""
        self.tables: list[str] = []

    def write_table(self, name: str, table: DataFrame | SmallTable) -> None:
        if isinstance(table, SmallTable):
            write_file(child(self.folder, f"{name}/part-00000.parquet"), table.parquet())
            self.write_text(f"{name}/{SUCCESS_FILE}", "")
        else:
            table.write.parquet(f"{self.folder}/{name}")
        self.tables.append(name)

    def count_rows(self, name: str) -> int:
        return self.folder.spark.read.parquet(escape_glob(f"{self.folder}/{name}")).count()

    def write_text(self, name: str, text: str) -> None:
        write_file(child(self.folder, name), text.encode())


def write_file(file: HadoopPath, content: bytes) -> None:
    stream = file.fs.create(file.jpath)
    try:
        for start in range(0, len(content), CHUNK_BYTES):
            stream.write(content[start : start + CHUNK_BYTES])
    finally:
        stream.close()


class Destination:
    """Where a result will go. Making one checks the place, so do that before any work."""

    def __init__(
        self, spark: SparkSession, path: str, kind: str, *, overwrite: bool, sources: Sequence[str] = ()
    ) -> None:
        if not path.strip():
            raise OptionError("The path of the `output` is empty.")
        self._name, self._kind, self._overwrite, self._sources = (without_secrets(path), kind, overwrite, sources)
        self.folder = HadoopPath(spark, path)
        if self.folder.jpath.getParent() is None:
            raise InputError(f"The `output` cannot be the root folder, {self._name}.")
        self._parent = HadoopPath(spark, self.folder.jpath.getParent().toString())
        self._prefix = f".{self.folder.jpath.getName()}.sparkmine-"
        self._restore()
        self._check()

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Publish what the body writes. If it fails, the place stays as it was."""
        draft = Draft(self._sibling("draft"))
        try:
            self._make(draft.folder)
            yield draft
            self._seal(draft)
            self._check()
            self._move_in(draft.folder)
        finally:
            _delete(draft.folder)
        self._sweep()

    def _check(self) -> None:
        if not self.folder.exists():
            return
        if not self._overwrite:
            raise InputError(f"{self._name} already exists. Choose another `output`, or set `overwrite`.")
        for source in self._sources:
            if f"{_real(HadoopPath(self.folder.spark, source))}/".startswith(f"{_real(self.folder)}/"):
                raise InputError(f"{self._name} holds this run's input or model, so `overwrite` will not replace it.")
        names = entries(self.folder).keys()
        run = read_run(self.folder) if names else {"kind": self._kind}
        if run is None or run["kind"] != self._kind:
            raise InputError(f"{self._name} is not a {self._kind} result, so `overwrite` will not replace it.")
        if foreign := names - {*run.get("files", ()), RUN_FILE, SUCCESS_FILE, ".DS_Store"}:
            raise InputError(f"{self._name} also holds {min(foreign)}, which `overwrite` would delete. Move it first.")

    def _make(self, folder: HadoopPath) -> None:
        try:
            made = folder.fs.mkdirs(folder.jpath)
        except Py4JJavaError:
            made = False
        if not made:
            raise InputError(f"Cannot write beside {self._name}. Check that `output` is in a folder you may write in.")

    def _seal(self, draft: Draft) -> None:
        tables = {name: table_bytes(draft.folder, name) for name in draft.tables}
        if None in tables.values():
            raise OSError(f"A table was deleted from {draft.folder} while the result was being written.")
        run = {
            "format_version": FORMAT_VERSION,
            "kind": self._kind,
            "sparkmine": __version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            **{key: value if key == "model" else without_secrets(value) for key, value in draft.run.items()},
            "tables": tables,
            "files": sorted(entries(draft.folder)),
        }
        draft.write_text(RUN_FILE, json.dumps(run, indent=2, ensure_ascii=False) + "\n")
        if self._moves_atomically:
            draft.write_text(SUCCESS_FILE, "")

    def _move_in(self, draft: HadoopPath) -> None:
        if self.folder.exists():
            _rename(self.folder, self._sibling("previous"))
        try:
            _rename(draft, self.folder)
        except Py4JJavaError:
            if self.folder.exists() and self._moves_atomically:
                raise InputError(
                    f"Another run has just published {self._name}. This one's result is dropped."
                ) from None
            self._restore()
            raise
        if not self._moves_atomically:
            # An object store moves file by file, so the mark must come after them all.
            write_file(child(self.folder, SUCCESS_FILE), b"")

    def _restore(self) -> None:
        """Bring back the old result of a run that died between moving it out and moving the new one in."""
        if not self.folder.exists():
            whole = [old for old, _ in self._siblings("previous") if child(old, SUCCESS_FILE).exists()]
            if whole:
                _rename(whole[-1], self.folder)

    def _sweep(self) -> None:
        for old, _ in self._siblings("previous"):
            _delete(old)
        # A younger draft may belong to a run that is still going.
        for draft, age in self._siblings("draft"):
            if age > _ABANDONED_AFTER_SECONDS:
                _delete(draft)

    @property
    def _moves_atomically(self) -> bool:
        return self.folder.fs.getScheme() in _ATOMIC_SCHEMES

    def _sibling(self, role: str) -> HadoopPath:
        return child(self._parent, f"{self._prefix}{role}-{int(time.time())}-{uuid.uuid4().hex[:8]}")

    def _siblings(self, role: str) -> list[tuple[HadoopPath, float]]:
        """List our own leftovers, oldest first, with their ages in seconds."""
        pattern = re.compile(re.escape(self._prefix + role) + r"-(\d+)-[0-9a-f]{8}")
        names = sorted(entries(self._parent)) if self._parent.exists() else []
        return [(child(self._parent, m[0]), time.time() - int(m[1])) for m in map(pattern.fullmatch, names) if m]


def _real(path: HadoopPath) -> str:
    """Follow local links, so that two spellings of one folder compare equal."""
    return str(path.fs.pathToFile(path.jpath).getCanonicalPath() if path.fs.getScheme() == "file" else path)


def _rename(source: HadoopPath, target: HadoopPath) -> None:
    """FileSystem.rename would nest the source in a target that exists. FileContext refuses."""
    jvm: Any = source.spark._jvm
    gateway: Any = source.spark.sparkContext._gateway
    context = getattr(jvm, "org.apache.hadoop.fs.FileContext").getFileContext(source.jpath.toUri(), source.fs.getConf())
    no_options = gateway.new_array(getattr(jvm, "org.apache.hadoop.fs.Options$Rename"), 0)
    context.rename(source.jpath, target.jpath, no_options)


def _delete(folder: HadoopPath) -> None:
    if folder.exists():
        # The mark goes first, so that a half-deleted folder is never taken for a whole one.
        folder.fs.delete(child(folder, SUCCESS_FILE).jpath, False)
        folder.fs.delete(folder.jpath, True)
