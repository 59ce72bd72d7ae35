"""Lloyd's algorithm by subtracting and squaring, in float64."""

import numpy as np


def squares(points, centers):
    return ((points[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2)


def lloyd(points, centers, updates):
    """Give the centers after some updates, their clusters' sizes, and their SSE."""
    for _ in range(updates):
        nearest = squares(points, centers).argmin(axis=1)
        centers = np.array([points[nearest == cluster].mean(axis=0) for cluster in range(len(centers))])
    distances = squares(points, centers)
    return centers, np.bincount(distances.argmin(axis=1)), distances.min(axis=1).sum()
