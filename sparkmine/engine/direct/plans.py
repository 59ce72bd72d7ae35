"""Recognise a query plan that only chooses, renames and filters the columns of Parquet files."""

import json
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.engine.direct.decoding import Selection
from sparkmine.engine.direct.predicates import Call, NotPlain, column_name, elements, scalar, translate
from sparkmine.engine.schemas import arrow_schema

_PARQUET = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
_PLAIN = T.BooleanType | T.IntegralType | T.FloatType | T.DoubleType
_SETTINGS_THAT_CHANGE_ROWS = (
    "spark.sql.files.ignoreCorruptFiles",
    "spark.sql.files.ignoreMissingFiles",
    "spark.sql.parquet.fieldId.read.enabled",
    "spark.sql.caseSensitive",
)
_HARMLESS_OPTIONS = {"path", "paths", "mergeschema", "pathglobfilter", "recursivefilelookup", "basepath"}


class File(NamedTuple):
    url: str
    size: int
    constants: dict[str, pa.Scalar]
    """The values that its key=value folders give."""


def plain_scan(frame: DataFrame) -> tuple[Selection, list[File]]:
    """Raise NotPlain for any other plan."""
    spark = frame.sparkSession
    plan, columns, conditions = frame._jdf.queryExecution().optimizedPlan(), frame.columns, []
    if plan.nodeName() == "Project":
        sources = (each.child() if each.nodeName() == "Alias" else each for each in elements(plan.projectList()))
        plan, columns = plan.child(), list(map(column_name, sources))
    if plan.nodeName() == "Filter":
        plan, conditions = plan.child(), list(_conjuncts(plan.condition()))
    if not columns or plan.nodeName() != "LogicalRelation" or not _is_plain_parquet(relation := plan.relation()):
        raise NotPlain
    if any(str(spark.conf.get(name)).lower() == "true" for name in _SETTINGS_THAT_CHANGE_ROWS):
        raise NotPlain
    fields = {field.name: field for field in T.StructType.fromJson(json.loads(relation.schema().json()))}
    in_folders = list(relation.partitionSchema().fieldNames())
    has_dates = spark.conf.get("spark.sql.parquet.datetimeRebaseModeInRead") == "CORRECTED"

    @cache
    def type_of(name: str) -> pa.DataType:
        # pyarrow would take a dot for the path to a nested field. The catalog, not the file, holds a default.
        if name not in fields or "." in name or "EXISTS_DEFAULT" in fields[name].metadata:
            raise NotPlain
        kind = fields[name].dataType
        if not (_is_plain(kind) or isinstance(kind, T.DecimalType) or (has_dates and kind == T.DateType())):
            raise NotPlain
        return arrow_schema(T.StructType().add(name, kind))[0].type

    on_folders = [each for each in conditions if set(_names(each)) <= set(in_folders)]
    on_rows = [each for each in conditions if not set(_names(each)) <= set(in_folders)]
    if not all(each.deterministic() and "subquery" not in each.toString().lower() for each in on_folders):
        raise NotPlain
    tests = [translate(each, type_of) for each in on_rows]
    predicate = reduce(lambda one, other: Call("and_kleene", (one, other)), tests) if tests else None
    read = {name: type_of(name) for name in [*columns, *(name for each in on_rows for name in _names(each))]}
    schema = pa.schema(zip(frame.columns, map(type_of, columns), strict=True))
    stored = {name: kind for name, kind in read.items() if name not in in_folders}
    if not stored:
        raise NotPlain
    # `inputFiles` would also name files that the scan leaves out.
    as_scala, files = getattr(spark._jvm, "org.apache.spark.api.python.PythonUtils").toSeq, list[File]()
    for folder in elements(relation.location().listFiles(as_scala(on_folders), as_scala([]))):
        values = zip(in_folders, elements(folder.values().toSeq(relation.partitionSchema())), strict=True)
        constants = {name: scalar(value, read[name]) for name, value in values if name in read}
        files += (File(each.getPath().toString(), each.getLen(), constants) for each in elements(folder.files()))
    return Selection(stored, predicate, columns, schema), sorted(files, key=lambda file: file.url)


def _conjuncts(condition: Any) -> Iterator[Any]:
    if condition.nodeName() == "And":
        yield from (*_conjuncts(condition.left()), *_conjuncts(condition.right()))
    else:
        yield condition


def _names(condition: Any) -> list[str]:
    return [attribute.name() for attribute in elements(condition.references())]


def _is_plain(kind: T.DataType) -> bool:
    kind = kind.elementType if isinstance(kind, T.ArrayType) else kind
    return isinstance(kind, _PLAIN) or kind == T.StringType()


def _is_plain_parquet(relation: Any) -> bool:
    if relation.getClass().getSimpleName() != "HadoopFsRelation":
        return False
    options = {name.lower() for name in elements(relation.options().keys())}
    if relation.options().get("ignoreCorruptFiles").contains("false"):
        options.discard("ignorecorruptfiles")
    return relation.fileFormat().getClass().getName() == _PARQUET and options <= _HARMLESS_OPTIONS
