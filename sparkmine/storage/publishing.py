"""Build a result in a hidden folder beside its destination, and then move it in whole."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from sparkmine.engine.classic import Py4JError
from sparkmine.engine.failures import explaining, plain_errors
from sparkmine.errors import InputError, OptionError, without_secrets
from sparkmine.storage.paths.locating import locate
from sparkmine.storage.paths.location import SUCCESS_FILE, Location, escape_glob
from sparkmine.storage.replacing import Attempt, attempts, discard, mend, move_in
from sparkmine.storage.results import FORMAT_VERSION, RUN_FILE, SavedResult, open_result, read_run, table_bytes
from sparkmine.storage.small_tables import SmallTable
from sparkmine.version import __version__

_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600
_BEGUN = "_sparkmine"
"""Marks a folder that is written in place, so that a retry may finish it."""


def input_folders(data: object) -> list[str]:
    """Name the folders that a DataFrame is read from, for `Destination` to protect."""
    files = data.inputFiles() if isinstance(data, DataFrame) else []
    return sorted({unquote(file).rpartition("/")[0] for file in files})


def held_result(spark: SparkSession, path: str, kind: str) -> SavedResult | None:
    """Give the folder's result, if it is whole and of this kind."""
    with suppress(InputError):
        # Checking the destination also mends what a killed run has left.
        Destination(spark, path, kind, overwrite=False)
    with suppress(InputError), open_result(spark, path) as result:
        return result if result.run["kind"] == kind and str(result.folder) == str(locate(spark, path)) else None
    return None


class Draft:
    """A result folder that is being written."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.run: dict[str, Any] = {}
        """What `run.json` will hold, beside the format's own fields."""
        self.tables: list[str] = []

    def write_table(self, name: str, table: DataFrame | SmallTable) -> None:
        if isinstance(table, SmallTable) and self.folder.names_files:
            (self.folder / f"{name}/part-00000.parquet").write(table.parquet())
            self.write_text(f"{name}/{SUCCESS_FILE}", "")
        else:
            frame = table.frame(self.folder.spark).coalesce(1) if isinstance(table, SmallTable) else table
            frame.write.mode("overwrite").parquet(f"{self.folder}/{name}")
        self.tables.append(name)

    def table(self, name: str) -> DataFrame:
        return self.folder.spark.read.parquet(escape_glob(f"{self.folder}/{name}"))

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
            self.folder = locate(spark, path)
            if not self.folder.name:
                raise InputError(f"The `output` cannot be the root folder, {path}.")
            mend(self.folder)
            self._check()

    def draft(self) -> AbstractContextManager[Draft]:
        """Publish what the body writes. If the body fails, the destination stays as it was."""
        return self._beside() if self.folder.names_files else self._in_place()

    @contextmanager
    def _beside(self) -> Iterator[Draft]:
        attempt, trial = Attempt.new(self.folder), Attempt.new(self.folder).sibling("draft")
        draft = Draft(attempt.sibling("draft"))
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
            discard(trial, draft.folder)
            raise
        try:
            with self._explaining():
                self._check()
                move_in(attempt, overwrite=self._overwrite)
        except InputError as refusal:
            with self._explaining():
                if attempt.sibling("leaving").exists() or attempt.sibling("entering").exists():
                    raise InputError(f"{refusal} The next run to this `output` will finish publishing.") from None
                if not draft.folder.exists():
                    raise
                draft.write_text(SUCCESS_FILE, "")
                mend(self.folder)
            raise InputError(f"{refusal} The finished result is kept in {draft.folder}") from None
        self._clean_up()

    @contextmanager
    def _in_place(self) -> Iterator[Draft]:
        draft = Draft(self.folder)
        with self._explaining():
            draft.write_text(_BEGUN, "")
        with plain_errors():
            yield draft
            self._write_run(draft)
            draft.write_text(SUCCESS_FILE, "")

    def _explaining(self) -> Any:
        return explaining(f"Cannot write {self._name}", " Check that `output` is in a folder you may write in.")

    def _check(self) -> None:
        if not self.folder.exists():
            return
        if not self.folder.names_files:
            if (self.folder / SUCCESS_FILE).exists() or not (self.folder / _BEGUN).exists():
                raise InputError(
                    f"{self._name} already exists, and Spark Connect cannot replace a folder on {self.folder.scheme} "
                    "safely. Choose another `output`."
                )
            return
        if not self._overwrite:
            raise InputError(f"{self._name} already exists. Choose another `output`, or set `overwrite`.")
        for source in self._sources:
            if f"{locate(self.folder.spark, source).real()}/".startswith(f"{self.folder.real()}/"):
                raise InputError(f"{self._name} holds this run's input or model, so `overwrite` will not replace it.")
        names = (sizes := self.folder.entries()).keys()
        run = read_run(self.folder) if names else {"kind": self._kind}
        if run is None or run["kind"] != self._kind:
            raise InputError(f"{self._name} is not a {self._kind} result, so `overwrite` will not replace it.")
        foreign = names - {*run.get("files", ()), RUN_FILE, SUCCESS_FILE, _BEGUN, ".DS_Store"}
        # Some object stores keep a folder whose files have all been moved away.
        if foreign := {name for name in foreign if (self.folder / name).entries() or sizes[name] is not None}:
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

    def _clean_up(self) -> None:
        """Delete the replaced result, and unfinished drafts too old to belong to a run that is still going."""
        with suppress(Py4JError):
            found = attempts(self.folder)
            drafts = (each.sibling("draft") for each in found["draft"] if each.age > _ABANDONED_AFTER_SECONDS)
            discard(*(each.sibling("previous") for each in found["previous"]), *(d for d in drafts if not read_run(d)))
