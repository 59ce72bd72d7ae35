"""Paths through the driver's JVM and Hadoop's FileSystem."""

import os
from contextlib import closing
from itertools import count, takewhile
from typing import Any

from pyspark.sql import SparkSession

from sparkmine.storage.paths.location import Location

_CHUNK_BYTES = 8 << 20
"""The most that goes to or from the JVM in one call, which copies it several times."""


class HadoopPath(Location):
    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark = spark
        conf = spark._jsparkSession.sessionState().newHadoopConf()
        self._path_class = self._hadoop("fs.Path")
        self._codecs = self._hadoop("io.compress.CompressionCodecFactory")(conf)
        self._system = (unqualified := self._path_class(path)).getFileSystem(conf)
        super().__init__(spark, self._system.makeQualified(unqualified).toString())

    def exists(self) -> bool:
        return bool(self._system.exists(self._path))

    def real(self) -> str:
        return f"file:{os.path.realpath(self._path.toUri().getPath())}" if self.scheme == "file" else str(self)

    def glob(self) -> list[str]:
        return sorted(status.getPath().toString() for status in self._system.globStatus(self._path) or [])

    def entries(self) -> dict[str, int | None]:
        found = self._system.listStatus(self._path) if self.exists() else []
        return {each.getPath().getName(): each.getLen() if each.isFile() else None for each in found}

    def head(self, size: int) -> bytes:
        codec = self._codecs.getCodec(self._path)
        with (
            closing(self._system.open(self._path)) as raw,
            closing(codec.createInputStream(raw) if codec else raw) as stream,
        ):
            chunks = (bytes(stream.readNBytes(min(_CHUNK_BYTES, size - at))) for at in range(0, size, _CHUNK_BYTES))
            return b"".join(takewhile(bool, chunks))

    def content(self) -> bytes:
        if self._system.getFileStatus(self._path).isDirectory():
            return b"".join((self / name).content() for name in sorted(self.entries()) if name.startswith("part-"))
        # Without this, a file that was opened and saved again would fail Hadoop's own checksum.
        children = self._system.getChildFileSystems() if self.scheme == "file" else None
        with closing((children or [self._system])[0].open(self._path)) as stream:
            return b"".join(takewhile(bool, (bytes(stream.readNBytes(_CHUNK_BYTES)) for _ in count())))

    def write(self, content: bytes) -> None:
        with closing(self._system.create(self._path)) as stream:
            for start in range(0, len(content), _CHUNK_BYTES):
                stream.write(content[start : start + _CHUNK_BYTES])

    def move_to(self, target: Location) -> None:
        new_path = self._path_class(str(target))
        if self.moves_atomically:
            context = self._hadoop("fs.FileContext").getFileContext(self._path.toUri(), self._system.getConf())
            gateway: Any = self.spark.sparkContext._gateway
            context.rename(self._path, new_path, gateway.new_array(self._hadoop("fs.Options$Rename"), 0))
        # Many connectors have no FileContext. FileSystem.rename would nest this folder in an existing target.
        elif target.exists() or not self._system.rename(self._path, new_path):
            raise OSError(f"Cannot move {self} to {target}")

    def delete(self) -> None:
        self._system.delete(self._path, True)

    @property
    def _path(self) -> Any:
        return self._path_class(str(self))

    def _hadoop(self, name: str) -> Any:
        # One look-up by full name: each dot of jvm.org.apache... is a round trip.
        return getattr(self.spark._jvm, f"org.apache.hadoop.{name}")
