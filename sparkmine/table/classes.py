"""The classes of a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.errors import InputError, did_you_mean
from sparkmine.table.categories import Categories, as_text
from sparkmine.table.features import Feature

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Classes:
    label: T.StructField
    values: pa.Array
    names: list[str]
    """Each class as Spark casts it to text."""
    positive: int | None = None
    threshold: float | None = None
    """The probability above which the positive one of two classes is predicted. Otherwise the likeliest is."""

    @staticmethod
    def of(spark: SparkSession, label: T.StructField, values: pa.Array, rows: np.ndarray, positive: Any) -> Classes:
        """Unless it is named, the positive class is the rarer of two."""
        if pa.types.is_floating(values.type) or pa.types.is_temporal(values.type):
            frame = spark.createDataFrame(pa.table({"value": values}), T.StructType().add("value", label.dataType))
            names = [row[0] for row in frame.select(F.col("value").cast("string")).collect()]
        else:
            names = values.cast(pa.string()).to_pylist()
        rarer = int(rows[::-1].argmin() == 0) if len(rows) == 2 else None
        place = rarer if positive is None else find_class(positive, names, "positive")
        return Classes(T.StructField(label.name, label.dataType), values, names, place)

    @property
    def width(self) -> int:
        """The totals that sum up a set of rows: one for each class."""
        return len(self.names)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None or self.positive is None:
            return probabilities.argmax(axis=1)
        return np.where(probabilities[:, self.positive] > self.threshold, self.positive, 1 - self.positive)

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else self.names[self.positive]

    @property
    def feature(self) -> Feature:
        """The label as a column of categories, so that other rows' labels are converted as their features are."""
        name, kind = self.label.name, self.label.dataType.simpleString()
        return Feature(name, kind, True, categories=Categories(name, kind, as_text(self.values)))


def find_class(wanted: Any, names: list[str], option: str) -> int:
    """Find a class by its text, so that True, 1 and a flag's "1" name the classes true and 1.0."""
    if (place := Categories(option, "string", pa.array(names, pa.string())).spellings.get(str(wanted))) is not None:
        return place
    hint = did_you_mean(wanted, names) or f" The classes are {', '.join(map(repr, names[:10]))}."
    raise InputError(f"`{option}` names the class {wanted!r}, which no row has.{hint}")
