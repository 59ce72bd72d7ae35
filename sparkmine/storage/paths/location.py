"""What can be done with a path, whichever way Spark is reached."""

import re
from abc import ABC, abstractmethod
from copy import copy
from typing import Self

from pyspark.sql import SparkSession

SUCCESS_FILE = "_SUCCESS"
_ATOMIC_SCHEMES = {"file", "hdfs", "viewfs", "webhdfs"}


class Location(ABC):
    """A fully qualified path."""

    names_files = True
    """Whether a file can be given its name, moved and deleted. If not, `write` makes a folder with one file in it."""

    def __init__(self, spark: SparkSession, url: str) -> None:
        self.spark, self._url = spark, url
        self.scheme = url.partition(":")[0]

    def __str__(self) -> str:
        return self._url

    def __truediv__(self, name: str) -> Self:
        return self.at(f"{self._url.removesuffix('/')}/{name}")

    def at(self, url: str) -> Self:
        """Give another path on the same file system."""
        other = copy(self)
        other._url = url
        return other

    @property
    def name(self) -> str:
        """Empty for the root."""
        return re.sub(r"^[^:]*:(//[^/]*)?", "", self._url).rpartition("/")[2]

    @property
    def parent(self) -> Self:
        above = self.at(self._url.removesuffix(self.name).removesuffix("/"))
        return above if above.name else self.at(f"{above}/")

    @property
    def moves_atomically(self) -> bool:
        """An object store moves a folder file by file."""
        return self.scheme in _ATOMIC_SCHEMES

    def matches(self) -> list[str]:
        """Return the path itself where it exists, and otherwise what it matches as a glob."""
        return [str(self)] if self.exists() else self.glob()

    def real(self) -> str:
        """Follow links, so that two spellings of one folder compare equal."""
        return self._url

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def glob(self) -> list[str]: ...

    @abstractmethod
    def entries(self) -> dict[str, int | None]:
        """Give the size of each file in this folder, and None for each folder. One that is not there has none."""

    @abstractmethod
    def head(self, size: int) -> bytes:
        """Return the file's first bytes, decompressed as Spark would."""

    @abstractmethod
    def content(self) -> bytes:
        """Return the whole of a small file, as `write` has left it."""

    @abstractmethod
    def write(self, content: bytes) -> None: ...

    def move_to(self, target: Location) -> None:
        """Rename a file or folder, or fail if the target exists."""
        raise NotImplementedError

    def delete(self) -> None:
        raise NotImplementedError


def escape_glob(path: str) -> str:
    """Spark takes every path for a glob, so a name such as `sales [1].csv` needs escapes."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)
