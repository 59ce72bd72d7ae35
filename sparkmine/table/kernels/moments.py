"""Column statistics of a block, in one sweep."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, kernel


@kernel
def column_sums(rows: FloatArray, weights: FloatArray, near: FloatArray) -> FloatArray:
    """Give each column's weight, sum and sum of squares about `near`, least, greatest, and weight of NaN."""
    sums = np.zeros((6, rows.shape[1]))
    weight, first, second, low, high, missing = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    for column in range(len(near)):
        low[column], high[column] = np.inf, -np.inf
    for row in range(len(rows)):
        for column in range(len(near)):
            value = rows[row, column]
            own, gap = (weights[row], value - near[column]) if value == value else (0.0, 0.0)
            weight[column] += own
            missing[column] += weights[row] - own
            first[column] += own * gap
            second[column] += own * gap * gap
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    return sums
