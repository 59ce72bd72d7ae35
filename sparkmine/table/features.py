"""Which columns a method reads, and what it remembers of each."""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, quoted
from sparkmine.engine.compiling import Int32Array
from sparkmine.engine.schemas import arrow_schema
from sparkmine.errors import InputError
from sparkmine.table.categories import Categories, codes_of
from sparkmine.table.kernels.bins import MISSING, RARE

TIMES = ("date", "timestamp", "timestamp_ntz")
_NUMBER = r"(tiny|small|big)?int|float|double|decimal.*?"
_KINDS = {"number": f"{_NUMBER}|void", "text": "string.*", "array": f"vector|array<({_NUMBER})>"}
_EPOCH = datetime.datetime(1970, 1, 1)


def kind_of(spark_type: str) -> str:
    """Sort a type under number, text or array. Any other is a kind of its own."""
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, spark_type)), spark_type)


@dataclass(frozen=True)
class Feature:
    name: str
    type: str | None
    """Its Spark type at fitting. Results of format 1 do not always tell."""
    categorical: bool = False
    width: int | None = None
    """The values that a row holds, once that is known. Only arrays have several."""
    has_missing: bool = False
    range: Sequence[float] | None = None
    """The least and the greatest number at fitting."""
    categories: Categories | None = None

    @property
    def kind(self) -> str:
        return kind_of(self.type or "double")

    def field_in(self, schema: T.StructType) -> T.StructField:
        """Find the column, and refuse it if its type cannot be converted to the fitted one."""
        try:
            field = schema[find_column(schema, self.name, "features")]
        except InputError as error:
            cause = str(error).removesuffix(" (`features`)")
            raise InputError(f"The model needs the column {self.name!r}. {cause}") from None
        found = field.dataType.simpleString()
        if found not in (self.type, "void"):
            if kind_of(found) not in self._convertible_kinds:
                raise InputError(
                    f"The column {field.name!r} held {self.kind} values in training, but here it is {found}."
                )
            if self.categories:
                # With no values to look up, this refuses what the two types alone rule out.
                self.categories.places(pa.array([], arrow_schema(T.StructType([field]))[0].type))
        return field

    def needs_cast(self, field: T.StructField) -> bool:
        """Dates and times are left to Spark, which knows the session's time zone."""
        return self.kind in TIMES and field.dataType.simpleString() != self.type

    def select(self, schema: T.StructType) -> Column | str:
        field = self.field_in(schema)
        if field.dataType.simpleString() == "vector":
            return vector_values(column(field.name))
        return column(field.name).cast(self.kind) if self.needs_cast(field) else quoted(field.name)

    def bins(self, values: pa.DictionaryArray) -> Int32Array:
        """Give each row's category its bin."""
        assert self.categories
        places = self.categories.places(values.dictionary) if len(values.dictionary) else np.zeros(0, np.int64)
        return np.append(np.where(places < 0, RARE, places + RARE + 1), MISSING).astype(np.int32)[codes_of(values)]

    def time_text(self, value: float) -> str:
        """Spell a date, given in days, or a time, given in microseconds."""
        if self.kind == "date":
            return (_EPOCH + datetime.timedelta(days=math.floor(value))).date().isoformat()
        moment = (_EPOCH + datetime.timedelta(microseconds=math.floor(value))).isoformat(" ")
        return moment + ("Z" if self.kind == "timestamp" else "")

    @property
    def _convertible_kinds(self) -> Sequence[str]:
        if self.type is None:
            return ("number", "boolean", "array", *TIMES)
        if self.kind in TIMES:
            return TIMES
        if self.categorical or self.kind == "boolean":
            return ("number", "text", "boolean")
        is_flag = self.kind == "number" and self.range is not None and list(self.range) == [0, 1]
        return (self.kind, "boolean") if is_flag else (self.kind,)


def choose_features(
    schema: T.StructType,
    wanted: Sequence[str],
    exclude: Sequence[str],
    reserved: Iterable[str | None],
    categorical: Sequence[str] = (),
) -> list[Feature]:
    """List the wanted columns, or else all, less those that are excluded or have another role."""
    left_out = {*reserved, *(find_column(schema, name, "exclude") for name in exclude)}
    coded = {find_column(schema, name, "categorical") for name in categorical}
    names = [find_column(schema, name, "features") for name in wanted or schema.names if wanted or name not in left_out]
    types = {field.name: field.dataType.simpleString() for field in schema}
    return [Feature(name, types[name], name in coded) for name in dict.fromkeys(names) if name not in left_out]


def vector_values(vectors: Column) -> Column:
    """Give MLlib's vectors as arrays. A dense one holds its array already, and MLlib's function is slow."""
    from pyspark.ml.functions import vector_to_array

    parts = F.unwrap_udt(vectors)
    return F.when(parts["type"] == 1, parts["values"]).when(vectors.isNotNull(), vector_to_array(vectors))
