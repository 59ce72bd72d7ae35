"""One summary for each column, from one pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import WordArray
from sparkmine.engine.keys import COUNT, key_hashes, summed
from sparkmine.engine.sampling import hash_rows, uniform
from sparkmine.engine.summing import merge_by_key
from sparkmine.table.quantiles import CELL_BYTES, Sketch, Sketcher, finite_floats
from sparkmine.table.scaling import Moments

EXACT_DISTINCT = 16_384
_COMMON, _HISTOGRAM_BINS = 8, 12


def is_numeric(field: T.StructField) -> bool:
    return isinstance(field.dataType, T.NumericType)


def selected(field: T.StructField) -> Column:
    """Give numbers as they are, and anything else as text."""
    values = column(field.name)
    if isinstance(field.dataType, T.BinaryType):
        return F.hex(values)
    return values if is_numeric(field) or field.dataType == T.StringType() else values.cast("string")


@dataclass(frozen=True)
class Tally:
    rows: int
    present: int
    lowest_hashes: WordArray
    """Of the distinct values. Their spacing tells how many there are."""
    counts: pa.Table | None
    """Each value's rows, while the values are few."""
    moments: Moments | None = None
    sketch: Sketch | None = None

    @staticmethod
    def of(values: pa.Array, sketcher: Sketcher | None, earlier: Tally | None) -> Tally:
        """Tally one batch. Numbers also go to the sketcher, which a task keeps for all its batches."""
        rows, moments = len(values), None
        if sketcher:
            floats = finite_floats(values)
            if (missing := np.isnan(floats)).any():
                values, floats = values.filter(~missing), floats[~missing]
            ones = np.ones(len(floats))
            sketcher.add(floats, ones)
            moments = Moments.of(floats[:, None], ones) if len(floats) else None
        values = values.drop_null()
        present = len(values)
        if earlier and earlier.counts is None:
            # Only values with low hashes can still matter, and they are few.
            values = values.filter(_hashes(values) <= earlier.lowest_hashes[-1])
        counts = pa.Table.from_arrays(pc.value_counts(values).flatten(), ["value", COUNT])
        hashes = np.sort(_hashes(counts["value"]))[:EXACT_DISTINCT]
        tally = Tally(rows, present, hashes, counts if counts.num_rows < EXACT_DISTINCT else None, moments)
        return earlier.merge(tally) if earlier else tally

    def merge(self, other: Tally) -> Tally:
        # Both are sorted, which a stable sort finds out, and np.union1d does not.
        hashes = np.sort(np.concatenate([self.lowest_hashes, other.lowest_hashes]), kind="stable")
        hashes = np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))[:EXACT_DISTINCT]
        counts = summed([self.counts, other.counts]) if len(hashes) < EXACT_DISTINCT else None
        moments = self.moments.merge(other.moments) if self.moments and other.moments else self.moments or other.moments
        sketch = self.sketch.merge(other.sketch) if self.sketch and other.sketch else None
        return Tally(self.rows + other.rows, self.present + other.present, hashes, counts, moments, sketch)

    def figures(self) -> dict[str, Any]:
        distinct, common = len(self.lowest_hashes), []
        if self.counts is None:
            distinct = min(self.present, round((distinct - 1) / uniform(self.lowest_hashes[-1:])[0]))
        else:
            top = self.counts.sort_by([(COUNT, "descending"), ("value", "ascending")]).slice(0, _COMMON)
            common = [{"value": str(row["value"]), COUNT: row[COUNT]} for row in top.to_pylist()]
        figures: dict[str, Any] = {"missing": 1 - self.present / self.rows, "distinct": distinct, "common": common}
        figures |= dict.fromkeys(("mean", "min", "q1", "median", "q3", "max")) | {"histogram": []}
        if self.moments and self.sketch:
            q1, median, q3 = self.sketch.quantiles([0.25, 0.5, 0.75]).tolist()
            low, high = float(self.moments.low[0]), float(self.moments.high[0])
            edges = np.linspace(low, high, min(_HISTOGRAM_BINS, distinct) + 1)
            rows = np.bincount(
                np.searchsorted(edges[1:-1], self.sketch.low, side="right"), self.sketch.weights, len(edges) - 1
            )
            histogram = [
                {"low": float(a), "high": float(b), COUNT: int(n)}
                for a, b, n in zip(edges, edges[1:], rows, strict=False)
            ]
            figures |= {
                "mean": float(self.moments.mean[0]),
                "min": low,
                "q1": q1,
                "median": median,
                "q3": q3,
                "max": high,
                "histogram": histogram,
            }
        return figures


def _hashes(values: pa.Array) -> WordArray:
    if pa.types.is_floating(values.type):
        return hash_rows(finite_floats(values)[:, None], 0)
    if pa.types.is_integer(values.type):
        return hash_rows(np.array(values, np.int64)[:, None], 0)
    return key_hashes(pa.table({"value": values}))


def tally_columns(batches: Blocks[pa.RecordBatch], numeric: list[bool]) -> dict[int, Tally]:
    def tally(task_batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Tally]]:
        held: dict[int, Tally] = {}
        sketchers = [Sketcher(EXACT_DISTINCT) if flag else None for flag in numeric]
        for batch in task_batches:
            for number, sketcher in enumerate(sketchers):
                held[number] = Tally.of(batch[number], sketcher, held.get(number))
        for (number, own), sketcher in zip(held.items(), sketchers, strict=False):
            yield number, replace(own, sketch=sketcher.finish()) if sketcher else own

    return merge_by_key(
        batches.stream(tally), Tally.merge, len(numeric), len(numeric) * EXACT_DISTINCT * 2 * CELL_BYTES
    )
