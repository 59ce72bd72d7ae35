"""Ways out of an optimum that Lloyd's algorithm cannot leave."""

import numpy as np

from sparkmine.cluster.kmeans.kernels.assignment import squared_distance
from sparkmine.engine.compiling import FloatArray, Int32Array, kernel, reordering_kernel


@reordering_kernel
def project(points: FloatArray, centers: FloatArray, cluster: Int32Array, axes: FloatArray) -> FloatArray:
    """Give each point's place along its cluster's axis."""
    places = np.empty(len(points))
    for point in range(len(points)):
        own, total = np.uint32(cluster[point]), 0.0
        for axis in range(points.shape[1]):
            total += (points[point, axis] - centers[own, axis]) * axes[own, axis]
        places[point] = total
    return places


@kernel
def hartigan_sweep(
    points: FloatArray, weights: FloatArray, centers: FloatArray, cluster: Int32Array, sizes: FloatArray
) -> int:
    """Move single points wherever that lowers the SSE, counting the shift of both means. Count the moves."""
    moves = 0
    for point in range(len(points)):
        own, weight = np.int64(cluster[point]), weights[point]
        if sizes[own] <= weight * (1 + 1e-9):
            continue
        least = squared_distance(points, point, centers, own) * sizes[own] / (sizes[own] - weight) * (1 - 1e-9)
        best = own
        for other in range(len(centers)):
            cost = squared_distance(points, point, centers, other) * sizes[other] / (sizes[other] + weight)
            if other != own and cost < least:
                best, least = other, cost
        if best != own:
            sizes[own], sizes[best], cluster[point] = sizes[own] - weight, sizes[best] + weight, best
            for axis in range(points.shape[1]):
                centers[own, axis] -= weight * (points[point, axis] - centers[own, axis]) / sizes[own]
                centers[best, axis] += weight * (points[point, axis] - centers[best, axis]) / sizes[best]
            moves += 1
    return moves
