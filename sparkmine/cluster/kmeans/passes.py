"""Lloyd's algorithm on all rows, for several sets of centers in shared passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkmine.cluster.kmeans.breathing import breathe
from sparkmine.cluster.kmeans.kernels.assignment import assign
from sparkmine.cluster.kmeans.kernels.gaps import completed
from sparkmine.cluster.kmeans.options import KMeansOptions
from sparkmine.cluster.kmeans.search import THREADS, CenterSearch, iteration_work
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.cluster.reading import Points
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import Sample, Sampler, uniform
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError
from sparkmine.table.rows import TableRows

_FAR_ROWS = 500
_WIDER_WORK, _WIDER_CELLS, _WIDER_ROWS_A_CLUSTER = 1_200_000_000, 8_000_000, 2500
"""Bounds on the second sample: an iteration's work, its size, and what is enough to judge a cluster by."""
_CLOSE_CALL, _FEW_CLOSE_CALLS = 0.1, 0.005
"""A row's margin to the next center, as a share of its squared distance; and a share of rows."""
_QUICK_FALL, _FINISH = 4, 100
_CHEAP_WORK = 5_000_000_000
"""The multiplications of a pass that is not worth saving."""
_MOST_REFILLS = 20
_ROUNDING = 1e-15


@dataclass(frozen=True)
class Run:
    """One set of centers on its way to settling."""

    centers: FloatArray
    from_all_rows: bool
    """Whether the centers may stand as they are, or still come from a sample."""
    updates: int = 0
    sums: Sums | None = None
    """Set once the run has ended: what all rows say of its centers."""
    converged: bool = False
    earlier: FloatArray | None = None
    """The centers before the last update."""
    saving: float = 0.0
    """The SSE that the last update was sure to save."""


class _Seen(NamedTuple):
    """What a pass learns about one set of centers."""

    table: FloatArray
    """That of its `Sums`."""
    gaps: FloatArray
    """For each cluster and column, the weight of the rows that lack a value."""
    far: Sample
    """Rows drawn by squared distance, as k-means|| does."""
    even: Sample

    def merge(self, other: _Seen) -> _Seen:
        return _Seen(
            self.table + other.table, self.gaps + other.gaps, self.far.merge(other.far), self.even.merge(other.even)
        )


