"""Convert Arrow batches to plain arrays, by the same code for fitting and for scoring."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame

from sparkmine.columns import find_column, weight_column
from sparkmine.engine.batches import WEIGHT, as_floats, full_batches, weights_of
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, WordArray
from sparkmine.engine.keys import key_hashes
from sparkmine.engine.records import stored_batches
from sparkmine.engine.sampling import hash_rows
from sparkmine.errors import InputError, LimitError
from sparkmine.table.categories import as_booleans, encoded
from sparkmine.table.features import Feature
from sparkmine.table.kernels.layout import side_by_side

LABEL, CARRIED = "label", "carried"
MOST_DIMENSIONS = 100_000
_BLOCK_BYTES = 3 << 20
_LARGEST = np.finfo(np.float64).max


class TableRows(NamedTuple):
    numbers: FloatArray
    """A column for each value of the features that are not categorical. NaN is missing."""
    widths: tuple[int, ...]
    """How many of those columns each such feature has."""
    categories: list[pa.Array]
    weights: FloatArray
    labels: pa.DictionaryArray | None = None
    skipped: int = 0
    """Rows that were dropped for lack of a label or of values."""
    carried: pa.Array | None = None
    """A column that goes along as it is."""

    def columns(self, features: Sequence[Feature]) -> list[FloatArray | pa.Array]:
        """Give each feature's values. None may be an array."""
        numbers, categories = iter(self.numbers.T), iter(self.categories)
        return [next(categories if feature.categorical else numbers) for feature in features]


def feature_batches(
    frame: DataFrame,
    features: Sequence[Feature],
    weight: str | None = None,
    label: Feature | None = None,
    carried: Column | None = None,
) -> Blocks[pa.RecordBatch]:
    schema, read = frame.schema, [*features, *([label] if label else [])]
    selected, weights = [each.select(schema) for each in read], [weight_column(frame, weight)] if weight else []
    names = [*(f"f{n}" for n in range(len(features))), *([LABEL] if label else []), *([WEIGHT] if weight else [])]
    if carried is not None:
        return Blocks.of_frame(frame.select(*selected, *weights, carried).toDF(*names, CARRIED))
    if (stored := stored_batches(frame)) and all(isinstance(each, str) for each in selected):
        own = [each.field_in(schema).name for each in read] + ([find_column(frame, weight, "weight")] if weight else [])
        return stored.map(lambda batch: batch.select(own).rename_columns(names))
    return Blocks.of_frame(frame.select(*selected, *weights).toDF(*names))


def row_blocks(
    batches: Blocks[pa.RecordBatch], features: Sequence[Feature], *, points: bool = False, size: int = _BLOCK_BYTES
) -> Blocks[TableRows]:
    """Convert the rows that have some weight, and a label if the batches have that column."""

    def pack(task_batches: Iterator[pa.RecordBatch]) -> Iterator[TableRows]:
        for batch in full_batches(task_batches, size, lambda batch: batch.nbytes):
            labelled, rows = LABEL in batch.schema.names, batch.num_rows
            if labelled and (unlabelled := batch[LABEL].is_null(nan_is_null=True)).true_count:
                batch = batch.filter(pc.invert(unlabelled))
            skipped, weights = rows - batch.num_rows, weights_of(batch)
            if not weights.all():
                batch, weights = batch.filter(weights > 0), weights[weights > 0]
            labels = encoded(batch[LABEL]) if labelled else None
            block, carried = convert(batch, features, points=points), CARRIED in batch.schema.names
            yield block._replace(
                weights=weights, labels=labels, skipped=skipped, carried=batch[CARRIED] if carried else None
            )

    return batches.stream(pack)


def convert(batch: pa.RecordBatch, features: Sequence[Feature], *, points: bool = False) -> TableRows:
    """The batch starts with the features. Points lie row by row in memory, and other numbers column by column."""
    categories = [encoded(batch[n]) for n, feature in enumerate(features) if feature.categorical]
    parts = [_numbers(batch[n], feature) for n, feature in enumerate(features) if not feature.categorical]
    if points:
        numbers = side_by_side(parts)
        with np.errstate(all="ignore"):
            if not np.isfinite(numbers.sum()):
                numbers[np.isinf(numbers)] = np.nan
    else:
        numbers = np.empty((batch.num_rows, len(parts)), order="F")
        for values, part in zip(numbers.T, parts, strict=True):
            # Adding zero turns -0.0 into 0.0. Infinities become finite, so that a midpoint exists.
            np.add(part[:, 0], 0.0, out=values).clip(-_LARGEST, _LARGEST, out=values)
    return TableRows(numbers, tuple(part.shape[1] for part in parts), categories, np.ones(batch.num_rows))


def checksum(block: TableRows) -> int:
    """Hash the rows in a way that does not depend on their order."""
    words = hash_rows(block.numbers, 0) + hash_rows(block.weights[:, None], 1)
    for values in (*block.categories, *([] if block.labels is None else [block.labels])):
        hashes: WordArray = key_hashes(pa.table({"value": values}))
        words = hash_rows(np.column_stack([words, hashes]).view(np.int64), 0)
    return int(hash_rows(words.view(np.int64)[:, None], 0).sum())


def check_width(name: str, one: int | None, other: int | None) -> None:
    if one and other and one != other:
        raise InputError(
            f"All points must have the same length, but {name!r} has arrays of {one:,} and of {other:,} values."
        )


def _numbers(values: pa.Array, feature: Feature) -> FloatArray:
    if pa.types.is_null(values.type):
        return np.full((len(values), feature.width or 1), np.nan)
    if not isinstance(values.type, pa.ListType | pa.LargeListType):
        check_width(feature.name, feature.width, 1)
        return as_floats(as_booleans(values, feature.name) if feature.kind == "boolean" else values)[:, None]
    low, high = (pc.min_max(pc.list_value_length(values))[end].as_py() for end in ("min", "max"))
    if low == 0:
        raise InputError(f"The column {feature.name!r} holds an empty array.")
    for other in (low, feature.width):
        check_width(feature.name, other, high)
    if (high or 0) > MOST_DIMENSIONS:
        raise LimitError(
            f"A point has at most {MOST_DIMENSIONS:,} values, but those of {feature.name!r} have {high:,}."
        )
    width = high or feature.width or 0
    present = as_floats(values.flatten()).reshape(len(values) - values.null_count, width)
    if not values.null_count:
        return present
    rows = np.full((len(values), width), np.nan)
    rows[np.asarray(values.is_valid(), np.bool_)] = present
    return rows
