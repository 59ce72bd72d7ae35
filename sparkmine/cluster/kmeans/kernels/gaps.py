"""Place points that lack some values, as in k-POD (Chi, Chi and Baraniuk, 2016)."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, kernel


def completed(points: FloatArray, centers: FloatArray) -> FloatArray:
    """Fill each gap from the center that is nearest in the point's other values. That center stays the nearest."""
    return fill_from_nearest(points.copy(), centers) if np.isnan(points.max(initial=0)) else points


@kernel
def fill_from_nearest(points: FloatArray, centers: FloatArray) -> FloatArray:
    for point in points:
        if not np.isnan(point.sum()):
            continue
        nearest, least = 0, np.inf
        for center in range(len(centers)):
            square = 0.0
            for axis in range(len(point)):
                gap = point[axis] - centers[center, axis]
                square += gap * gap if gap == gap else 0.0
            if square < least:
                nearest, least = center, square
        for axis in range(len(point)):
            if np.isnan(point[axis]):
                point[axis] = centers[nearest, axis]
    return points
