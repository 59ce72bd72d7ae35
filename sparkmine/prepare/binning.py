"""Cut a numeric column into labelled ranges."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkmine.columns import column
from sparkmine.errors import OptionError

MOST_BINS = 200
_METHOD = re.compile(r"(width|frequency):(\d+)")


@dataclass(frozen=True)
class Bins:
    """Ranges between ascending edges. The outer two are open, so that new data always falls in one."""

    edges: tuple[float, ...]

    @property
    def labels(self) -> list[str]:
        edges = [np.format_float_positional(edge, trim="-") for edge in self.edges]
        return [
            f"{'(' if low == '-inf' else '['}{low}, {high})"
            for low, high in pairwise(["-inf", *edges, "inf"])
        ]

    def label(self, values: Column) -> Column:
        """Label each value with its range. Null and NaN stay null."""
        number = values.cast("double")
        labels = F.when(number.isNull() | F.isnan(number), None)
        for edge, label in zip(self.edges, self.labels, strict=False):
            labels = labels.when(number < edge, label)
        return labels.otherwise(self.labels[-1])


def check_method(name: str, method: str | Sequence[float]) -> None:
    if isinstance(method, str):
        parsed = _METHOD.fullmatch(method)
        valid = method == "none" or (parsed is not None and 2 <= int(parsed[2]) <= MOST_BINS)
    else:
        valid = 0 < len(method) < MOST_BINS and all(low < high for low, high in pairwise(method))
    if not valid:
        raise OptionError(
            f"`bins` for {name!r} must be 'width:N' or 'frequency:N' with N from 2 to {MOST_BINS}, "
            f"ascending edges, or 'none'; not {method!r}."
        )


def fit_bins(frame: DataFrame, name: str, method: str | Sequence[float]) -> Bins | None:
    """Find a column's edges. None means that its values are few enough, or were asked, to stand as they are."""
    if not isinstance(method, str):
        return Bins(tuple(method))
    if method == "none":
        return None
    kind, count = method.split(":")
    values = frame.select(column(name).cast("double").alias("value")).where(F.abs("value") < math.inf)
    edges = _equal_widths(values, int(count)) if kind == "width" else _equal_frequencies(values, int(count))
    return Bins(tuple(sorted(set(edges)))) if edges else None


def _equal_widths(values: DataFrame, count: int) -> list[float]:
    low, high = values.agg(F.min("value"), F.max("value")).collect()[0]
    if low == high:
        return []
    # Without rounding, a label would read 0.30000000000000004.
    return [float(f"{low + (high - low) * step / count:.14g}") for step in range(1, count)]


def _equal_frequencies(values: DataFrame, count: int) -> list[float]:
    """Start bin i at the first value that has i / count of the rows below it. Exact, for any partitioning."""
    ascending = Window.partitionBy(F.lit(0)).orderBy("value")
    below = F.sum("count").over(ascending) - F.col("count")
    total = F.sum("count").over(Window.partitionBy(F.lit(0)))
    starts = (
        values.groupBy("value")
        .count()
        .select("value", F.floor(below * count / total).alias("bin"))
        .groupBy("bin")
        .agg(F.min("value").alias("start"), F.max("value").alias("end"), F.count("*").alias("distinct"))
        .orderBy("bin")
        .collect()
    )
    if sum(row["distinct"] for row in starts) <= count:
        return []
    # When the largest value fills most rows, it still gets a bin of its own.
    return [row["start"] for row in starts[1:]] or [starts[0]["end"]]