class Lloyd:
    def __init__(self, points: Points, options: KMeansOptions) -> None:
        self.blocks, self.space, self.sample, self.options = points.blocks, points.space, points.sample, options
        self.is_cheap = iteration_work(points.survey.rows, max(options.ks), len(points.moments.mean)) < _CHEAP_WORK
        self.has_gaps = bool(points.survey.gaps.any()) and points.space.scaling.fill is None and not points.space.cosine

    def settle(self, runs: list[Run]) -> list[Run]:
        searched, refills = not self.options.initial_centers and not self.sample.is_whole, 0
        while active := [number for number, run in enumerate(runs) if run.sums is None]:
            wider = self._wider_rows(runs[0].centers) if searched and len(runs) == 1 else 0
            results = self._pass([runs[number].centers for number in active], far=searched, wider=wider)
            for number, seen in zip(active, results, strict=True):
                sums = Sums(runs[number].centers, seen.table).without(seen.gaps)
                sample = seen.even if wider else self.sample
                if not sums.sizes.all():
                    refills += 1
                    runs[number] = self._refilled(runs[number], sums, refills > _MOST_REFILLS * len(runs))
                elif searched and (centers := self._improved(sums, _finite(seen.far), sample)) is not None:
                    runs[number] = replace(runs[number], centers=centers)
                else:
                    runs[number] = self._stepped(runs[number], sums)
            searched = False
        return runs

    def _stepped(self, run: Run, sums: Sums) -> Run:
        centers, saving = sums.moved(self.space.cosine)
        # A move no larger than the rounding of the coordinates is no move.
        noise = float(sums.sizes @ ((_ROUNDING * centers) ** 2).sum(axis=1))
        enough, own_start = self.options.tolerance * sums.sse + noise, not self.options.initial_centers
        settled = saving <= enough
        # Go past `tolerance` while each update gains under a quarter of the one before: the optimum is then near.
        nearly_there = own_start and self.is_cheap and enough / _FINISH < saving < run.saving / _QUICK_FALL
        done = saving <= noise or (settled and run.from_all_rows and not nearly_there)
        if done or run.updates >= self.options.max_iter:
            return replace(run, sums=sums, converged=settled)
        if own_start:
            centers = sums.over_relaxed(centers, run.earlier, self.space.cosine)
        return Run(centers, True, run.updates + 1, earlier=sums.centers, saving=saving)

    def _placed(self, rows: FloatArray, centers: FloatArray) -> FloatArray:
        return completed(self.space.place(rows), centers)

    def _wider_rows(self, centers: FloatArray) -> int:
        """Size a second sample, or give 0 where it would not tell much more than the first."""
        k, width = centers.shape
        rows = min(_WIDER_WORK // iteration_work(1, k, width), _WIDER_CELLS // width, _WIDER_ROWS_A_CLUSTER * k)
        if rows < 2 * self.sample.size:
            return 0
        found = assign(self._placed(self.sample.rows, centers), centers)
        return rows if (found.margin < _CLOSE_CALL * found.square).mean() > _FEW_CLOSE_CALLS else 0

    def _refilled(self, run: Run, sums: Sums, hopeless: bool) -> Run:
        """Move each center that has no rows to a row that is far from all centers."""
        far = _finite(self._pass([sums.centers], far=True)[0].far)
        empty = np.flatnonzero(sums.sizes == 0)
        if hopeless or not len(far.rows):
            raise InputError(f"The points are too close together to make {len(sums.sizes):,} clusters. Lower `k`.")
        centers, points = sums.centers.copy(), self._placed(far.rows, sums.centers)[: len(empty)]
        centers[empty[: len(points)]] = points
        return replace(run, centers=centers, from_all_rows=False)

    def _improved(self, sums: Sums, far: Sample, sample: Sample) -> FloatArray | None:
        """Give other centers if the rows that the first pass drew show a cluster that the search missed."""
        centers, seed = sums.centers, self.options.seed
        new = self.sample.keys_of(far.rows) > sample.keys[-1]
        rows = np.concatenate([sample.rows, far.rows[new]])
        points = self._placed(rows, centers)
        # Both draws used the same random number for a row, so its chance is the greater of the two.
        by_distance = 1.0 if far.is_whole else assign(points, centers).square * far.keys[-1]
        chances = (np.maximum(uniform(sample.keys[-1:]), by_distance) * self.sample.boosts(rows)).clip(max=1)
        weights = np.concatenate([sample.weights, far.weights[new]]) / chances
        search = CenterSearch(points, weights, len(centers), self.space.cosine, 0, THREADS)
        before = search.measure(sums.moved(self.space.cosine)[0])
        after = search.repair(before, sure_only=True)
        if sample is not self.sample:
            after = breathe(search, after, seed)
        return None if after is before else after.sums.centers

    def _pass(self, all_centers: Sequence[FloatArray], *, far: bool, wider: int = 0) -> list[_Seen]:
        """Sum up each set's clusters. With `far`, also draw rows; and then with `wider`, about so many evenly."""
        width, has_gaps = all_centers[0].shape[1], self.has_gaps
        keyed_alike = replace(
            Sample.empty(2 * wider + 1, width, np.float64, self.sample.seed), doublings=self.sample.doublings
        )
        shared = Shared(self.blocks.spark, (self.space, all_centers, keyed_alike), "centers")
        no_rows = Sample.empty(_FAR_ROWS, width, np.float64, key_type=np.float64)
        chance = self.sample.chance * wider / self.sample.size

        def sum_up(blocks: Iterator[TableRows]) -> Iterator[tuple[int, _Seen]]:
            space, all_centers, keyed_alike = shared.value
            tables = [np.zeros((len(centers), 3 + width)) for centers in all_centers]
            gaps = [np.zeros((len(centers), width if has_gaps else 1)) for centers in all_centers]
            samplers, even = [Sampler(no_rows) for _ in all_centers], Sampler(keyed_alike)
            for rows, weights in ((block.numbers, block.weights) for block in blocks if len(block.weights)):
                placed, draws = space.place(rows), None
                if far:
                    keys = keyed_alike.keys_of(rows)
                    if len(drawn := np.flatnonzero((draws := uniform(keys)) < chance)):
                        even.offer(rows[drawn], weights[drawn], keys[drawn])
                for centers, table, missing, sampler in zip(all_centers, tables, gaps, samplers, strict=True):
                    found = assign(points := completed(placed, centers) if has_gaps else placed, centers)
                    table += Sums.of(points, weights, centers, found).table
                    if has_gaps:
                        missing += Sums.of(np.isnan(placed).astype(float), weights, 0 * centers, found).table[:, 3:]
                    if draws is not None:
                        with np.errstate(divide="ignore", over="ignore"):
                            sampler.offer(rows, weights, draws / found.square)
            return enumerate(
                _Seen(table, missing, sampler.finish(), even.finish())
                for table, missing, sampler in zip(tables, gaps, samplers, strict=True)
            )

        size = sum(8 * (len(centers) + far * _FAR_ROWS) * (centers.shape[1] + 3) for centers in all_centers)
        merged = merge_by_key(self.blocks.stream(sum_up), _Seen.merge, len(all_centers), size)
        return [merged[number] for number in range(len(all_centers))]


def _finite(far: Sample) -> Sample:
    """Drop the rows that lie on a center, whose key is infinite."""
    keep = np.isfinite(far.keys)
    return Sample(far.size, far.rows[keep], far.weights[keep], far.keys[keep])
