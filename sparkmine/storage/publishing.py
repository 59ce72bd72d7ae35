"""Build a result in a hidden folder beside its destination, and then move it in whole."""

import json
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from py4j.protocol import Py4JError
from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.failures import explaining, plain_errors
from sparkmine.errors import InputError, OptionError, without_secrets
from sparkmine.storage.filesystem import HadoopPath, escape_glob
from sparkmine.storage.results import FORMAT_VERSION, RUN_FILE, SUCCESS_FILE, open_result, read_run, table_bytes
from sparkmine.storage.small_tables import SmallTable
from sparkmine.version import __version__

_ATOMIC_SCHEMES = {"file", "hdfs", "viewfs", "webhdfs"}
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600


def input_folders(data: object) -> list[str]:
    """Name the folders that a DataFrame is read from, for `Destination` to protect."""
    files = data.inputFiles() if isinstance(data, DataFrame) else []
    return sorted({unquote(file).rpartition("/")[0] for file in files})


def holds_result(spark: SparkSession, path: str, kind: str) -> str | None:
    """Give the folder's full name if it holds a whole result of this kind."""
    with suppress(InputError):
        # Checking the destination also restores a result that a killed run had moved out.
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
            (self.folder / f"{name}/part-00000.parquet").write(table.parquet())
            self.write_text(f"{name}/{SUCCESS_FILE}", "")
        else:
            table.write.parquet(f"{self.folder}/{name}")
        self.tables.append(name)

    def count_rows(self, name: str) -> int:
        return self.folder.spark.read.parquet(escape_glob(f"{self.folder}/{name}")).count()

    def write_text(self, name: str, text: str) -> None:
        (self.folder / name).write(text.encode())


class Destination:
    """Where a result will go. Making one checks the path, so do that before any work."""

    def __init__(
        self, spark: SparkSession, path: str, kind: str, *, overwrite: bool, sources: Sequence[str] = ()
    ) -> None:
        if not path.strip():
            raise OptionError("The path of the `output` is empty.")
        self._name, self._kind, self._overwrite, self._sources = path, kind, overwrite, sources
        with self._explaining():
            self.folder = HadoopPath(spark, path)
            if self.folder.jpath.getParent() is None:
                raise InputError(f"The `output` cannot be the root folder, {path}.")
            self._parent = self.folder / ".."
            self._prefix = f".{self.folder.jpath.getName()}.sparkmine-"
            self._restore()
            self._check()

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Publish what the body writes. If the body fails, the destination stays as it was."""
        draft, trial = Draft(self._sibling("draft")), self._sibling("draft")
        try:
            # Publishing writes and renames, so try both before the work starts.
            with self._explaining():
                (trial / "trial").write(b"")
                trial.move_to(draft.folder)
                (draft.folder / "trial").delete()
            with plain_errors():
                yield draft
                self._write_run(draft)
        except BaseException:
            _delete(trial, draft.folder)
            raise
        try:
            with self._explaining():
                self._check()
                self._move_in(draft)
        except InputError as refusal:
            with self._explaining():
                if not draft.folder.exists():
                    raise
                draft.write_text(SUCCESS_FILE, "")
                self._restore()
            raise InputError(f"{refusal} The finished result is kept in {draft.folder}") from None
        self._clean_up()

    def _explaining(self) -> Any:
        return explaining(f"Cannot write {self._name}", " Check that `output` is in a folder you may write in.")

    def _check(self) -> None:
        if not self.folder.exists():
            return
        if not self._overwrite:
            raise InputError(f"{self._name} already exists. Choose another `output`, or set `overwrite`.")
        for source in self._sources:
            if f"{HadoopPath(self.folder.spark, source).real()}/".startswith(f"{self.folder.real()}/"):
                raise InputError(f"{self._name} holds this run's input or model, so `overwrite` will not replace it.")
        names = self.folder.entries().keys()
        run = read_run(self.folder) if names else {"kind": self._kind}
        if run is None or run["kind"] != self._kind:
            raise InputError(f"{self._name} is not a {self._kind} result, so `overwrite` will not replace it.")
        if foreign := names - {*run.get("files", ()), RUN_FILE, SUCCESS_FILE, ".DS_Store"}:
            raise InputError(f"{self._name} also holds {min(foreign)}, which `overwrite` would delete. Move it first.")

    def _write_run(self, draft: Draft) -> None:
        tables = {name: table_bytes(draft.folder / name) for name in draft.tables}
        if None in tables.values():
            raise OSError(f"A table was deleted from {draft.folder} while the result was being written.")
        run = {
            "format_version": FORMAT_VERSION,
            "kind": self._kind,
            "sparkmine": __version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            **{key: value if key == "model" else without_secrets(value) for key, value in draft.run.items()},
            "tables": tables,
            "files": sorted(draft.folder.entries()),
        }
        draft.write_text(RUN_FILE, json.dumps(run, indent=2, ensure_ascii=False) + "\n")

    def _move_in(self, draft: Draft) -> None:
        # An object store moves file by file, so there _SUCCESS is written once they have all arrived.
        is_atomic = self.folder.scheme in _ATOMIC_SCHEMES
        if is_atomic:
            draft.write_text(SUCCESS_FILE, "")
        if self._overwrite and self.folder.exists():
            self._move_out()
        draft.folder.move_to(self.folder)
        if not is_atomic:
            (self.folder / SUCCESS_FILE).write(b"")

    def _move_out(self) -> None:
        self.folder.move_to(self._sibling("previous"))

    def _restore(self) -> None:
        """Bring back the old result of a run that failed between moving it out and moving the new one in."""
        if not self.folder.exists():
            whole = [old for old, _ in self._siblings("previous") if (old / SUCCESS_FILE).exists()]
            if whole:
                whole[-1].move_to(self.folder)

    def _clean_up(self) -> None:
        """Delete the replaced result, and unfinished drafts too old to belong to a run that is still going."""
        with suppress(Py4JError):
            drafts = (draft for draft, age in self._siblings("draft") if age > _ABANDONED_AFTER_SECONDS)
            _delete(*(old for old, _ in self._siblings("previous")), *(each for each in drafts if not read_run(each)))

    def _sibling(self, role: str) -> HadoopPath:
        return self._parent / f"{self._prefix}{role}-{int(time.time())}-{uuid.uuid4().hex[:8]}"

    def _siblings(self, role: str) -> list[tuple[HadoopPath, float]]:
        """List this destination's hidden folders of one role, oldest first, with their ages in seconds."""
        pattern = re.compile(re.escape(self._prefix + role) + r"-(\d+)-[0-9a-f]{8}")
        names = sorted(self._parent.entries()) if self._parent.exists() else []
        return [(self._parent / m[0], time.time() - int(m[1])) for m in map(pattern.fullmatch, names) if m]


def _delete(*folders: HadoopPath) -> None:
    """A failure to tidy up must not hide the outcome of the run."""
    for folder in folders:
        with suppress(Py4JError):
            # _SUCCESS goes first, so that a half-deleted folder is never taken for a whole one.
            (folder / SUCCESS_FILE).delete()
            folder.delete()
