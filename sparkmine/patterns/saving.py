"""A basket model as a result folder, and back."""

from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column
from sparkmine.engine.blocks import Stored
from sparkmine.engine.keys import COUNT
from sparkmine.engine.sharing import Shared
from sparkmine.errors import OptionError
from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.preparation import Preparation, segment_names
from sparkmine.patterns.input.vocabulary import ITEM, Vocabulary
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.options import MiningOptions
from sparkmine.patterns.rules.families import RANK
from sparkmine.patterns.tables import Tables
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.storage.spreadsheet import write_spreadsheet
from sparkmine.table.ranges import Ranges


def write(
    draft: Draft, fitted: FittedBaskets, rules: DataFrame, families: SmallTable, options: MiningOptions, *, csv: bool
) -> dict[str, Any]:
    """Write the tables. Return what `run.json` must hold besides, for `read`."""
    preparation, tables, itemsets = fitted.preparation, fitted.tables, fitted.itemset_frame()
    draft.write_table("itemsets", itemsets)
    draft.write_table("rules", rules)
    draft.write_table("families", families)
    draft.write_table("items", tables.small(_as_table(tables.vocabulary.value)))
    if options.recommends_from_neighbors and fitted.neighbors is not None:
        draft.write_table("neighbors", tables.small(_as_table(fitted.neighbors)))
    if preparation.by:
        draft.write_table("segments", fitted.segment_table())
    if preparation.hierarchy:
        draft.write_table("hierarchy", SmallTable.of(preparation.hierarchy.to_table()))
    if sides := fitted.sides(options.max_consequent_length):
        draft.write_table("subsets", tables.itemset_frame(sides))
    if csv:
        by = [key.name for key in preparation.by]
        for name, frame, best in (
            ("itemsets", itemsets, [F.desc(COUNT), column("items")]),
            ("rules", rules, [F.desc("lift"), F.desc(COUNT), column("antecedent"), column("consequent")]),
            ("families", families.frame(rules.sparkSession), [column(RANK)]),
        ):
            own = [each for each in frame.columns if each not in by]
            write_spreadsheet(draft, name, frame.select(*map(column, own + by)), [*map(column, by), *best])
    attributes = {name: bins and bins.edges for name, bins in preparation.attributes.items()}
    return {"items": preparation.items, "attributes": attributes, "levels": preparation.level_names}


def read(result: SavedResult, most_right: int) -> FittedBaskets:
    run, spark = result.run, result.folder.spark
    items = result.small_table("items")
    *by, item = items.schema.fields[: items.schema.names.index(ITEM) + 1]
    if by:
        segments = _with_our_keys(result.small_table("segments").table, len(by))
    else:
        segments = pa.table({COUNT: [run["counts"]["baskets"]], "min_count": [run["thresholds"]["min_count"]]})
    min_counts, segments = segments["min_count"].to_numpy(), segments.select(range(len(by) + 1))
    vocabulary = _as_vocabulary(items.table, segments)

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

    def read_neighbors() -> Vocabulary:
        return _as_vocabulary(result.small_table("neighbors").table, segments)

    find_neighbors = read_neighbors if result.has_table("neighbors") else None
    return FittedBaskets(preparation, tables, min_counts, result.table("itemsets"), count_sides, find_neighbors)


def _as_table(vocabulary: Vocabulary) -> pa.Table:
    keys = {name: vocabulary.keys[name] for name in vocabulary.keys.column_names}
    return pa.table(keys | {COUNT: vocabulary.counts} | vocabulary.details)


def _as_vocabulary(table: pa.Table, segments: pa.Table) -> Vocabulary:
    """The columns are the segment's key, the item, its count, and any details."""
    n_by = segments.num_columns - 1
    table = _with_our_keys(table, n_by)
    details = {name: table[name].combine_chunks() for name in table.column_names[n_by + 2 :]}
    return Vocabulary(table.select(range(n_by + 1)), table[COUNT].to_numpy().copy(), segments, details).ready()


def _with_our_keys(table: pa.Table, n_by: int) -> pa.Table:
    return table.rename_columns([*segment_names(n_by), *table.column_names[n_by:]])


def _saved_sides(tables: Tables, sides: DataFrame, saved_right: int, most_right: int) -> Stored[Rows]:
    if most_right > saved_right:
        raise OptionError(
            f"This model was saved with the counts for a `max_consequent_length` of {saved_right}. "
            "Mine again to raise it."
        )
    return tables.itemset_blocks(sides).store()
