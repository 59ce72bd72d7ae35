"""One pass that learns what a method needs to know of its columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import BoolArray
from sparkmine.engine.sampling import Sample, Sampler, with_heavy_rows
from sparkmine.engine.summing import merge_by_key
from sparkmine.table.features import Feature
from sparkmine.table.moments import Moments
from sparkmine.table.quantiles import CELL_BYTES, Sketch, Sketcher
from sparkmine.table.rows import TableRows, check_width
from sparkmine.table.value_counts import ValueCounter, ValueCounts

_SAMPLE_BYTES = 64 << 20


@dataclass(frozen=True)
class Survey:
    """`gaps`, `moments` and `sketches` follow the columns of `TableRows.numbers`."""

    rows: int = 0
    skipped: int = 0
    weight: float = 0.0
    widths: dict[str, int] = field(default_factory=dict)
    gaps: BoolArray = field(default_factory=lambda: np.zeros(1, np.bool_))
    moments: Moments | None = None
    sketches: Sequence[Sketch] = ()
    counts: Sequence[ValueCounts] = ()
    """For each column of categories, and then for the label."""
    sample: Sample | None = None

    def merge(self, other: Survey) -> Survey:
        """Add up the totals. The lists are merged column by column, so that the executors can share the work."""
        for name, width in self.widths.items():
            check_width(name, width, other.widths.get(name))
        moments = self.moments.merge(other.moments) if self.moments and other.moments else self.moments or other.moments
        totals = self.rows + other.rows, self.skipped + other.skipped, self.weight + other.weight
        return Survey(*totals, self.widths | other.widths, self.gaps | other.gaps, moments)


def take_survey(
    blocks: Blocks[TableRows],
    features: Sequence[Feature],
    *,
    moments: bool = False,
    sketch_cells: int = 0,
    most_distinct: int = 0,
    empty_sample: Callable[[int], Sample] | None = None,
) -> Survey:
    """Take only what is asked for. `empty_sample` is given the number of values in a row."""
    names = [feature.name for feature in features if not feature.categorical]

    def survey(task_blocks: Iterator[TableRows]) -> Iterator[tuple[int, Any]]:
        totals, takers = Survey(), list[Any]()
        for block in task_blocks:
            numbers, weights = block.numbers, block.weights
            if not len(weights):
                totals = totals.merge(Survey(skipped=block.skipped))
                continue
            own = Moments.of(numbers, weights) if moments else None
            gaps = own.missing > 0 if own else np.isnan(numbers.max(axis=0))
            widths = dict(zip(names, block.widths, strict=True))
            totals = totals.merge(Survey(len(weights), block.skipped, weights.sum(), widths, gaps, own))
            sketched = numbers.T if sketch_cells else numbers.T[:0]
            counted = [*block.categories, *([] if block.labels is None else [block.labels])]
            takers = takers or [
                *(Sketcher(sketch_cells) for _ in sketched),
                *(ValueCounter(most_distinct) for _ in counted),
                *([Sampler(empty_sample(numbers.shape[1]))] if empty_sample else []),
            ]
            for taker, values in zip(takers, [*sketched, *counted, numbers], strict=False):
                taker.add(values, weights)
        return enumerate([totals, *(taker.finish() for taker in takers)])

    size = len(names) * sketch_cells * CELL_BYTES + (len(features) - len(names)) * most_distinct * 8
    size += _SAMPLE_BYTES if empty_sample else 0
    merged = merge_by_key(blocks.stream(survey), lambda one, other: one.merge(other), len(features) + 3, size)
    totals, *parts = [merged[key] for key in sorted(merged)] or [Survey()]
    sketches, counts = ([part for part in parts if type(part) is kind] for kind in (Sketch, ValueCounts))
    weighted_rows = blocks.map(lambda block: (block.numbers, block.weights))
    sample = with_heavy_rows(parts[-1], weighted_rows) if parts and empty_sample else None
    return replace(totals, sketches=sketches, counts=counts, sample=sample)
