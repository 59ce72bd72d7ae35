"""Cut a numeric column into labelled ranges."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.errors import OptionError
lazy from sparkmine.table.features import Feature
lazy from sparkmine.table.quantiles import CAPACITY, Sketch
lazy from sparkmine.table.rows import feature_batches, row_blocks
lazy from sparkmine.table.survey import Surveyor

MOST_BINS = 200
_METHOD = re.compile(r"(width|frequency):(\d+)")


@dataclass(frozen=True)
class Ranges:
    """Ranges between ascending edges. The outer two are open, so that new data always falls in one."""

    edges: tuple[float, ...]

    @property
    def labels(self) -> list[str]:
        edges = [np.format_float_positional(edge, trim="-") for edge in self.edges]
        return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(["-inf", *edges, "inf"])]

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


def fit_ranges(frame: DataFrame, methods: Mapping[str, str | Sequence[float]]) -> dict[str, Ranges | None]:
    """Find each column's edges, in one pass. None stands for a column whose values stay as they are."""
    names = [name for name, method in methods.items() if isinstance(method, str) and method != "none"]
    sketches = dict(zip(names, _sketches(frame, names), strict=False))
    bins: dict[str, Ranges | None] = {}
    for name, method in methods.items():
        edges = _edges(sketches[name], str(method)) if name in sketches else () if isinstance(method, str) else method
        bins[name] = Ranges(tuple(sorted({float(edge) + 0.0 for edge in edges}))) if len(edges) else None
    return bins


def _sketches(frame: DataFrame, names: Sequence[str]) -> Sequence[Sketch]:
    features = [Feature(name, frame.schema[name].dataType.simpleString()) for name in names]
    if not features:
        return []
    blocks = row_blocks(feature_batches(frame, features), features, points=True)
    return Surveyor(features, sketch_cells=CAPACITY).survey(blocks).sketches


def _edges(sketch: Sketch, method: str) -> Sequence[float]:
    kind, count = method.split(":")[0], int(method.split(":")[1])
    if kind == "frequency":
        return list(sketch.low[sketch.bin_starts(count)[1:]]) if len(sketch.low) > count else []
    if len(sketch.low) < 2:
        return []
    # Without rounding, a label would read 0.30000000000000004.
    return [float(f"{edge:.14g}") for edge in np.linspace(sketch.low[0], sketch.high[-1], count + 1)[1:-1]]
