"""Rows as points: which columns hold them, and the space in which they are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkmine.columns import find_column
from sparkmine.engine.compiling import BoolArray, FloatArray
from sparkmine.errors import InputError
from sparkmine.table.features import TIMES, Feature, choose_features
from sparkmine.table.identifiers import IDENTIFIER, named_like_ids
from sparkmine.table.options import TableOptions
from sparkmine.table.rows import TableRows
from sparkmine.table.scaling import Scaling

RDD_POINTS = Feature("features", "array<double>")
_NOT_BY_DEFAULT = {"text": "text", "boolean": "true or false", "array": "an array"} | dict.fromkeys(TIMES, "a date")


@dataclass(frozen=True)
class Space:
    scaling: Scaling
    cosine: bool

    def place(self, rows: FloatArray) -> FloatArray:
        """Under cosine, points lie on the unit sphere, where half a squared distance is the cosine distance."""
        return on_sphere(np.nan_to_num(self.scaling.apply(rows))) if self.cosine else self.scaling.apply(rows)


def on_sphere(points: FloatArray) -> FloatArray:
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    if not lengths.all():
        raise InputError("A row is all zeros, so it has no direction for the cosine `distance`. Filter such rows out.")
    return points / lengths[:, None]


def point_features(schema: T.StructType, options: TableOptions) -> tuple[list[Feature], dict[str, str]]:
    """Choose the columns to measure distance on. Also give the reason for each that is left out unasked."""
    reserved = [find_column(schema, name, "weight") for name in options.other_columns]
    offered = features = choose_features(schema, options.features, options.exclude, reserved)
    reasons = {each.name: _NOT_BY_DEFAULT.get(each.kind, "not a number") for each in offered}
    if not options.features:
        ids, arrays = named_like_ids(schema.names), [each for each in offered if each.kind == "array"]
        numbers = [each for each in offered if each.kind == "number"]
        reasons |= {each.name: IDENTIFIER if each.name in ids else "not in the column 'features'" for each in numbers}
        features = [each for each in arrays if each.name == "features"] or [e for e in numbers if e.name not in ids]
        features = features or (arrays if len(arrays) == 1 else [])
    if not features:
        raise InputError("There is no numeric column to cluster on. Name some in `features`.")
    for each in features:
        if each.kind not in ("number", "boolean", "array", *TIMES):
            raise InputError(f"A distance needs numbers, but the column {each.name!r} is {each.type}. (`features`)")
    chosen = {each.name for each in features}
    return features, {name: reason for name, reason in reasons.items() if name not in chosen}


def has_values(block: TableRows, features: Sequence[Feature], fills: bool) -> BoolArray:
    """Mark the rows that can be placed: those with some value, or with `fills` any, unless an array is missing."""
    usable = np.full(len(block.weights), 0 not in block.widths)
    if usable.any() and np.isnan(block.numbers.max()):
        parts = np.split(np.isnan(block.numbers), np.cumsum(block.widths)[:-1], axis=1)
        absent = np.array([part.all(axis=1) for part in parts])
        usable &= ~absent[[each.kind == "array" for each in features]].any(axis=0) & (fills | ~absent.all(axis=0))
    return usable


def axis_names(features: Sequence[Feature]) -> list[str]:
    return [
        each.name if each.width == 1 else f"{each.name}[{at}]" for each in features for at in range(each.width or 0)
    ]


def batch_of_points(points: list[Any]) -> pa.RecordBatch:
    plain = points
    if any(hasattr(kind, "toArray") for kind in set(map(type, points))):
        plain = [point.toArray() if hasattr(point, "toArray") else point for point in points]
    try:
        return pa.record_batch({"f0": pa.array(plain, pa.list_(pa.float64()))})
    except pa.ArrowException, NotImplementedError:
        pass
    try:
        # Arrow takes no NumPy array of another type, and no integer that a float would round.
        floats = [None if point is None else np.asarray(point, np.float64) for point in plain]
        return pa.record_batch({"f0": pa.array(floats, pa.list_(pa.float64()))})
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"An RDD must hold one sequence of numbers for each point: {error}.") from None
