"""Turn columns into rows."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, kernel

_AT_ONCE = 8


def side_by_side(parts: list[FloatArray]) -> FloatArray:
    """Join matrices of one height into a new one, which is laid out row by row."""
    if any(part.shape[1] != 1 for part in parts):
        return np.concatenate(parts, axis=1, out=np.empty((len(parts[0]), sum(part.shape[1] for part in parts))))
    rows = np.empty((len(parts[0]), len(parts)))
    for start in range(0, len(parts), _AT_ONCE):
        write_columns(np.stack([part[:, 0] for part in parts[start : start + _AT_ONCE]]), rows, start)
    return rows


@kernel
def write_columns(columns: FloatArray, rows: FloatArray, start: int) -> None:
    """Eight values fill a cache line, so each line of the rows is written once."""
    for row in range(len(rows)):
        for column in range(len(columns)):
            rows[row, np.uint64(start + column)] = columns[column, row]
