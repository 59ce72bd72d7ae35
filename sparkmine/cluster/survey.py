"""The first pass: count the points, measure their columns, and draw a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sparkmine.cluster.options import KMeansOptions
from sparkmine.cluster.points import Points, Space, ragged
from sparkmine.cluster.search import iteration_work
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.sampling import Sample, Sampler, hash_rows
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError, LimitError
from sparkmine.table.quantiles import Sketch, Sketcher
from sparkmine.table.scaling import Moments, Scaling

MOST_CENTER_CELLS = 8_000_000
SAMPLE_WORK = 150_000_000
"""About the multiplications in one Lloyd iteration on the sample."""
_SAMPLE_ROWS = (2_000, 100_000)
ROWS_A_CLUSTER = 40
_MOST_SAMPLE_CELLS = 24_000_000
_LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Survey:
    names: Sequence[str]
    widths: tuple[int, ...]
    rows: int
    weight: float
    moments: Moments
    sample: Sample
    sketches: list[Sketch]

    def merge(self, other: Survey) -> Survey:
        _check_widths(self.names, self.widths, other.widths)
        return replace(
            self,
            rows=self.rows + other.rows,
            weight=self.weight + other.weight,
            moments=self.moments.merge(other.moments),
            sample=self.sample.merge(other.sample),
            sketches=[own.merge(theirs) for own, theirs in zip(self.sketches, other.sketches, strict=True)],
        )

    @property
    def axes(self) -> list[str]:
        """Name each dimension."""
        pairs = zip(self.names, self.widths, strict=True)
        return [name if width == 1 else f"{name}[{at}]" for name, width in pairs for at in range(width)]

    def row_numbers(self) -> list[str]:
        """Name the columns that hold each of a run of whole numbers once."""
        moments, n = self.moments, self.rows
        steps = np.isclose(moments.squares / moments.weight.clip(1e-300), (n * n - 1) / 12, rtol=1e-9)
        serial = steps & (moments.high - moments.low == n - 1) & (n >= 30)
        return [axis for axis, flag in zip(self.axes, serial, strict=True) if flag and axis in self.names]

    def space(self, options: KMeansOptions) -> Space:
        for wrong, why in (
            (self.moments.weight == 0, "has no value at all. Name it in `exclude`"),
            (np.maximum(-self.moments.low, self.moments.high) > _LARGEST_VALUE, "has a value beyond 1e100"),
        ):
            if wrong.any():
                raise InputError(f"The column {self.axes[wrong.argmax()]!r} {why}.")
        fill = None
        if options.fill == "mean":
            fill = self.moments.mean
        elif options.fill == "median":
            fill = np.array([sketch.quantiles([0.5, 0.5 + 1e-12]).mean() for sketch in self.sketches])
        elif options.fill is not None:
            fill = np.full(len(self.axes), options.fill)
        return Space(Scaling.fit(options.scale, self.moments, self.weight, fill), options.distance == "cosine")


def take_survey(blocks: Blocks[Points], names: Sequence[str], options: KMeansOptions) -> tuple[Survey, int]:
    """Also count the rows that were left out."""
    k, seed, medians, work = max(options.ks), options.seed, options.fill == "median", SAMPLE_WORK

    def survey(task_blocks: Iterator[Points]) -> Iterator[tuple[int, Survey | int]]:
        moments, rows, weight, left_out = list[Moments](), 0, 0.0, 0
        for block in task_blocks:
            left_out += block.left_out
            if not len(block.rows):
                continue
            if not moments:
                widths, width = block.widths, block.rows.shape[1]
                sampler = Sampler(Sample.empty(_sample_size(k, width, work), width, np.float64))
                sketchers = [Sketcher() for _ in range(width if medians else 0)]
            _check_widths(names, widths, block.widths)
            moments = [reduce(Moments.merge, [*moments, Moments.of(block.rows, block.weights)])]
            rows, weight = rows + len(block.rows), weight + block.weights.sum()
            sampler.offer(block.rows, block.weights, hash_rows(block.rows, seed))
            for sketcher, values in zip(sketchers, block.rows.T, strict=False):
                sketcher.add(values + 0.0, block.weights)
        yield 0, left_out
        if moments:
            yield (
                1,
                Survey(
                    names, widths, rows, weight, moments[0], sampler.finish(), [each.finish() for each in sketchers]
                ),
            )

    def merge(left: Survey | int, right: Survey | int) -> Survey | int:
        return left.merge(right) if isinstance(left, Survey) else left + right  # type: ignore[arg-type, operator]

    merged = merge_by_key(blocks.stream(survey), merge, 2, 64 << 20)
    found, left_out = merged.get(1), merged.get(0, 0)
    assert isinstance(left_out, int)
    if not isinstance(found, Survey):
        cause = f"All {left_out:,} rows have a null, NaN or infinity. Set `fill`, or `exclude` the column."
        raise InputError(cause if left_out else "The input has no rows.")
    return found, left_out


def _sample_size(k: int, width: int, work: int) -> int:
    if k * width > MOST_CENTER_CELLS:
        raise LimitError(
            f"{k:,} centers of {width:,} values pass the limit of {MOST_CENTER_CELLS:,} values. Lower `k`."
        )
    size = max(int(np.clip(work // iteration_work(1, k, width), *_SAMPLE_ROWS)), ROWS_A_CLUSTER * k)
    return min(size, _MOST_SAMPLE_CELLS // width)


def _check_widths(names: Sequence[str], one: Sequence[int], other: Sequence[int]) -> None:
    for name, first, second in zip(names, one, other, strict=True):
        if first != second:
            raise ragged(name, first, second)
