"""Let tasks read Parquet with pyarrow, which is several times faster than receiving the rows from the JVM.

It applies only where the rows are certain to be Spark's: plain columns of plain types, straight from files on
a local or mounted disk, with no filter, computed column or cache in between.
"""

import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.engine.schemas import arrow_schema
from sparkmine.engine.tasks import is_classic
from sparkmine.errors import InputError

SETTING = "spark.sparkmine.directParquet"
_PARQUET = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
_PLAIN = T.BooleanType | T.IntegralType | T.FloatType | T.DoubleType
_SETTINGS_THAT_CHANGE_ROWS = (
    "spark.sql.files.ignoreCorruptFiles",
    "spark.sql.files.ignoreMissingFiles",
    "spark.sql.parquet.fieldId.read.enabled",
    "spark.sql.caseSensitive",
)
_HARMLESS_OPTIONS = {"path", "paths", "mergeschema", "pathglobfilter", "recursivefilelookup", "basepath"}
_NARROWER = {
    pa.int16(): [pa.uint8()],
    pa.int32(): [pa.int8(), pa.int16(), pa.uint16()],
    pa.int64(): [pa.int8(), pa.int16(), pa.int32(), pa.uint32()],
    pa.float64(): [pa.float32()],
    pa.string(): [pa.large_string(), pa.string_view()],
}
"""The other stored types that Spark and pyarrow both read as each type, with the same values."""
_FOOTER_BYTES = 4096
_BATCH_ROWS, _BATCH_BYTES = 1 << 16, 16 << 20


