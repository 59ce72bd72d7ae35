"""MLlib's vectors, dense or sparse, as matrices. Reading them costs no more than their stored values."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
lazy from scipy.sparse import csr_array

from sparkmine.columns import column
from sparkmine.engine.batches import as_floats
from sparkmine.engine.compiling import FloatArray, WordArray
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.sampling import hash_rows
from sparkmine.errors import InputError
from sparkmine.table.features import Feature
from sparkmine.table.rows import check_width

_NARROW = 500
"""Up to this many values, a dense matrix is the faster however few of them are stored."""
_SPARSE_SHARE = 0.1


def stored_form(frame: DataFrame, name: str) -> Column:
    """Select a column of vectors or of arrays, in the form that the functions below take."""
    field = Feature(name, "array<double>").field_in(frame.schema)
    if field.dataType.simpleString() == "vector":
        return F.unwrap_udt(column(field.name))
    return F.struct(
        F.lit(1).alias("type"),
        *(F.lit(None).alias(each) for each in ("size", "indices")),
        column(field.name).alias("values"),
    )


def width_of(frame: DataFrame, name: str) -> int:
    vectors = stored_form(frame, name)
    size = F.when(vectors["type"] == 0, vectors["size"]).otherwise(F.size(vectors["values"]))
    if not (first := frame.where(vectors["values"].isNotNull()).select(size).take(1)):
        raise InputError("The input has no rows.")
    return first[0][0]


def is_sparse(frame: DataFrame, name: str, width: int) -> bool:
    stored = F.avg(F.size(stored_form(frame, name)["values"]))
    return width > _NARROW and frame.select(stored).collect()[0][0] < _SPARSE_SHARE * width


def as_csr(vectors: pa.StructArray, name: str, width: int) -> csr_array:
    """A null vector has no stored values."""
    kinds, sizes, indices, values = vectors.flatten()
    lengths, sparse = pc.list_value_length(values).fill_null(0).to_numpy(), kinds.fill_null(1).to_numpy() == 0
    found = np.where(sparse, as_floats(sizes), lengths)[np.asarray(values.is_valid(), np.bool_)]
    for other in found[found != width][:1]:
        check_width(name, width, int(other) or -1)
    starts = offsets_of(lengths)
    places = np.arange(starts[-1], dtype=np.int32) - starts[:-1].repeat(lengths)
    if sparse.any():
        places[sparse.repeat(lengths)] = indices.flatten().to_numpy()
    return csr_array((as_floats(values.flatten()) + 0.0, places, starts), shape=(len(vectors), width))


def row_hashes(matrix: csr_array, seed: int) -> WordArray:
    sums = np.append(np.uint64(0), hash_rows(np.column_stack([matrix.indices, matrix.data]), seed).cumsum())
    return hash_rows(np.diff(sums[matrix.indptr]).view(np.int64)[:, None], seed)


def matrix_checksum(matrix: csr_array) -> int:
    return int(row_hashes(matrix, 0).sum())


def dense_columns(vectors: pa.StructArray, name: str, width: int, wanted: list[int]) -> FloatArray:
    """Give some elements of each vector, with NaN for a null vector."""
    kinds, _, _, values = vectors.flatten()
    if (
        not values.null_count
        and pc.all(pc.and_(pc.equal(kinds, 1), pc.equal(pc.list_value_length(values), width))).as_py()
    ):
        return as_floats(values.flatten()).reshape(-1, width).T[wanted].T
    columns = as_csr(vectors, name, width)[:, wanted].toarray(order="F")
    columns[np.asarray(values.is_null(), np.bool_)] = np.nan
    return columns


def stored_vector(vector: Any) -> pa.StructArray:
    """Take one vector, or a sequence of numbers."""
    values = vector.toArray() if hasattr(vector, "toArray") else vector
    return pa.array([{"type": 1, "size": 0, "indices": [0], "values": np.asarray(values, np.float64)}])
