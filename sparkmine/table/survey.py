"""One pass that learns what a method needs to know of its columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from sparkmine.engine.blocks import Blocks, Summary
from sparkmine.engine.compiling import BoolArray, FloatArray
from sparkmine.engine.sampling import Sample, Sampler, with_heavy_rows
from sparkmine.engine.summing import merge_by_key
from sparkmine.table.categories import compacted
from sparkmine.table.classes import MOST_CLASSES
from sparkmine.table.features import Feature
from sparkmine.table.moments import Moments
from sparkmine.table.quantiles import CELL_BYTES, Cells, Sketch, Sketcher
from sparkmine.table.quantity import label_amounts
from sparkmine.table.rows import TableRows, check_width, checksum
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
    label_moments: Moments | None = None
    """For a numeric label."""

    def merge(self, other: Survey) -> Survey:
        """Add up the totals. The lists are merged column by column, so that the executors can share the work."""
        for name, width in self.widths.items():
            check_width(name, width, other.widths.get(name))
        pairs = (self.moments, other.moments), (self.label_moments, other.label_moments)
        moments, of_label = (one.merge(another) if one and another else one or another for one, another in pairs)
        totals = self.rows + other.rows, self.skipped + other.skipped, self.weight + other.weight
        return Survey(*totals, self.widths | other.widths, self.gaps | other.gaps, moments, label_moments=of_label)


class SurveyedRows(NamedTuple):
    """A block of rows in the little space that binning them needs."""

    columns: list[Cells | pa.Array]
    """For each feature."""
    weights: FloatArray | None
    """None if all are 1."""
    labels: pa.DictionaryArray
    carried: pa.Array | None = None


@dataclass(frozen=True)
class Surveyor:
    """Takes only what is asked for."""

    features: Sequence[Feature]
    moments: bool = False
    sketch_cells: int = 0
    most_distinct: int = 0
    empty_sample: Callable[[int], Sample] | None = None
    """It is given the number of values in a row."""

    def survey(self, blocks: Blocks[TableRows]) -> Survey:
        return self._merged(blocks.stream(partial(self._visit, None)).map(lambda summary: summary.value), blocks)

    def survey_and_store(
        self, blocks: Blocks[TableRows], cleanup: ExitStack, form: Literal["rows", "cells"]
    ) -> tuple[Survey, Blocks[Any]]:
        """Read the source once, and keep its blocks until the cleanup: as they are, or as `SurveyedRows`."""
        if form == "rows" and blocks.rereading == "cheap":
            return self.survey(blocks), blocks
        stored = blocks.checked_by(checksum).stream(partial(self._visit, form)).store()
        cleanup.callback(stored.release)
        return self._merged(stored.summaries, stored), stored.balanced()

    def _visit(self, form: str | None, blocks: Iterator[TableRows]) -> Iterator[Any]:
        """Yield the rows, if they are kept, and then the task's summaries."""
        names = [feature.name for feature in self.features if not feature.categorical]
        totals, sketchers, counters, samplers = Survey(), list[Sketcher](), list[ValueCounter](), list[Sampler]()
        for block in blocks:
            numbers, weights = block.numbers, block.weights
            if not len(weights):
                totals = totals.merge(Survey(skipped=block.skipped))
                continue
            counted = [*block.categories, *([] if block.labels is None else [block.labels])]
            if not totals.rows:
                sketchers = [Sketcher(self.sketch_cells) for _ in numbers.T if self.sketch_cells]
                counters = [ValueCounter(self.most_distinct) for _ in block.categories]
                counters += [] if block.labels is None else [ValueCounter(MOST_CLASSES)]
                samplers = [Sampler(self.empty_sample(numbers.shape[1]))] if self.empty_sample else []
            own = Moments.of(numbers, weights) if self.moments else None
            gaps = own.missing > 0 if own else np.isnan(numbers.max(axis=0))
            widths = dict(zip(names, block.widths, strict=True))
            of_label = Moments.of(label_amounts(block.labels)[:, None], weights) if _is_numeric(block.labels) else None
            found = Survey(len(weights), block.skipped, weights.sum(), widths, gaps, own, label_moments=of_label)
            totals = totals.merge(found)
            add = Sketcher.add_as_cells if form == "cells" else Sketcher.add
            cells = iter([add(each, values, weights) for each, values in zip(sketchers, numbers.T, strict=False)])
            for counter, values in zip(counters, counted, strict=True):
                counter.add(values, weights)
            for sampler in samplers:
                sampler.add(numbers, weights)
            if form == "rows":
                yield block
            elif form:
                categories = map(compacted, block.categories)
                columns = [next(categories if feature.categorical else cells) for feature in self.features]
                yield SurveyedRows(
                    columns, None if (weights == 1).all() else weights, compacted(block.labels), block.carried
                )
        takers: list[Any] = [*sketchers, *counters, *samplers]
        yield from map(Summary, enumerate([totals, *(taker.finish() for taker in takers)]))

    def _merged(self, summaries: Blocks[tuple[int, Any]], blocks: Blocks[TableRows]) -> Survey:
        size = sum(self.most_distinct * 8 if f.categorical else self.sketch_cells * CELL_BYTES for f in self.features)
        size += _SAMPLE_BYTES if self.empty_sample else 0
        merged = merge_by_key(summaries, lambda one, other: one.merge(other), len(self.features) + 3, size)
        totals, *parts = [merged[key] for key in sorted(merged)] or [Survey()]
        sketches, counts = ([part for part in parts if type(part) is kind] for kind in (Sketch, ValueCounts))
        sample = parts[-1] if parts and self.empty_sample else None
        sample = sample and with_heavy_rows(sample, blocks.map(lambda block: (block.numbers, block.weights)))
        return replace(totals, sketches=sketches, counts=counts, sample=sample)


def _is_numeric(labels: pa.DictionaryArray | None) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return labels is not None and any(is_kind(labels.dictionary.type) for is_kind in kinds)
