"""Look for the best centers of a sample: k-means++, Lloyd's algorithm, repairs and restarts."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sparkmine.cluster.kmeans.kernels.assignment import Assignment, assign, cluster_sums
from sparkmine.cluster.kmeans.kernels.moves import hartigan_sweep, project
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.cluster.points import on_sphere
from sparkmine.engine.compiling import FloatArray

WORK = 12_000_000_000
"""About the multiplications that one thread of restarts may spend. Work, not time, so that a fit repeats."""
THREADS = 2
_MOST_RESTARTS = 12
_FEWEST_ITERATIONS = 50
_FAILED_REPAIRS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 2))
"""Which of the cheapest centers to drop, and which of the best splits to make, after each failure."""
_SWEEP_COST = 5


@dataclass(frozen=True)
class State:
    sums: Sums
    found: Assignment


def iteration_work(rows: int, k: int, width: int) -> int:
    return rows * (k + 12) * (width + 10)


def best_centers(points: FloatArray, weights: FloatArray, k: int, cosine: bool, seed: int, work: float) -> FloatArray:
    def restarts(number: int) -> State:
        return CenterSearch(points, weights, k, cosine, work).restarts(np.random.default_rng([abs(seed), k, number]))

    with ThreadPoolExecutor(THREADS) as threads:
        return min(threads.map(restarts, range(THREADS)), key=lambda state: state.sums.sse).sums.centers


class CenterSearch:
    def __init__(
        self, points: FloatArray, weights: FloatArray, k: int, cosine: bool, work: float, threads: int = 1
    ) -> None:
        self.points, self.weights, self.k, self.cosine, self._threads = points, weights, k, cosine, threads
        self.iterations_left = max(_FEWEST_ITERATIONS, work / iteration_work(len(points), k, points.shape[1]))

    def restarts(self, rng: np.random.Generator) -> State:
        ends: list[State] = []
        while len(ends) < _MOST_RESTARTS:
            before = self.iterations_left
            ends.append(self.polish(self.repair(self.lloyd(self.seed(rng), 20))))
            ends.sort(key=lambda state: state.sums.sse)
            found_thrice = len(ends) > 2 and ends[2].sums.sse <= ends[0].sums.sse * (1 + 1e-9)
            if found_thrice or self.iterations_left < before - self.iterations_left:
                break
        return ends[0]

    def seed(self, rng: np.random.Generator) -> FloatArray:
        """Greedy k-means++ (Arthur and Vassilvitskii, 2007): draw a few by squared distance, keep the best."""
        points = self.points - self.points.mean(axis=0)
        # Many dimensions make this bound by memory. Repairs make up for what float32 misjudges.
        points = (points / (np.abs(points).max() or 1)).astype(np.float32 if points.shape[1] > 16 else np.float64)
        norms, weights = (points**2).sum(axis=1), (self.weights / self.weights.max()).astype(points.dtype)
        trials, picks = 2 + int(math.log(self.k)), list[int]()
        self.iterations_left -= trials
        squares = np.full(len(points), 4 * norms.max() + 1e-30, points.dtype)
        for _ in range(self.k):
            chances = np.cumsum(weights * squares, dtype=np.float64)
            tried = np.searchsorted(chances, rng.random(trials if picks else 1) * chances[-1]).clip(max=len(points) - 1)
            after = (-2 * points[tried]) @ points.T
            after += norms
            after += norms[tried, None]
            np.minimum(after, squares, out=after)
            best = int((after @ weights).argmin())
            picks.append(int(tried[best]))
            squares = after[best].clip(min=0)
        return self.points[picks]

    def measure(self, centers: FloatArray) -> State:
        self.iterations_left -= 1

        def part(points: FloatArray, weights: FloatArray) -> State:
            found = assign(points, centers)
            return State(Sums.of(points, weights, centers, found), found)

        if self._threads == 1:
            return part(self.points, self.weights)
        with ThreadPoolExecutor(self._threads) as threads:
            parts = list(threads.map(part, *(np.array_split(v, self._threads) for v in (self.points, self.weights))))
        found = Assignment(*map(np.concatenate, zip(*(each.found for each in parts), strict=True)))
        return State(Sums(centers, np.sum([each.sums.table for each in parts], axis=0)), found)

    def allowed(self, centers: FloatArray) -> FloatArray:
        return on_sphere(centers + ~centers.any(axis=1, keepdims=True)) if self.cosine else centers

    def lloyd(self, centers: FloatArray, most: int, tolerance: float = 1e-4) -> State:
        state, earlier = self.measure(centers), None
        while True:
            centers, saving = state.sums.moved(self.cosine)
            empty, most = np.flatnonzero(state.sums.sizes == 0), most - 1
            if len(empty) and most > -self.k:
                centers[empty] = self.points[np.argsort(-state.found.square, kind="stable")[: len(empty)]]
            elif most < 0 or saving <= tolerance * state.sums.sse:
                return state
            else:
                centers = state.sums.over_relaxed(centers, earlier, self.cosine)
            state, earlier = self.measure(centers), state.sums.centers

    def repair(self, state: State, *, sure_only: bool = False) -> State:
        """Move centers that are hardly missed into clusters that gain most from a split, while that helps."""
        while self.k > 1 and state.sums.sse > 0:
            for centers in self._repairs(state, sure_only):
                after = self.lloyd(centers, 8)
                if after.sums.sse < state.sums.sse * (1 - 1e-4):
                    state = after
                    break
            else:
                break
        return state

    def polish(self, state: State) -> State:
        state = self.lloyd(state.sums.centers, int(np.clip(self.iterations_left, 0, 200)), 1e-12)
        if self.cosine or self.iterations_left < 10 * _SWEEP_COST:
            return state
        centers, cluster, sizes = state.sums.means, state.found.cluster.copy(), state.sums.sizes.copy()
        while self.iterations_left > 0 and hartigan_sweep(self.points, self.weights, centers, cluster, sizes):
            self.iterations_left -= _SWEEP_COST
        return self.lloyd(centers, 5, 1e-12)

    def _repairs(self, state: State, sure_only: bool) -> Iterator[FloatArray]:
        centers = state.sums.centers
        losses = np.bincount(state.found.cluster, self.weights * state.found.margin, self.k)
        halves, gains = self.splits(state)
        cheapest, best = np.argsort(losses, kind="stable"), np.argsort(-gains, kind="stable")

        def swapped(pairs: list[tuple[int, int]]) -> FloatArray:
            moved = centers.copy()
            for dropped, split in pairs:
                moved[split], moved[dropped] = halves[split]
            return self.allowed(moved)

        # These moves lower the SSE even before a Lloyd iteration, so they are made together, and past the work limit.
        sure: list[tuple[int, int]] = []
        taken, splits = set[int](), iter(best.tolist())
        for dropped in (center for center in cheapest.tolist() if center not in taken):
            split = next((each for each in splits if each not in taken and each != dropped), None)
            if split is None or gains[split] <= losses[dropped]:
                break
            sure.append((dropped, split))
            # Dropping a center costs little only if its nearest neighbour stays to take its points.
            taken |= {dropped, split, int(np.argsort(((centers - centers[dropped]) ** 2).sum(axis=1))[1])}
        if sure and self.iterations_left > -4 * _FEWEST_ITERATIONS:
            yield swapped(sure)
        for drop_rank, split_rank in () if sure_only else _FAILED_REPAIRS:
            if self.iterations_left > 0 and max(drop_rank, split_rank) < self.k - 1:
                split = int(best[split_rank])
                yield swapped([(int(cheapest[cheapest != split][drop_rank]), split)])

    def splits(self, state: State) -> tuple[FloatArray, FloatArray]:
        """Give each cluster's better split, as the means of its two parts and the SSE that it saves.

        One is across its principal axis. The other cuts off its farthest points, however few they are.
        """
        points, means, (cluster, square, _) = self.points, state.sums.means, state.found
        twice = np.repeat(means, 2, axis=0)

        def parts(beyond: np.ndarray) -> tuple[FloatArray, FloatArray]:
            sums = Sums(
                twice, cluster_sums(points, self.weights, twice, (2 * cluster + beyond).astype(np.int32), square)
            )
            gains = sums.sizes * ((sums.means - twice) ** 2).sum(axis=1)
            return sums.means.reshape(self.k, 2, -1), gains.reshape(self.k, 2).sum(axis=1)

        greatest, farthest = np.zeros(self.k), np.zeros(self.k, np.int64)
        np.maximum.at(greatest, cluster, square)
        at_edge = np.flatnonzero(square == greatest[cluster])
        farthest[cluster[at_edge]] = at_edge
        axes = points[farthest] - means
        places = project(points, means, cluster, axes)
        outer, outer_gains = parts(2 * places > (axes**2).sum(axis=1)[cluster])
        for _ in range(3):
            axes = cluster_sums(points, self.weights * places, means, cluster, square)[:, 3:].copy()
            axes /= np.abs(axes).max(axis=1, keepdims=True).clip(1e-300)
            places = project(points, means, cluster, axes)
        halves, gains = parts(places > 0)
        self.iterations_left -= 2
        return np.where((outer_gains > gains)[:, None, None], outer, halves), np.maximum(outer_gains, gains)
