"""Breathing k-means (Fritzke, 2020), on a large sample: add some centers, let all settle, and remove as many."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sparkmine.cluster.kmeans.quality import pairwise_squares
from sparkmine.cluster.kmeans.search import CenterSearch, State
from sparkmine.engine.compiling import FloatArray

_ADDED_SHARES = (0.24, 0.16, 0.24, 0.12, 0.06)
"""The centers that each round adds and then removes, as a share of k."""
_ITERATIONS = 3
_LEAST_GAIN = 3e-5
_FAR_SHARE = 8


def breathe(search: CenterSearch, state: State, seed: int) -> State:
    """Give the same state back unless another is clearly better."""
    rng = np.random.default_rng(abs(seed))
    best, improved = search.lloyd(state.sums.centers, 1, 0), False
    for share in _ADDED_SHARES:
        each = max(1, round(share * search.k / 2))
        with ThreadPoolExecutor(1) as beside:
            far = beside.submit(_among_far_points, search, best, each, rng)
            added = np.concatenate([_split(search, best, each), far.result()])
        after = search.lloyd(_thinned(search, search.lloyd(added, _ITERATIONS, 0)), _ITERATIONS, 0)
        if after.sums.sse < best.sums.sse * (1 - _LEAST_GAIN):
            best, improved = after, True
        elif not improved:
            return state
    return search.lloyd(best.sums.centers, _ITERATIONS, 0)


def _split(search: CenterSearch, state: State, count: int) -> FloatArray:
    """Give all centers, with two in place of each of those whose cluster gains most from that."""
    halves, gains = search.splits(state)
    best = np.argsort(-gains, kind="stable")[:count]
    return search.allowed(np.concatenate([np.delete(state.sums.centers, best, axis=0), *halves[best]]))


def _among_far_points(search: CenterSearch, state: State, count: int, rng: np.random.Generator) -> FloatArray:
    """A cluster that several neighbours share shows in no split, but it is a clump among the farthest points."""
    square = state.found.square
    far = np.flatnonzero(square >= np.quantile(square, 1 - 1 / _FAR_SHARE))
    tried = min(len(far), max(count, search.k // 2))
    among = CenterSearch(search.points[far], search.weights[far], tried, search.cosine, 0)
    found = among.lloyd(among.points[rng.choice(len(far), tried, replace=False)], 8, 0)
    gains = np.bincount(found.found.cluster, among.weights * (square[far] - found.found.square).clip(min=0), tried)
    return found.sums.centers[np.argsort(-gains, kind="stable")[:count]]


def _thinned(search: CenterSearch, state: State) -> FloatArray:
    """Come back to k centers by the cheapest steps: dropping a center, or merging it into a neighbour."""
    centers, sizes = state.sums.means, state.sums.sizes + 1e-300
    losses = np.bincount(state.found.cluster, search.weights * state.found.margin, len(centers))
    partner, merging = np.zeros(len(centers), np.int64), np.zeros(len(centers))
    for own, squares in pairwise_squares(centers, np.inf):
        costs = squares / (1 / sizes[own, None] + 1 / sizes)
        partner[own], merging[own] = costs.argmin(axis=1), costs.min(axis=1)
    order, dropped, taken = np.argsort(np.minimum(losses, merging), kind="stable").tolist(), list[int](), set[int]()
    for center in order:
        other, merges = int(partner[center]), merging[center] < losses[center]
        # Dropping a center costs little only if its neighbour stays to take its points.
        if len(centers) - len(dropped) > search.k and center not in taken and not (merges and other in taken):
            dropped.append(center)
            taken |= {center, other}
            if merges:
                centers[other] = np.average(centers[[center, other]], axis=0, weights=sizes[[center, other]])
    kept = np.array(order)[~np.isin(order, dropped)]
    return search.allowed(centers[np.sort(kept[-search.k :])])