@dataclass(frozen=True)
class ParquetScan:
    files: list[str]
    stamps: list[tuple[int, int]]
    """Each file's size, and a checksum of its end."""
    columns: list[str]
    """The name in the files of each field of the schema."""
    schema: pa.Schema

    def read(self, task: int, tasks: int) -> Iterator[pa.RecordBatch]:
        """Read the row groups whose middles lie in this task's share of all the bytes."""
        ends = np.cumsum([size for size, _ in self.stamps])
        low, high = (int(ends[-1]) * edge // tasks for edge in (task, task + 1))
        for number in range(np.searchsorted(ends, low, side="right"), len(ends)):
            start = int(ends[number]) - self.stamps[number][0]
            if start >= high:
                break
            yield from self._read_file(number, low - start, high - start)

    def _read_file(self, number: int, low: int, high: int) -> Iterator[pa.RecordBatch]:
        path, stamp = self.files[number], self.stamps[number]
        try:
            if _stamp(path) != stamp:
                raise InputError(f"{path} changed while it was being mined.")
            with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True) as file:
                yield from self._read_row_groups(file, low / stamp[0], high / stamp[0])
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {path}: {error}. If Spark itself can, set {SETTING} to false.") from None

    def _read_row_groups(self, file: pq.ParquetFile, low: float, high: float) -> Iterator[pa.RecordBatch]:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        sizes = np.array([group.total_byte_size + 1 for group in groups])
        middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        own = [int(group) for group in np.flatnonzero((middles >= low) & (middles < high))]
        if not own:
            return
        # As in Spark, letter case does not matter, and a column that a file lacks is null.
        in_file = {name.lower(): name for name in file.schema_arrow.names}
        names = [in_file.get(name.lower()) for name in self.columns]
        row_bytes = max(8 * len(names), sizes.sum() // max(1, file.metadata.num_rows))
        rows = int(np.clip(_BATCH_BYTES // row_bytes, 16, _BATCH_ROWS))
        wanted = [name for name in dict.fromkeys(names) if name is not None]
        for batch in file.iter_batches(rows, own, wanted, use_threads=False):
            columns = [
                pa.nulls(batch.num_rows, field.type) if name is None else batch[name].cast(field.type)
                for name, field in zip(names, self.schema, strict=True)
            ]
            yield pa.record_batch(columns, schema=self.schema)


def bare_scan(frame: DataFrame) -> ParquetScan | None:
    """Describe the frame as a scan that pyarrow can do, if it is one."""
    spark = frame.sparkSession
    if str(spark.conf.get(SETTING, "true")).lower() != "true" or not (selection := _plain_selection(frame)):
        return None
    plan, columns = selection
    if plan.nodeName() != "LogicalRelation" or not all(_is_plain(f.dataType) for f in frame.schema):
        return None
    relation = plan.relation()
    if relation.getClass().getSimpleName() != "HadoopFsRelation" or not _is_plain_parquet(relation, columns):
        return None
    if any(str(spark.conf.get(name)).lower() == "true" for name in _SETTINGS_THAT_CHANGE_ROWS):
        return None
    if not (files := _local_files(relation, spark._jvm)):
        return None
    schema = pa.schema([field.with_nullable(True) for field in arrow_schema(frame.schema)])
    try:
        if all(_reads_as_in_spark(file, columns, schema) for file in files):
            return ParquetScan(files, [_stamp(file) for file in files], columns, schema)
    except OSError, pa.ArrowException:
        pass
    return None


def _plain_selection(frame: DataFrame) -> tuple[Any, list[str]] | None:
    """Give the plan's node that the columns are taken from as they are, and its names for them.

    Give None if a column is computed, or if the plan cannot be seen, as under Spark Connect.
    """
    if not is_classic(frame.sparkSession) or not frame.columns:
        return None
    plan: Any = frame._jdf.queryExecution().optimizedPlan()
    if plan.nodeName() != "Project":
        return plan, frame.columns
    names, expressions = [], plan.projectList()
    for position in range(expressions.size()):
        expression = expressions.apply(position)
        source = expression.child() if expression.nodeName() == "Alias" else expression
        if source.nodeName() != "AttributeReference":
            return None
        names.append(source.name())
    return plan.child(), names


def _local_files(relation: Any, jvm: Any) -> list[str]:
    """List the files as Spark's scan does. `inputFiles` also names files that the scan leaves out."""
    no_filters = getattr(getattr(jvm, "scala.collection.immutable.Nil$"), "MODULE$")
    folders, files = relation.location().listFiles(no_filters, no_filters), []
    for folder in range(folders.size()):
        statuses = folders.apply(folder).files()
        for position in range(statuses.size()):
            if not (url := statuses.apply(position).getPath().toString()).startswith("file:/"):
                return []
            files.append(url.removeprefix("file:"))
    return sorted(files)


def _reads_as_in_spark(file: str, columns: list[str], schema: pa.Schema) -> bool:
    """pyarrow converts between types that Spark refuses or converts otherwise, so each file's own types count."""
    stored = pq.read_schema(file)
    types = {field.name.lower(): field.type for field in stored}
    pairs = zip(map(str.lower, columns), schema.types, strict=True)
    return len(types) == len(stored) and all(_holds(wanted, types.get(name, wanted)) for name, wanted in pairs)


def _holds(wanted: pa.DataType, stored: pa.DataType) -> bool:
    if pa.types.is_list(stored) or pa.types.is_large_list(stored):
        return pa.types.is_list(wanted) and _holds(wanted.value_type, stored.value_type)
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    return stored == wanted or stored in _NARROWER.get(wanted, ())


def _is_plain(kind: T.DataType) -> bool:
    kind = kind.elementType if isinstance(kind, T.ArrayType) else kind
    return isinstance(kind, _PLAIN) or kind == T.StringType()


def _is_plain_parquet(relation: Any, columns: list[str]) -> bool:
    options = {name.lower() for name in relation.options().keys().mkString("\n").split("\n") if name}
    if relation.options().get("ignoreCorruptFiles").contains("false"):
        options.discard("ignorecorruptfiles")
    stored = T.StructType.fromJson(json.loads(relation.dataSchema().json()))
    # Folders, not files, hold a partition column's values; the catalog holds a column's default.
    in_folders = {name.lower() for name in relation.partitionSchema().fieldNames()}
    in_files = {f.name for f in stored if f.name.lower() not in in_folders and "EXISTS_DEFAULT" not in f.metadata}
    return (
        relation.fileFormat().getClass().getName() == _PARQUET
        and options <= _HARMLESS_OPTIONS
        and in_files.issuperset(columns)
        # pyarrow would take a dot for the path to a nested field.
        and not any("." in name for name in columns)
    )


def _stamp(path: str) -> tuple[int, int]:
    """Identify a file by its content. Its time may differ between machines that each have a copy."""
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _FOOTER_BYTES))
        return size, zlib.crc32(file.read())
