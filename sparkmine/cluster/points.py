"""Arrow batches as blocks of points, and the space in which those are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.cluster.kernels.layout import side_by_side
from sparkmine.engine.batches import WEIGHT, as_floats, full_batches, weights_of
from sparkmine.engine.compiling import BoolArray, FloatArray
from sparkmine.errors import InputError, LimitError
from sparkmine.table.scaling import Scaling

MOST_DIMENSIONS = 100_000
_BLOCK_BYTES = 2 << 20


class Points(NamedTuple):
    rows: FloatArray
    """In the input's units, with NaN only where values are to be filled."""
    weights: FloatArray
    widths: tuple[int, ...]
    """How many values each input column holds."""
    left_out: int


@dataclass(frozen=True)
class Space:
    scaling: Scaling
    cosine: bool

    def place(self, rows: FloatArray) -> FloatArray:
        """Under cosine, points lie on the unit sphere, where half a squared distance is the cosine distance."""
        return on_sphere(self.scaling.apply(rows)) if self.cosine else self.scaling.apply(rows)


def on_sphere(points: FloatArray) -> FloatArray:
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    if not lengths.all():
        raise InputError("A row is all zeros, so it has no direction for the cosine `distance`. Filter such rows out.")
    return points / lengths[:, None]


def matrix_of(
    batch: pa.RecordBatch, names: Sequence[str], fills: bool, widths: Sequence[int] | None = None
) -> tuple[FloatArray, BoolArray, tuple[int, ...]]:
    """Give the usable rows, which rows those are, and the width of each column."""
    parts, usable = [], np.ones(batch.num_rows, np.bool_)
    for number, name in enumerate(names):
        values = batch[number]
        if isinstance(values.type, pa.ListType | pa.LargeListType):
            parts.append(_list_matrix(values, name, widths[number] if widths else None))
            usable &= np.asarray(values.is_valid(), np.bool_)
        else:
            parts.append(as_floats(values)[:, None])
        if widths and parts[-1].shape[1] != widths[number]:
            raise ragged(name, widths[number], parts[-1].shape[1])
    rows = side_by_side(parts)
    with np.errstate(all="ignore"):
        clean = np.isfinite(rows.sum())
    if not clean and fills:
        rows[np.isinf(rows)] = np.nan
    elif not clean:
        usable &= np.isfinite(rows).all(axis=1)
    return rows if usable.all() else rows[usable], usable, tuple(part.shape[1] for part in parts)


def point_blocks(batches: Iterator[pa.RecordBatch], names: Sequence[str], fills: bool) -> Iterator[Points]:
    for batch in full_batches(batches, _BLOCK_BYTES, lambda batch: batch.nbytes):
        weights = weights_of(batch)
        if WEIGHT in batch.schema.names and not weights.all():
            batch, weights = batch.filter(weights > 0), weights[weights > 0]
        rows, usable, widths = matrix_of(batch, names, fills)
        yield Points(rows, weights[usable], widths, batch.num_rows - len(rows))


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


def ragged(name: str, one: int, other: int) -> InputError:
    return InputError(
        f"All points must have the same length, but {name!r} has arrays of {one:,} and of {other:,} values."
    )


def _list_matrix(lists: pa.Array, name: str, expected: int | None) -> FloatArray:
    low, high = (pc.min_max(pc.list_value_length(lists))[end].as_py() for end in ("min", "max"))
    if low != high:
        raise ragged(name, low, high)
    if high is None:
        return np.zeros((len(lists), expected or 0))
    if high == 0:
        raise InputError(f"The arrays of {name!r} are empty.")
    if high > MOST_DIMENSIONS:
        raise LimitError(f"A point has at most {MOST_DIMENSIONS:,} values, but those of {name!r} have {high:,}.")
    rows = as_floats(lists.flatten()).reshape(-1, high)
    if lists.null_count:
        rows, present = np.zeros((len(lists), high)), rows
        rows[np.asarray(lists.is_valid(), np.bool_)] = present
    return rows
