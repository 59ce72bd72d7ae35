"""Score an RDD of Rows or tuples where it is, with no trip through the JVM's rows."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Row
from pyspark.sql.pandas.types import from_arrow_schema

from sparkmine.columns import refuse_taken_names
from sparkmine.engine.blocks import in_batches
from sparkmine.engine.records import table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.tree.fitted import Tree
from sparkmine.tree.raw import feature_values

Outcomes = dict[int, tuple[Any, ...]]
"""For each leaf, the values that its rows get."""


def scored_records(rdd: RDD[Any], first: Any, added: list[str], shared: Shared[tuple[Tree, Outcomes]]) -> RDD[Row]:
    """`first` is one of the records, which shows a missing column before any task runs."""
    head = table_of_records([first])
    refuse_taken_names(from_arrow_schema(head.schema), added)
    _leaves(shared.value[0], head)

    def score(records: Iterator[Any]) -> Iterator[Row]:
        tree, outcomes = shared.value
        for batch in in_batches(records, 4000):
            table = table_of_records(batch)
            row = Row(*table.column_names, *added)
            yield from (row(*own, *outcomes[leaf]) for own, leaf in zip(batch, _leaves(tree, table), strict=True))

    return rdd.mapPartitions(task(score))


def _leaves(tree: Tree, table: pa.Table) -> list[int]:
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    columns = [table[feature.field_in(schema).name].chunk(0) for feature in tree.features]
    columns = [each.cast(pa.float64()) if pa.types.is_decimal(each.type) else each for each in columns]
    return tree.leaf_of(feature_values(columns, [f.categorical for f in tree.features]), table.num_rows).tolist()
