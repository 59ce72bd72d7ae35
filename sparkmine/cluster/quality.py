"""Indices of how well points fall into clusters. Under cosine they are those of the points on the unit sphere."""

from collections.abc import Iterator, Sequence

import numpy as np

from sparkmine.cluster.kernels.assignment import assign
from sparkmine.cluster.sums import Sums
from sparkmine.engine.compiling import FloatArray

EXACT_SILHOUETTE_ROWS = 5000
_SAMPLED_SILHOUETTE_ROWS = 2500
_PROBES = 300
_CHUNK = 256


def pairwise_squares(points: FloatArray, to_itself: float) -> Iterator[tuple[slice, FloatArray]]:
    """Give the squared distances between all points, some rows at a time."""
    centered = points - points.mean(axis=0)
    norms = (centered**2).sum(axis=1)
    for start in range(0, len(points), _CHUNK):
        own = slice(start, start + _CHUNK)
        squares = (-2 * centered[own]) @ centered.T
        squares += norms[own, None]
        squares += norms
        squares.clip(min=0, out=squares)
        np.fill_diagonal(squares[:, start:], to_itself)
        yield own, squares


def calinski_harabasz(sums: Sums) -> float | None:
    k, n, means = len(sums.sizes), sums.sizes.sum(), sums.means
    within = sums.sse - sums.sizes @ ((means - sums.centers) ** 2).sum(axis=1)
    between = sums.sizes @ ((means - sums.sizes @ means / n) ** 2).sum(axis=1)
    return float(between * (n - k) / (within * (k - 1))) if 1 < k < n and within > 0 else None


def davies_bouldin(sums: Sums) -> float | None:
    spread, worst = sums.distances / sums.sizes, []
    for own, squares in pairwise_squares(sums.centers, np.inf):
        worst.append(((spread[own, None] + spread) / np.where(squares > 0, np.sqrt(squares), np.inf)).max(axis=1))
    return float(np.concatenate(worst).mean()) if len(spread) > 1 else None


def silhouettes(
    points: FloatArray, weights: FloatArray, all_centers: Sequence[FloatArray], cosine: bool
) -> list[float | None]:
    """Give each set of centers its mean silhouette, on the first rows of a shuffled sample."""
    if len(points) > EXACT_SILHOUETTE_ROWS:
        points, weights = points[:_SAMPLED_SILHOUETTE_ROWS], weights[:_SAMPLED_SILHOUETTE_ROWS]
    weights = weights / min(1, weights.min())
    clusters = [np.unique(assign(points, centers).cluster, return_inverse=True)[1] for centers in all_centers]
    members = [(cluster[:, None] == np.arange(cluster.max() + 1)) * weights[:, None] for cluster in clusters]
    totals = np.zeros(len(clusters))
    for own, squares in pairwise_squares(points, 0):
        distances = squares / 2 if cosine else np.sqrt(squares)
        for number, (cluster, member) in enumerate(zip(clusters, members, strict=True)):
            sums, sizes, at = (distances @ member, member.sum(axis=0), (np.arange(len(distances)), cluster[own]))
            others = sizes[cluster[own]] - 1
            inside = sums[at] / others.clip(1e-300)
            sums[at] = np.inf
            outside = (sums / sizes).min(axis=1)
            with np.errstate(invalid="ignore"):
                totals[number] += weights[own] @ np.where(
                    others > 0, (outside - inside) / np.maximum(inside, outside), 0
                )
    return [float(total / weights.sum()) if np.isfinite(total) else None for total in totals]


def hopkins(points: FloatArray, seed: int) -> float | None:
    """Compare how far uniform probes and real points lie from their nearest point: 0.5 is no structure, 1 a lot."""
    points = points[:EXACT_SILHOUETTE_ROWS]
    probes = min(_PROBES, len(points) // 5)
    if probes < 2:
        return None
    spread = np.random.default_rng(abs(seed)).uniform(points.min(axis=0), points.max(axis=0), (probes, points.shape[1]))
    empty, real = (np.sqrt(assign(each, points[probes:]).square).sum() for each in (spread, points[:probes]))
    return float(empty / (empty + real)) if empty else None
