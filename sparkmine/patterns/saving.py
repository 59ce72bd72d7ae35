"""A basket model as a result folder, and back."""

from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.engine.blocks import Stored
from sparkmine.engine.keys import COUNT, ITEM
from sparkmine.engine.sharing import Shared
from sparkmine.errors import OptionError
from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.preparation import Preparation, segment_names
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.tables import Tables
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.storage.spreadsheet import write_spreadsheet
from sparkmine.table.ranges import Ranges


def write(draft: Draft, fitted: FittedBaskets, rules: DataFrame, most_right: int, *, csv: bool) -> dict[str, Any]:
    """Write the tables. Return what `run.json` must hold besides, for `read`."""
    preparation, tables, itemsets = fitted.preparation, fitted.tables, fitted.itemset_frame()
    vocabulary = tables.vocabulary.value
    schema = T.StructType([*tables.by, T.StructField(ITEM, tables.item_type), T.StructField(COUNT, T.LongType())])
    draft.write_table("itemsets", itemsets)
    draft.write_table("rules", rules)
    draft.write_table("items", SmallTable(vocabulary.keys.append_column(COUNT, pa.array(vocabulary.counts)), schema))
    if preparation.by:
        draft.write_table("segments", fitted.segment_table())
    if preparation.hierarchy:
        draft.write_table("hierarchy", SmallTable.of(preparation.hierarchy.to_table()))
    if sides := fitted.sides(most_right):
        draft.write_table("subsets", tables.itemset_frame(sides))
    if csv:
        by = [key.name for key in preparation.by]
        for name, frame, best in (("itemsets", itemsets, "count"), ("rules", rules, "lift")):
            own = [each for each in frame.columns if each not in by]
            order = [*map(column, by), F.desc(best), F.desc("count"), *map(column, own[:2])]
            write_spreadsheet(draft, name, frame.select(*map(column, own + by)), order)
    attributes = {name: bins and bins.edges for name, bins in preparation.attributes.items()}
    return {"items": preparation.items, "attributes": attributes, "levels": preparation.level_names}


def read(result: SavedResult, most_right: int) -> FittedBaskets:
    run, spark = result.run, result.folder.spark
    items = result.small_table("items")
    *by, item, _ = items.schema.fields
    keys = segment_names(len(by))
    if by:
        segments = result.small_table("segments").table.rename_columns([*keys, COUNT, "min_count"])
    else:
        segments = pa.table({COUNT: [run["counts"]["baskets"]], "min_count": [run["thresholds"]["min_count"]]})
    order = [(name, "ascending") for name in (*keys, COUNT, ITEM)]
    table = items.table.rename_columns([*keys, ITEM, COUNT]).sort_by(order).combine_chunks()
    counts = table[COUNT].to_numpy().copy()
    vocabulary = Vocabulary(table.drop_columns([COUNT]), counts, segments.drop_columns(["min_count"])).ready()

    saved = run["model"]
    preparation = Preparation(
        saved["items"],
        tuple(by),
        {name: edges and Ranges(tuple(edges)) for name, edges in saved["attributes"].items()},
        Hierarchy.of_table(result.small_table("hierarchy").table) if result.has_table("hierarchy") else None,
        tuple(saved["levels"]),
    )
    tables = Tables(Shared(spark, vocabulary, "frequent items"), item.dataType, tuple(by))
    count_sides = (
        partial(_saved_sides, tables, result.table("subsets"), most_right) if result.has_table("subsets") else None
    )
    return FittedBaskets(preparation, tables, segments["min_count"].to_numpy(), result.table("itemsets"), count_sides)


def _saved_sides(tables: Tables, sides: DataFrame, saved_right: int, most_right: int) -> Stored[Rows]:
    if most_right > saved_right:
        raise OptionError(
            f"This model was saved with the counts for a `max_consequent_length` of {saved_right}. "
            "Mine again to raise it."
        )
    return tables.itemset_blocks(sides).store()
