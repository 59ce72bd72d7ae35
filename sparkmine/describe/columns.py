"""The figures of each column, from one survey."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, quoted
from sparkmine.engine.batches import as_floats, full_batches
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.keys import COUNT
from sparkmine.table.features import Feature
from sparkmine.table.rows import TableRows
from sparkmine.table.survey import Survey, Surveyor
from sparkmine.table.value_counts import KEPT_VALUES, ValueCounts

_BATCH_BYTES = 16 << 20
_COMMON, _HISTOGRAM_BINS = 8, 12


def survey_columns(frame: DataFrame, fields: list[T.StructField]) -> tuple[Blocks[TableRows], Survey, dict[int, int]]:
    """Every column's values are counted, and numeric ones are also numbers. Give the axis of each of those."""
    numeric = [n for n, field in enumerate(fields) if isinstance(field.dataType, T.NumericType)]

    def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[TableRows]:
        for batch in full_batches(batches, _BATCH_BYTES, lambda batch: batch.nbytes):
            values, numbers = batch.columns, np.empty((batch.num_rows, len(numeric)), order="F")
            for own, n in zip(numbers.T, numeric, strict=True):
                if pa.types.is_floating(values[n].type):
                    values[n] = pc.if_else(
                        pc.is_finite(values[n]), pc.add(values[n], pa.scalar(0, values[n].type)), None
                    )
                own[:] = as_floats(values[n])
            yield TableRows(numbers, (1,) * len(numeric), values, np.ones(batch.num_rows))

    blocks = Blocks.of_frame(frame.select(*map(_selected, fields)).toDF(*map(str, range(len(fields))))).stream(rows)
    features = [Feature(str(n), None) for n in numeric] + [Feature("", None, True)] * len(fields)
    survey = Surveyor(features, moments=True, sketch_cells=KEPT_VALUES, most_distinct=KEPT_VALUES).survey(blocks)
    return blocks, survey, {n: axis for axis, n in enumerate(numeric)}


def figures(survey: Survey, counts: ValueCounts, axis: int | None) -> dict[str, Any]:
    top = counts.commonest_first().slice(0, _COMMON).to_pylist() if counts.is_whole else []
    common = [{"value": str(row["value"]), COUNT: int(row[COUNT])} for row in top]
    distinct = min(counts.distinct, survey.rows - counts.missing)
    found: dict[str, Any] = {"missing": counts.missing / survey.rows, "distinct": distinct, "common": common}
    names = ("mean", "min", "q1", "median", "q3", "max")
    if axis is None or not distinct or not survey.moments:
        return found | dict.fromkeys(names) | {"histogram": []}
    sketch = survey.sketches[axis]
    values = [survey.moments.mean[axis], sketch.low[0], *sketch.quantiles([0.25, 0.5, 0.75]), sketch.high[-1]]
    edges = np.linspace(sketch.low[0], sketch.high[-1], min(_HISTOGRAM_BINS, distinct) + 1).tolist()
    rows = np.bincount(np.searchsorted(edges[1:-1], sketch.low, side="right"), sketch.weights, len(edges) - 1)
    histogram = [
        {"low": low, "high": high, COUNT: int(n)} for low, high, n in zip(edges, edges[1:], rows, strict=False)
    ]
    return found | dict(zip(names, map(float, values), strict=True)) | {"histogram": histogram}


def _selected(field: T.StructField) -> Any:
    """Give numbers as they are, and anything else as text."""
    if isinstance(field.dataType, T.NumericType | T.StringType):
        return quoted(field.name)
    return F.hex(column(field.name)) if isinstance(field.dataType, T.BinaryType) else column(field.name).cast("string")
