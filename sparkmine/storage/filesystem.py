"""Paths on any file system that Spark can read, through Hadoop's FileSystem."""

import re
from itertools import takewhile
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sparkmine.errors import InputError

CHUNK_BYTES = 8 << 20
"""The most that goes to or from the JVM in one call, which copies it several times."""


class HadoopPath:
    """A fully qualified path. `jpath` and `fs` are the JVM's Path and FileSystem."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark = spark
        jvm: Any = getattr(spark, "_jvm", None)
        if jvm is None:
            raise InputError(f"Spark Connect cannot open {path}. Pass a DataFrame, or name a table.")
        self._conf = spark._jsparkSession.sessionState().newHadoopConf()
        # One look-up by full name: each dot of jvm.org.apache... is a round trip.
        self._path_class = getattr(jvm, "org.apache.hadoop.fs.Path")
        self._codecs = getattr(jvm, "org.apache.hadoop.io.compress.CompressionCodecFactory")(self._conf)
        unqualified = self._path_class(path)
        try:
            self.fs = unqualified.getFileSystem(self._conf)
        except Py4JJavaError as error:
            if "No FileSystem for scheme" not in str(error) and "ClassNotFoundException" not in str(error):
                raise
            scheme = path.partition(":")[0]
            raise InputError(f"Spark has no connector for {scheme}: paths. Add its jars with --packages.") from None
        self.jpath = self.fs.makeQualified(unqualified)

    def __str__(self) -> str:
        return str(self.jpath.toString())

    def exists(self) -> bool:
        return bool(self.fs.exists(self.jpath))

    def matches(self) -> list[str]:
        """Return the path itself where it exists, and otherwise what it matches as a glob."""
        if self.exists():
            return [str(self)]
        return sorted(status.getPath().toString() for status in self.fs.globStatus(self.jpath) or [])

    def folder(self) -> str:
        return str(self.jpath.getParent().toString())

    def is_all_of_folder(self, matches: list[str]) -> bool:
        """Say whether this glob's several matches are everything in its folder."""
        if len(matches) < 2 or {match.rpartition("/")[0] for match in matches} != {self.folder()}:
            return False
        return len(self.fs.listStatus(self.jpath.getParent())) == len(matches)

    def holds(self, folder: str, name: str) -> bool:
        """Say whether a folder on this file system has an entry of that name."""
        return bool(self.fs.exists(self._path_class(folder, name)))

    def head(self, file: str, size: int) -> bytes:
        """Return the first bytes of a file on this file system, decompressed as Spark would."""
        path = self._path_class(file)
        codec = self._codecs.getCodec(path)
        stream = self.fs.open(path)
        try:
            if codec is not None:
                stream = codec.createInputStream(stream)
            starts = range(0, size, CHUNK_BYTES)
            chunks = (bytes(stream.readNBytes(min(CHUNK_BYTES, size - start))) for start in starts)
            return b"".join(takewhile(bool, chunks))
        finally:
            stream.close()


def escape_glob(path: str) -> str:
    """Spark takes every path for a glob, so a name such as `sales [1].csv` needs escapes."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)
