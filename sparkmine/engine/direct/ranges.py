"""Have the executors' JVM fetch ranges of bytes, from any file system that Spark can read, with Spark's credentials.

Spark's own `binaryFile` source reads whole files only, and takes three times as long.
"""

import io
import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

_PIECE_BYTES = 15 << 20
"""Each piece opens the file anew, and is copied several times on its way."""
_REQUESTS = "array<struct<url: string, file: int, part: int, start: long, size: long, stop: long>>"


class Range(NamedTuple):
    url: str
    file: int
    part: int
    """Consecutive ranges of one file and part arrive together."""
    start: int
    stop: int


def fetch_ranges(spark: SparkSession, by_task: Sequence[Sequence[Range]]) -> DataFrame:
    """Give a frame with a partition for each task, whose batches `parts_in` takes."""
    requests = [json.dumps([piece for each in ranges for piece in _pieces(each)]) for ranges in by_task]
    # Built in the JVM, since a Python RDD would start a second worker for each task.
    rdd = spark.sparkContext._jsc.parallelize(requests, len(requests)).rdd()
    texts = spark._jsparkSession.createDataset(rdd, _jvm(spark, "org.apache.spark.sql.Encoders").STRING())
    pieces = DataFrame(texts.toDF(), spark).select(F.inline(F.from_json("value", _REQUESTS)))
    return pieces.select("file", "part", "start", _read_bytes(pieces).alias("bytes"))


def _pieces(whole: Range) -> Iterator[dict[str, Any]]:
    for start in range(whole.start, whole.stop, _PIECE_BYTES) or [whole.start]:
        size = min(_PIECE_BYTES, whole.stop - start)
        yield {
            "url": whole.url,
            "file": whole.file,
            "part": whole.part,
            "start": start,
            "size": size,
            "stop": start + size,
        }


def _read_bytes(pieces: DataFrame) -> Column:
    """Open, seek, read and close, as one of the expressions that Spark builds its own encoders from."""
    spark = pieces.sparkSession
    as_scala = _jvm(spark, "org.apache.spark.api.python.PythonUtils")

    def catalyst(name: str) -> Any:
        return _jvm(spark, f"org.apache.spark.sql.catalyst.expressions.{name}")

    def type_of(name: str) -> Any:
        java_class = _jvm(spark, "org.apache.spark.util.Utils").classForName(name, True, False)
        return _jvm(spark, "org.apache.spark.sql.types.ObjectType")(java_class)

    def new(name: str, *arguments: Any) -> Any:
        kind, no_outer_class = type_of(name), _jvm(spark, "scala.Option").empty()
        given = as_scala.toSeq(list(arguments)), as_scala.toSeq([])
        return catalyst("objects.NewInstance")(kind.cls(), *given, False, kind, no_outer_class)

    def call(target: Any, method: str, kind: Any, *arguments: Any) -> Any:
        given = as_scala.toSeq(list(arguments)), as_scala.toSeq([])
        # Not deterministic, so that the optimizer neither repeats nor moves the call.
        return catalyst("objects.Invoke")(target, method, kind, *given, False, False, False)

    def text(value: str) -> Any:
        return catalyst("Literal")(value, type_of("java.lang.String"))

    url, start, size, stop = (pieces._jdf.resolve(name) for name in ("url", "start", "size", "stop"))
    wrapper = "org.apache.spark.util.SerializableConfiguration"
    sent = spark.sparkContext._jsc.broadcast(_jvm(spark, wrapper)(spark._jsparkSession.sessionState().newHadoopConf()))
    settings = call(
        catalyst("Literal")(sent, type_of("org.apache.spark.broadcast.Broadcast")), "value", type_of(wrapper)
    )
    settings = call(settings, "value", type_of("org.apache.hadoop.conf.Configuration"))
    path = new("org.apache.hadoop.fs.Path", call(url, "toString", type_of("java.lang.String")))
    system = call(path, "getFileSystem", type_of("org.apache.hadoop.fs.FileSystem"), settings)
    builder = type_of("org.apache.hadoop.fs.FutureDataInputStreamBuilder")
    opening = call(system, "openFile", builder, path)
    # Told nothing, S3's connector would fetch far past the end of each piece.
    opening = call(opening, "opt", builder, text("fs.option.openfile.read.policy"), text("random"))
    for name, place in (("start", start), ("end", stop)):
        opening = call(opening, "optLong", builder, text(f"fs.option.openfile.split.{name}"), place)
    opened = call(opening, "build", type_of("java.util.concurrent.CompletableFuture"))
    stream = call(opened, "join", type_of("org.apache.hadoop.fs.FSDataInputStream"))
    # This calls `seek` as if it were a setter, and gives the stream back.
    stream = catalyst("objects.InitializeJavaBean")(stream, as_scala.toScalaMap({"seek": start}))
    stream = new("org.apache.spark.network.util.LimitedInputStream", stream, size)
    binary = _jvm(spark, "org.apache.spark.sql.types.DataTypes").BinaryType
    content = call(new("org.apache.commons.io.input.AutoCloseInputStream", stream), "readAllBytes", binary)
    return Column(_jvm(spark, "org.apache.spark.sql.classic.ExpressionUtils").column(content))


def _jvm(spark: SparkSession, name: str) -> Any:
    return getattr(spark._jvm, name)


class FilePart(io.RawIOBase):
    """A file of which only some ranges are there."""

    def __init__(self, pieces: Sequence[tuple[int, pa.Buffer]]) -> None:
        self._pieces, self._starts, self._at = pieces, [start for start, _ in pieces], pieces[0][0]

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._starts[-1] + self._pieces[-1][1].size)[whence]
        return self._at

    def read(self, size: int = -1) -> Any:
        found = []
        for start, piece in self._pieces[max(0, bisect_right(self._starts, self._at) - 1) :]:
            if size and start <= self._at < start + piece.size:
                found.append(memoryview(piece)[self._at - start :][: size if size > 0 else None])
                self._at, size = self._at + len(found[-1]), size - len(found[-1])
        return found[0] if len(found) == 1 else b"".join(found)


def parts_in(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, int, FilePart]]:
    """Give the number of each file and of each of its parts, and the part."""
    rows = (
        row for batch in batches for row in zip(*batch.select(range(3)).to_pydict().values(), batch[3], strict=True)
    )
    for (file, part), pieces in groupby(rows, lambda row: row[:2]):
        yield file, part, FilePart([(start, content.as_buffer()) for *_, start, content in pieces])
