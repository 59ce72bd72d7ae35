"""Score an RDD of Rows or tuples where it is, with no trip through the JVM's rows."""

from collections.abc import Iterator
from functools import lru_cache, partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Row
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.columns import refuse_taken_names
from sparkmine.engine.blocks import Blocks, in_batches
from sparkmine.engine.records import table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.tree.features import LABEL, Feature, label_in
from sparkmine.tree.fitted import Tree
from sparkmine.tree.raw import feature_values


class Outcomes(NamedTuple):
    """The values that each leaf's rows get, in the order of `tree.leaves`."""

    tree: Tree
    predictions: list[Any]
    probabilities: list[dict[str, float]]
    rules: list[str]


def scored_records(rdd: RDD[Any], first: Any, added: list[str], shared: Shared[Outcomes]) -> RDD[Row]:
    """`first` is one of the records, which shows a missing column before any task runs."""
    head = table_of_records([first])
    refuse_taken_names(_spark_schema(head.schema), added)
    _features(shared.value.tree, head)

    def score(records: Iterator[Any]) -> Iterator[Row]:
        tree, *by_leaf = shared.value
        categorical = [feature.categorical for feature in tree.features]
        for batch in in_batches(records):
            table = table_of_records(batch)
            leaves = tree.leaf_of(feature_values(_features(tree, table), categorical), len(batch))
            places = np.searchsorted(tree.leaves, leaves).tolist()
            predictions, probabilities, rules = (map(values.__getitem__, places) for values in by_leaf)
            # Copies, so that changing one row's dict leaves the others alone.
            found = zip(predictions, map(dict.copy, probabilities), rules, strict=True)
            row = partial(tuple.__new__, _row_class((*table.column_names, *added)))
            yield from map(row, map(add, map(tuple, batch), found, strict=False))

    return rdd.mapPartitions(task(score))


def labelled_batches(rdd: RDD[Any], shared: Shared[Tree]) -> Blocks[pa.RecordBatch]:
    """Give the tree's features, and then the label."""

    def select(records: list[Any]) -> pa.RecordBatch:
        tree, table = shared.value, table_of_records(records)
        labels = table[label_in(_spark_schema(table.schema), tree.classes.label)].chunk(0)
        columns = {f"f{number}": values for number, values in enumerate(_features(tree, table))}
        return pa.record_batch(columns | {LABEL: labels})

    return Blocks.of_rdd(rdd, select)


@lru_cache(16)
def _row_class(names: tuple[str, ...]) -> type[Row]:
    """Rows that find their fields on their class are made four times as fast. They pickle as plain Rows."""
    return type("Row", (Row,), {"__fields__": list(names)})


@lru_cache(16)
def _spark_schema(schema: pa.Schema) -> T.StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


@lru_cache(16)
def _names_in(schema: pa.Schema, features: tuple[Feature, ...]) -> list[str]:
    return [feature.field_in(_spark_schema(schema)).name for feature in features]


def _features(tree: Tree, table: pa.Table) -> list[pa.Array]:
    columns = [table[name].chunk(0) for name in _names_in(table.schema, tuple(tree.features))]
    return [each.cast(pa.float64()) if pa.types.is_decimal(each.type) else each for each in columns]
