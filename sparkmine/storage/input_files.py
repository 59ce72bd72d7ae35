"""Which files a path stands for, and what format they have."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from sparkmine.errors import InputError
from sparkmine.storage.filesystem import HadoopPath, escape_glob

_FORMAT_OF_SUFFIX = {".parquet": "parquet", ".orc": "orc", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_FORMAT_OF_START = {
    rb"PAR1": "parquet",
    rb"ORC[\x00-\x08\x0a-\x1f].*\x00": "orc",
    rb'[\s\xef\xbb\xbf\[]*\{\s*"[^"]*"\s*:': "json",
}
_UNREADABLE_STARTS = {
    b"PK\x03\x04": "is an Excel workbook or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "is gzipped. Give it a name that ends in .gz",
}


@contextmanager
def explaining_failures(name: str, advice: str = "") -> Iterator[None]:
    """Turn a failure of Spark or Hadoop to read `name` into one message with the innermost cause."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        trace = str(error)
        causes = re.findall(r"^(?:Caused by)?: (?:[\w.$]+: )?(.+)", trace, re.MULTILINE) or [trace]
        cause = causes[-1].splitlines()[0][:300].replace("`", "'").rstrip(". ")
        file = re.search(r"(?:reading file|footer for file):? (\S+?)\.?\s", trace)
        raise InputError(f"Cannot read {shown(unquote(file[1])) if file else name}: {cause}.{advice}") from error


def shown(file: str) -> str:
    """Spell a qualified path as a user would."""
    return re.sub(r"^file:/+", "/", file)


def suffix(file: str) -> str:
    """Return a file's extension in lower case, compression aside."""
    return PurePosixPath(re.sub(r"\.(gz|bz2|zst)$", "", file.lower())).suffix


class InputFiles:
    """The files under a file, folder or glob. Empty ones and Spark's hidden ones are left out."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark = spark
        self.name = path
        with explaining_failures(path):
            self._location = HadoopPath(spark, path)
            self.roots = self._location.matches()
            if not self.roots:
                raise InputError(f"There is no file or folder at {path}. (`input`)")
            # Spark lists many paths with a job of one task each, but lists their folder at once.
            self._loaded = [self._location.folder()] if self._location.is_all_of_folder(self.roots) else self.roots
            self._nested = True
            self._listing = self.load("text")
            self.files = sorted(unquote(uri) for uri in self._listing.inputFiles())
        if not self.files:
            raise InputError(f"{path} holds no data. Spark skips files whose names start with _ or a dot.")
        folders = set(map(shown, self.roots)) - set(map(shown, self.files))
        if folders:
            self._check_folders(folders)
        if folders and len(self._loaded) == 1:
            # Spark makes columns of key=value folders only when it is not told to recurse.
            below = (PurePosixPath(shown(file).removeprefix(shown(self._loaded[0]))) for file in self.files)
            self._nested = not all("=" in file.parent.name for file in below)

    def _check_folders(self, folders: set[str]) -> None:
        roots = [root for root in self.roots if shown(root) in folders]
        if any(self._location.holds(root, log) for root in roots for log in ("_delta_log", ".hoodie")):
            raise InputError(
                f"{self.name} is a Delta or Hudi table, whose files also hold deleted rows. Name it as table:db.name."
            )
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
        if files and not self._nested:
            reader = reader.option("basePath", self._loaded[0])
        return reader.load([escape_glob(path) for path in files or self._loaded])

    def lines(self, files: list[str] | None = None, **options: str) -> DataFrame:
        """Open the input as text, without listing it again where the first listing will do."""
        if self._nested and not files and not options:
            return self._listing
        return self.load("text", files, **options)

    def head(self, file: str, size: int) -> bytes:
        with explaining_failures(shown(file)):
            return self._location.head(file, size)

    def detect_format(self) -> str:
        for file in self.files:
            if start := self.head(file, 512):
                break
        else:
            raise InputError(f"{self.name} is empty.")
        for magic, problem in _UNREADABLE_STARTS.items():
            if start.startswith(magic):
                raise InputError(f"{shown(file)} {problem}.")
        for pattern, format in _FORMAT_OF_START.items():
            if re.match(pattern, start, re.DOTALL):
                return format
        return _FORMAT_OF_SUFFIX.get(suffix(file), "text")
