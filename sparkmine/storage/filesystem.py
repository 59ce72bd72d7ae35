"""Paths on any file system that Spark can read, through Hadoop's FileSystem."""

import os
import re
from contextlib import closing
from copy import copy
from itertools import takewhile
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sparkmine.engine.progress import log
from sparkmine.errors import InputError, without_secrets

_CHUNK_BYTES = 8 << 20
"""The most that goes to or from the JVM in one call, which copies it several times."""


class HadoopPath:
    """A fully qualified path. `jpath` and `fs` are the JVM's Path and FileSystem."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark = spark
        if getattr(spark, "_jvm", None) is None:
            raise InputError(f"Spark Connect cannot open {without_secrets(path)}. Pass a DataFrame, or name a table.")
        if "://" in path and without_secrets(path) != path:
            _protect_password(spark, path)
        conf = spark._jsparkSession.sessionState().newHadoopConf()
        self._path_class = self._hadoop("fs.Path")
        self._codecs = self._hadoop("io.compress.CompressionCodecFactory")(conf)
        unqualified = self._path_class(path)
        try:
            self.fs = unqualified.getFileSystem(conf)
        except Py4JJavaError as error:
            if "No FileSystem for scheme" not in str(error) and "ClassNotFoundException" not in str(error):
                raise
            scheme = path.partition(":")[0]
            raise InputError(f"Spark has no connector for {scheme}: paths. Add its jars with --packages.") from None
        self.jpath = self.fs.makeQualified(unqualified)
        self.scheme: str = self.jpath.toUri().getScheme()

    def __str__(self) -> str:
        return str(self.jpath.toString())

    def __truediv__(self, name: str) -> HadoopPath:
        return self.at(f"{self}/{name}")

    def at(self, path: str) -> HadoopPath:
        """Give another path on the same file system."""
        other = copy(self)
        other.jpath = self._path_class(path)
        return other

    def exists(self) -> bool:
        return bool(self.fs.exists(self.jpath))

    def real(self) -> str:
        """Follow local links, so that two spellings of one folder compare equal."""
        return f"file:{os.path.realpath(self.jpath.toUri().getPath())}" if self.scheme == "file" else str(self)

    def entries(self) -> dict[str, Any]:
        """Give Hadoop's status of each file and folder in this folder, by name."""
        return {status.getPath().getName(): status for status in self.fs.listStatus(self.jpath)}

    def matches(self) -> list[str]:
        """Return the path itself where it exists, and otherwise what it matches as a glob."""
        if self.exists():
            return [str(self)]
        return sorted(status.getPath().toString() for status in self.fs.globStatus(self.jpath) or [])

    def read(self, size: int) -> bytes:
        """Return the file's first bytes, decompressed as Spark would."""
        codec = self._codecs.getCodec(self.jpath)
        with (
            closing(self.fs.open(self.jpath)) as raw,
            closing(codec.createInputStream(raw) if codec else raw) as stream,
        ):
            chunks = (bytes(stream.readNBytes(min(_CHUNK_BYTES, size - at))) for at in range(0, size, _CHUNK_BYTES))
            return b"".join(takewhile(bool, chunks))

    def write(self, content: bytes) -> None:
        with closing(self.fs.create(self.jpath)) as stream:
            for start in range(0, len(content), _CHUNK_BYTES):
                stream.write(content[start : start + _CHUNK_BYTES])

    def move_to(self, target: HadoopPath) -> None:
        """Rename a file or folder, or fail if the target exists."""
        try:
            context = self._hadoop("fs.FileContext").getFileContext(self.jpath.toUri(), self.fs.getConf())
        except Py4JJavaError:
            # Many connectors have no FileContext. FileSystem.rename would nest this folder in an existing target.
            if target.exists() or not self.fs.rename(self.jpath, target.jpath):
                raise OSError(f"Cannot move {self} to {target}") from None
        else:
            gateway: Any = self.spark.sparkContext._gateway
            context.rename(self.jpath, target.jpath, gateway.new_array(self._hadoop("fs.Options$Rename"), 0))

    def delete(self) -> None:
        self.fs.delete(self.jpath, True)

    def _hadoop(self, name: str) -> Any:
        # One look-up by full name: each dot of jvm.org.apache... is a round trip.
        return getattr(self.spark._jvm, f"org.apache.hadoop.{name}")


def _protect_password(spark: SparkSession, url: str) -> None:
    """Hadoop takes a query string, or an odd password, for part of the host's or the file's name, and shows it."""
    if without_secrets(url) != re.sub(r"(?<=://)[^\s/:@]*:[^\s/@?#]*@", "", url, count=1):
        raise InputError(
            f"Spark cannot use the query string or password in the URL of {without_secrets(url)}. "
            "Take it out, and set the connector's credentials with --conf spark.hadoop.fs.*."
        )
    log.warning("Spark's own log is turned off, since it would show the password in a URL.")
    spark.sparkContext.setLogLevel("OFF")


def escape_glob(path: str) -> str:
    """Spark takes every path for a glob, so a name such as `sales [1].csv` needs escapes."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)
