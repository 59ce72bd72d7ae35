"""Indices of how well points fall into clusters. Under cosine they are those of the points on the unit sphere."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparkmine.cluster.kmeans.kernels.assignment import assign
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import subsample

EXACT_SILHOUETTE_ROWS = 5000
_SAMPLED_SILHOUETTE_ROWS = 2500
_PROBES = 300
_CHUNK = 256
WELL_APART = 0.5
_SEGMENT_SHARES = (0.02, 0.7)
_NEAR_BEST = 0.65


class Drawn(NamedTuple):
    """A sample of distinct points, in random order."""

    points: FloatArray
    weights: FloatArray
    """The rows of the table that each stands for."""
    copies: FloatArray
    """The rows that are equal to it."""

    def at_most(self, size: int) -> Drawn:
        picks, weights = subsample(self.weights, size)
        return Drawn(self.points[picks], weights, self.copies[picks])


def holds_only_outliers(sizes: FloatArray) -> np.ndarray:
    """Mark the clusters of under 1% of the rows, and under a tenth of the mean size."""
    return sizes < sizes.sum() * min(0.01, 0.1 / len(sizes))


def best_choice(all_sums: Sequence[Sums], silhouettes: Sequence[float], for_segments: bool) -> int:
    """Take the highest silhouette, but not for setting a few outliers apart.

    Where no groups are well apart, every k is only a way to cut the rows. `for_segments` then prefers three or more
    of usable sizes, if their silhouette is not much lower.
    """
    sound = [n for n, sums in enumerate(all_sums) if not holds_only_outliers(sums.sizes).any()]
    best = max(sound or range(len(all_sums)), key=silhouettes.__getitem__)
    if not for_segments or (sound and silhouettes[best] > WELL_APART):
        return best
    shares = [sums.sizes / sums.sizes.sum() for sums in all_sums]
    usable = [n for n in sound if len(shares[n]) > 2 and (shares[n].clip(*_SEGMENT_SHARES) == shares[n]).all()]
    near = [n for n in usable if silhouettes[n] >= _NEAR_BEST * silhouettes[best]]
    # When each k has a cluster of outliers, the one that divides the other rows too is of most use.
    divided = [] if sound else [n for n, own in enumerate(shares) if own.max() <= _SEGMENT_SHARES[1]]
    return max(near or divided or [best], key=silhouettes.__getitem__)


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


def silhouettes(drawn: Drawn, all_centers: Sequence[FloatArray], cosine: bool) -> list[float | None]:
    """Give each set of centers its mean silhouette."""
    points, weights, copies = (
        drawn.at_most(_SAMPLED_SILHOUETTE_ROWS) if len(drawn.points) > EXACT_SILHOUETTE_ROWS else drawn
    )
    weights, copies = (each / min(1, copies.min()) for each in (weights, copies))
    clusters = [np.unique(assign(points, centers).cluster, return_inverse=True)[1] for centers in all_centers]
    members = [(cluster[:, None] == np.arange(cluster.max() + 1)) * weights[:, None] for cluster in clusters]
    totals = np.zeros(len(clusters))
    for own, squares in pairwise_squares(points, 0):
        distances = squares / 2 if cosine else np.sqrt(squares)
        for number, (cluster, member) in enumerate(zip(clusters, members, strict=True)):
            sums, sizes, at = (distances @ member, member.sum(axis=0), (np.arange(len(distances)), cluster[own]))
            # Of the rows that a point stands for, only its copies are known to lie at distance 0.
            others = sizes[cluster[own]] - weights[own] + copies[own] - 1
            inside = sums[at] / others.clip(1e-300)
            sums[at] = np.inf
            outside = (sums / sizes).min(axis=1)
            with np.errstate(invalid="ignore"):
                totals[number] += weights[own] @ np.where(
                    others > 1e-6, (outside - inside) / np.maximum(inside, outside), 0
                )
    return [float(total / weights.sum()) if np.isfinite(total) else None for total in totals]


def hopkins(drawn: Drawn, seed: int) -> float | None:
    """Compare how far uniform probes and real points lie from their nearest point: 0.5 is no structure, 1 a lot."""
    points, weights, copies = drawn.at_most(EXACT_SILHOUETTE_ROWS)
    if (probes := min(_PROBES, len(points) // 5)) < 2:
        return None
    spread = np.random.default_rng(abs(seed)).uniform(points.min(axis=0), points.max(axis=0), (probes, points.shape[1]))
    real, stands_for = subsample(weights, probes)
    others = np.delete(points, real, axis=0)
    # In a sample of rows, and not of distinct rows, a point would often find its own copy at distance 0.
    alone = (1 - (copies / weights).min()) ** (copies[real] / min(1, copies.min()) - 1).clip(min=0)
    empty = np.sqrt(assign(spread, others).square).mean()
    near = np.average(np.sqrt(assign(points[real], others).square) * alone, weights=stands_for)
    return float(empty / (empty + near)) if empty else None
