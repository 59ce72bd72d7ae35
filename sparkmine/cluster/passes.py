"""Lloyd's algorithm on all rows, for several sets of centers in shared passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkmine.cluster.kernels.assignment import assign
from sparkmine.cluster.options import KMeansOptions
from sparkmine.cluster.points import Points, Space
from sparkmine.cluster.search import Search
from sparkmine.cluster.sums import Sums
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import Sample, Sampler, hash_rows, uniform
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError

_FAR_ROWS = 500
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


@dataclass(frozen=True)
class Lloyd:
    blocks: Blocks[Points]
    space: Space
    sample: Sample
    options: KMeansOptions

    def settle(self, runs: list[Run]) -> list[Run]:
        searched, refills = not self.options.initial_centers and not self.sample.is_whole, 0
        while active := [number for number, run in enumerate(runs) if run.sums is None]:
            results = self._pass([runs[number].centers for number in active], far=searched)
            for number, (sums, far) in zip(active, results, strict=True):
                if not sums.sizes.all():
                    refills += 1
                    runs[number] = self._refilled(runs[number], sums, refills > _MOST_REFILLS * len(runs))
                elif far is not None and (centers := self._with_far_rows(sums.centers, far)) is not None:
                    runs[number] = replace(runs[number], centers=centers)
                else:
                    runs[number] = self._stepped(runs[number], sums)
            searched = False
        return runs

    def _stepped(self, run: Run, sums: Sums) -> Run:
        centers, saving = sums.moved(self.space.cosine)
        # A move no larger than the rounding of the coordinates is no move.
        noise = float(sums.sizes @ ((_ROUNDING * centers) ** 2).sum(axis=1))
        settled = saving <= self.options.tolerance * sums.sse + noise
        if (settled and (run.from_all_rows or saving <= noise)) or run.updates >= self.options.max_iter:
            return replace(run, sums=sums, converged=settled)
        return Run(centers, True, run.updates + 1)

    def _refilled(self, run: Run, sums: Sums, hopeless: bool) -> Run:
        """Move each center that has no rows to a row that is far from all centers."""
        [(_, far)] = self._pass([sums.centers], far=True)
        empty = np.flatnonzero(sums.sizes == 0)
        if far is None or hopeless or not len(far.rows):
            raise InputError(f"The points are too close together to make {len(sums.sizes):,} clusters. Lower `k`.")
        centers, points = sums.centers.copy(), self.space.place(far.rows)[: len(empty)]
        centers[empty[: len(points)]] = points
        return replace(run, centers=centers, from_all_rows=False)

    def _with_far_rows(self, centers: FloatArray, far: Sample) -> FloatArray | None:
        """Repair the centers if the rows drawn by squared distance show a cluster that the sample missed."""
        sample, seed = self.sample, self.options.seed
        new = hash_rows(far.rows, seed) > sample.keys[-1]
        points = self.space.place(np.concatenate([sample.rows, far.rows[new]]))
        # Both draws used the same random number for a row, so its chance is the greater of the two.
        by_distance = 1.0 if far.is_whole else assign(points, centers).square * far.keys[-1]
        chances = np.maximum(uniform(sample.keys[-1:]), by_distance).clip(max=1)
        search = Search(
            points, np.concatenate([sample.weights, far.weights[new]]) / chances, len(centers), self.space.cosine, 0
        )
        before = search.measure(centers)
        after = search.repair(before, sure_only=True)
        return None if after is before else after.sums.centers

    def _pass(self, all_centers: Sequence[FloatArray], *, far: bool) -> list[tuple[Sums, Sample | None]]:
        """Sum up each set's clusters. With `far`, also draw rows by squared distance, as k-means|| does."""
        shared, seed = Shared(self.blocks.spark, (self.space, all_centers), "centers"), self.options.seed
        no_rows = Sample.empty(_FAR_ROWS, all_centers[0].shape[1], np.float64, np.float64)

        def sum_up(blocks: Iterator[Points]) -> Iterator[tuple[int, Any]]:
            space, all_centers = shared.value
            tables = [np.zeros((len(centers), 3 + centers.shape[1])) for centers in all_centers]
            samplers = [Sampler(no_rows) for _ in all_centers]
            for block in (block for block in blocks if len(block.rows)):
                points, draws = space.place(block.rows), uniform(hash_rows(block.rows, seed)) if far else None
                for centers, table, sampler in zip(all_centers, tables, samplers, strict=True):
                    found = assign(points, centers)
                    table += Sums.of(points, block.weights, centers, found).table
                    if draws is not None:
                        with np.errstate(divide="ignore", over="ignore"):
                            sampler.offer(block.rows, block.weights, draws / found.square)
            return enumerate(zip(tables, (sampler.finish() for sampler in samplers), strict=True))

        def merge(left: Any, right: Any) -> Any:
            return left[0] + right[0], left[1].merge(right[1])

        size = sum(8 * (len(centers) + far * _FAR_ROWS) * (centers.shape[1] + 3) for centers in all_centers)
        merged = merge_by_key(self.blocks.stream(sum_up), merge, len(all_centers), size)
        return [
            (Sums(centers, merged[n][0]), _finite(merged[n][1]) if far else None)
            for n, centers in enumerate(all_centers)
        ]


def _finite(far: Sample) -> Sample:
    """Drop the rows that lie on a center, whose key is infinite."""
    keep = np.isfinite(far.keys)
    return Sample(far.size, far.rows[keep], far.weights[keep], far.keys[keep])
