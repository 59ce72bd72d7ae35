"""Which files a path stands for, and what format they have."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkmine.columns import column
from sparkmine.engine.classic import Py4JJavaError
from sparkmine.engine.failures import explaining, shown
from sparkmine.engine.progress import log
from sparkmine.errors import InputError, without_secrets
from sparkmine.storage.paths.locating import locate
from sparkmine.storage.paths.location import escape_glob

_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")
_FORMAT_OF_SUFFIX = {".parquet": "parquet", ".orc": "orc", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_FORMAT_OF_START = {
    rb"PAR1": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "archive",
    rb"ORC[\x00-\x08\x0a-\x1f].*\x00": "orc",
    rb'[\s\xef\xbb\xbf\[]*\{\s*"[^"]*"\s*:': "json",
}


class TextFiles(Protocol):
    """Files that can be read as lines of text."""

    spark: SparkSession
    name: str
    files: list[str]

    def head(self, file: str, size: int) -> bytes: ...

    def lines(self, files: list[str] | None = None, **options: str) -> DataFrame:
        """Give each line as `value`, with its `file`, the `offset` of its split, and its key=value `folders`."""


def suffix(file: str) -> str:
    """Return a file's extension in lower case, compression aside."""
    return PurePosixPath(re.sub(r"\.(gz|bz2|zst)$", "", file.lower())).suffix


class InputFiles:
    """The files under a file, folder or glob. Empty ones and Spark's hidden ones are left out."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark, self.name = spark, path
        self._location = locate(spark, path)
        self.roots = self._location.matches()
        if not self.roots:
            raise InputError(f"There is no file or folder at {path}. (`input`)")
        self._loaded, self._nested = self._fewest_paths(), True
        self._base, self._listing = self._loaded[0], self.load("text")
        urls = self._listing.inputFiles()
        self.files = sorted(unquote(url) for url in urls if not url.rpartition("/")[2].startswith(("_", "~$")))
        if not self.files:
            raise InputError(f"{path} holds no data. Spark skips files whose names start with _ or a dot.")
        has_folders = bool(set(map(shown, self.roots)) - set(map(shown, self.files)))
        if has_folders or suffix(self.files[0]) in (".parquet", ".orc"):
            self._refuse_versioned_table()
        if has_folders:
            self._refuse_mixed_kinds()
            # Spark makes columns of key=value folders only when it is not told to recurse.
            self._nested = len(self._loaded) > 1 or not all("=" in self._below(file).parent.name for file in self.files)

    def _fewest_paths(self) -> list[str]:
        """Spark lists many paths with a job of one task each, so a glob for all of a folder becomes that folder."""
        if len(self.roots) > 1 and len({root.rpartition("/")[0] for root in self.roots}) == 1:
            folder = self._location.at(self.roots[0]).parent
            if len(folder.entries()) == len(self.roots):
                return [str(folder)]
        return self.roots

    def _below(self, file: str) -> PurePosixPath:
        return PurePosixPath(shown(file).removeprefix(shown(self._base)).lstrip("/"))

    def _refuse_versioned_table(self) -> None:
        """Look for a table's log in every folder above the files, partitions aside."""
        folders = {file.rpartition("/")[0] for file in self.files} | {self._location.at(self.roots[0]).real()}
        above = {folder[: slash.start()] for folder in folders for slash in re.finditer(r"(?<![:/])(/|$)", folder)}
        for folder in above:
            if "=" in folder.rpartition("/")[2] and folder not in self.roots:
                continue
            # A user may be allowed to read the input but not the folders above it.
            with suppress(Py4JJavaError, PySparkException):
                if any(self._location.at(f"{escape_glob(folder)}/{name}").glob() for name in _TABLE_LOGS):
                    raise InputError(
                        f"{self.name} has files of the Delta, Hudi or Iceberg table {shown(folder)}, which also hold "
                        "deleted rows. Give that folder itself, or name it as table:db.name."
                    )

    def keep_table_files(self) -> None:
        """Narrow a folder to what Spark reads as a table: its key=value subfolders, or else its own files."""
        if self.roots != [str(self._location)]:
            return
        tops = {file: self._below(file).parts[:2] for file in self.files}
        kept = [file for file, top in tops.items() if len(top) == 2 and "=" in top[0]]
        kept = kept or [file for file, top in tops.items() if len(top) < 2]
        if kept and (left_out := sorted(tops.keys() - kept)):
            log.warning(
                "As in Spark, files such as %s are no part of %s, and %d are left out. To read all, give %s/*",
                self._below(left_out[0]),
                *without_secrets([self.name, len(left_out), self.name.rstrip("/")]),
            )
            self.files, self._nested = kept, False
            self._loaded = sorted({f"{self._base}/{tops[file][0]}" for file in kept})

    def _refuse_mixed_kinds(self) -> None:
        suffixes = sorted({suffix(file) for file in self.files if suffix(file)[1:].isalpha()})
        if len(suffixes) > 1:
            raise InputError(
                f"{self.name} holds files of several kinds ({', '.join(suffixes)}). "
                f"Choose some with a glob, such as {self.name.rstrip('/')}/*{suffixes[0]}*."
            )

    def load(self, format: str, files: list[str] | None = None, **options: str) -> DataFrame:
        """Open all the input, or some of its files, with one of Spark's readers."""
        reader = self.spark.read.format(format).options(
            recursiveFileLookup=self._nested, ignoreCorruptFiles=False, **options
        )
        if not self._nested:
            reader = reader.option("basePath", self._base)
        return reader.load([escape_glob(path) for path in files or self._loaded])

    def lines(self, files: list[str] | None = None, **options: str) -> DataFrame:
        # Where the first listing will do, the files are not listed again.
        raw = self._listing if self._nested and not files and not options else self.load("text", files, **options)
        return raw.select(
            "value",
            F.col("_metadata.file_path").alias("file"),
            F.col("_metadata.file_block_start").alias("offset"),
            F.struct(*map(column, raw.columns[1:])).alias("folders"),
        )

    def head(self, file: str, size: int) -> bytes:
        with explaining(f"Cannot read {shown(file)}"):
            return self._location.at(file).head(size)

    def detect_format(self) -> str:
        for file in self.files:
            if start := self.head(file, 512):
                break
        else:
            raise InputError(f"{self.name} is empty.")
        if start.startswith(b"\x1f\x8b"):
            raise InputError(f"{shown(file)} is gzipped. Give it a name that ends in .gz.")
        for pattern, format in _FORMAT_OF_START.items():
            if re.match(pattern, start, re.DOTALL):
                return format
        return _FORMAT_OF_SUFFIX.get(suffix(file), "text")
