"""Find each point's nearest center, and sum up each cluster."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, kernel, reordering_kernel

_TILE_CELLS = 1 << 15


class Assignment(NamedTuple):
    cluster: Int32Array
    square: FloatArray
    """The squared distance to the nearest center."""
    margin: FloatArray
    """About how much greater that is for the second nearest."""


def assign(points: FloatArray, centers: FloatArray) -> Assignment:
    """Give the answer of float64 arithmetic, the first center among equals, at the speed of float32."""
    origin = centers.mean(axis=0)
    unit = float(np.sqrt(((centers - origin) ** 2).sum(axis=1).max())) or 1.0
    scaled = (centers - origin) / unit
    factors, norms = (-2 * scaled).astype(np.float32), (scaled**2).sum(axis=1).astype(np.float32)
    tile = int(np.clip(_TILE_CELLS // len(centers), 128, 512))
    return Assignment(*nearest(points, centers, origin, unit, factors, norms, tile))


@reordering_kernel
def squared_distance(points: FloatArray, point: int, centers: FloatArray, center: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[point, axis] - centers[center, axis]) ** 2
    return total


@kernel
def two_lowest(scores: np.ndarray, norms: np.ndarray, best: np.ndarray, second: np.ndarray, which: Int32Array) -> None:
    """Find the two lowest scores of each point. The inner loop runs over the points, so that it vectorises."""
    for point in range(len(best)):
        best[point], second[point], which[point] = np.inf, np.inf, 0
    for center in range(len(norms)):
        norm, row = norms[center], scores[center]
        for point in range(len(best)):
            score, lowest, other = row[point] + norm, best[point], second[point]
            loser = lowest if score < lowest else score
            second[point] = loser if loser < other else other
            which[point] = np.int32(center) if score < lowest else which[point]
            best[point] = score if score < lowest else lowest


@kernel
def nearest(
    points: FloatArray,
    centers: FloatArray,
    origin: FloatArray,
    unit: float,
    factors: np.ndarray,
    norms: np.ndarray,
    tile: int,
) -> tuple[Int32Array, FloatArray, FloatArray]:
    n_points, width = points.shape
    cluster, square, margin = np.empty(n_points, np.int32), np.empty(n_points), np.empty(n_points)
    scaled, scores = np.zeros((tile, width), np.float32), np.empty((len(centers), tile), np.float32)
    best, second, which = np.empty(tile, np.float32), np.empty(tile, np.float32), np.empty(tile, np.int32)
    inverse, rounding = 1 / unit, (width + 8) * 2.0**-22
    for start in range(0, n_points, tile):
        size = min(tile, n_points - start)
        for at in range(size):
            for axis in range(width):
                scaled[at, axis] = (points[np.uint64(start + at), axis] - origin[axis]) * inverse
        np.dot(factors, scaled.T, scores)
        two_lowest(scores, norms, best, second, which)
        for at in range(size):
            point, center = start + at, np.int64(which[at])
            least = squared_distance(points, point, centers, center)
            # Scaled centers are within 1 of the origin, so this bounds float32's error in two scores.
            doubt = rounding * (3 + 2 * np.sqrt(least) * inverse)
            margin[point] = (np.float64(second[at]) - best[at]) * unit * unit
            if not doubt < np.float64(second[at]) - best[at] < np.inf:
                margin[point] = 0.0 if len(centers) > 1 else np.inf
                for other in range(len(centers)):
                    if not best[at] + doubt < scores[other, at] + norms[other] < np.inf:
                        distance = squared_distance(points, point, centers, other)
                        if other != center and (margin[point] == 0 or abs(distance - least) < margin[point]):
                            margin[point] = abs(distance - least)
                        if distance < least or (distance == least and other < center):
                            least, center = distance, other
            cluster[point], square[point] = center, least
    return cluster, square, margin


@kernel
def cluster_sums(
    points: FloatArray, weights: FloatArray, centers: FloatArray, cluster: Int32Array, square: FloatArray
) -> FloatArray:
    """Give each cluster a row: its weight, its sums of distances and of their squares, its sum about the center."""
    sums = np.zeros((len(centers), 3 + points.shape[1]))
    for point in range(len(points)):
        own, weight = np.uint32(cluster[point]), weights[point]
        sums[own, 0] += weight
        sums[own, 1] += weight * np.sqrt(square[point])
        sums[own, 2] += weight * square[point]
        for axis in range(points.shape[1]):
            sums[own, 3 + axis] += weight * (points[point, axis] - centers[own, axis])
    return sums
