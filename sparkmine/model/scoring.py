"""Run a model on rows. DataFrames, RDDs, `sparkmine.ml` and the predict job all come through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import add
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.engine.appending import append_columns
from sparkmine.engine.blocks import in_batches
from sparkmine.engine.classic import RDD
from sparkmine.engine.records import table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.table.features import Feature

_PLACE = "sparkmine_place"


@dataclass(frozen=True)
class Scorer:
    """What a task needs to score with."""

    features: Sequence[Feature]
    score: Callable[[pa.RecordBatch], Sequence[Any]]
    """From a batch that starts with the features to the added columns. With `outcomes`, to each row's place there."""
    added: T.StructType
    outcomes: pa.Table | None = None
    """The added values, where rows share few. Looking them up costs less than sending them for each row."""


def score_frame(
    frame: DataFrame,
    scorer: Shared[Scorer],
    names: Sequence[str],
    outcomes: DataFrame | None,
    inputs: Sequence[Column | str] = (),
) -> DataFrame:
    """Add the columns under these names. `outcomes` come from `numbered`. `inputs` stand in for the features."""
    schema = frame.schema
    # A model that reads no column must still learn how many rows there are.
    inputs = inputs or [feature.select(schema) for feature in scorer.value.features] or [F.lit(0)]
    added = scorer.value.added if outcomes is None else T.StructType().add(_PLACE, T.IntegerType())
    scored = append_columns(frame, inputs, lambda batch: scorer.value.score(batch), added)
    if outcomes is not None:
        place = F.col(_PLACE) == F.col(f"{_PLACE}_known")
        scored = scored.join(F.broadcast(outcomes), place, "left").drop(_PLACE, f"{_PLACE}_known")
    return scored.toDF(*frame.columns, *names)


def numbered(outcomes: pa.Table) -> pa.Table:
    return outcomes.add_column(0, f"{_PLACE}_known", pa.arange(0, outcomes.num_rows).cast(pa.int32()))


def score_records(rdd: RDD[Any], scorer: Shared[Scorer], names: Sequence[str]) -> RDD[Row]:
    """Extend Rows or tuples where they are, with no trip through the JVM's rows."""

    def score(records: Iterator[Any]) -> Iterator[Row]:
        values = _python_values(scorer.value)
        for batch in in_batches(records):
            table = table_of_records(batch)
            row = partial(tuple.__new__, _row_class((*table.column_names, *names)))
            found = zip(*values(record_features(table, scorer.value.features)), strict=True)
            yield from map(row, map(add, map(tuple, batch), found, strict=True))

    return rdd.mapPartitions(task(score))


def score_points(rdd: RDD[Any], scorer: Shared[Scorer], as_batch: Callable[[list[Any]], pa.RecordBatch]) -> RDD[Any]:
    """Give a tuple of each element and its added values."""

    def score(points: Iterator[Any]) -> Iterator[Any]:
        values = _python_values(scorer.value)
        for batch in in_batches(points):
            yield from zip(batch, *values(as_batch(batch)), strict=True)

    return rdd.mapPartitions(task(score))


def record_features(table: pa.Table, features: Sequence[Feature], **others: Feature) -> pa.RecordBatch:
    """Pick the features out of a table of records, and then the others under the names of their keywords."""
    schema, wanted = spark_schema(table.schema), {f"f{n}": feature for n, feature in enumerate(features)} | others
    columns = {name: table[feature.field_in(schema).name].chunk(0) for name, feature in wanted.items()}
    return pa.record_batch(columns or {"none": pa.nulls(table.num_rows)})


@lru_cache(16)
def spark_schema(schema: pa.Schema) -> T.StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def _python_values(scorer: Scorer) -> Callable[[pa.RecordBatch], list[Any]]:
    """Make the function from a batch to an iterable of Python values for each added column."""
    if scorer.outcomes is None:
        return lambda batch: [pa.array(each).to_pylist(maps_as_pydicts="strict") for each in scorer.score(batch)]
    outcomes = [each.to_pylist(maps_as_pydicts="strict") for each in scorer.outcomes.columns]

    def looked_up(batch: pa.RecordBatch) -> list[Any]:
        places = scorer.score(batch)[0].tolist()
        columns = ((map(known.__getitem__, places), isinstance(known[0], dict)) for known in outcomes)
        # Copies, so that changing one row's dict leaves the others alone.
        return [map(dict.copy, values) if is_dict else values for values, is_dict in columns]

    return looked_up


@lru_cache(16)
def _row_class(names: tuple[str, ...]) -> type[Row]:
    """Rows that find their fields on their class are made four times as fast. They pickle as plain Rows."""
    return type("Row", (Row,), {"__fields__": list(names)})
