"""A fitted decision tree: its rules, its predictions and its quality."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import folded, refuse_taken_names, select_numbered
from sparkmine.engine.appending import append_columns
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.lease import holding
from sparkmine.engine.records import first_record
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError
from sparkmine.model.result import Result
from sparkmine.report.parts import Page
from sparkmine.storage.publishing import Draft
from sparkmine.table.trends import add_trends, trend_sql
from sparkmine.tree.features import LABEL, feature_columns, label_in, target_columns
from sparkmine.tree.fitted import Tree
from sparkmine.tree.kernels.nodes import depths
from sparkmine.tree.metrics import Evaluation, evaluation
from sparkmine.tree.miner import as_frame
from sparkmine.tree.page import page
from sparkmine.tree.raw import feature_values
from sparkmine.tree.records import Outcomes, labelled_batches, scored_records
from sparkmine.tree.sql import case_expression
from sparkmine.tree.tables import node_table, rule_table
from sparkmine.tree.tallying import tally
from sparkmine.tree.wording import outline

_ADDED = ("prediction", "probabilities", "rule")
_LEAF = "sparkmine_leaf"


class TreeModel(Result):
    kind = "tree"

    def __init__(self, spark: SparkSession, tree: Tree, summary: dict[str, Any]) -> None:
        super().__init__(spark, summary)
        self.tree = tree
        summary["counts"] |= {"leaves": len(tree.leaves), "depth": int(depths(tree.nodes.parent).max())}

    @cached_property
    def rules(self) -> DataFrame:
        """One row a leaf: `node`, `rule`, `prediction`, `rows`, the class `shares`, and `probabilities`."""
        return rule_table(self.tree).frame(self.spark)

    @cached_property
    def nodes(self) -> DataFrame:
        """One row a node, with its split and its class counts."""
        return node_table(self.tree).frame(self.spark)

    @property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits, largest first."""
        nodes = self.tree.nodes
        gains = np.bincount(nodes.feature + 1, nodes.gain * (nodes.counts @ self.tree.classes.weights))[1:]
        shares = {f.name: float(gain / (gains.sum() or 1)) for f, gain in zip(self.tree.features, gains, strict=True)}
        return dict(sorted((dict.fromkeys(self.summary["features"], 0.0) | shares).items(), key=lambda pair: -pair[1]))

    @property
    def positive(self) -> str | None:
        classes = self.tree.classes
        return None if classes.positive is None else classes.names[classes.positive]

    @property
    def input_types(self) -> dict[str, str]:
        """The columns that `transform` needs, each with a Spark type that suits it."""
        trends, types = self._used_trends, {"number": "double", "text": "string"}
        added = {f"{name}_{part}" for name in trends for part in ("mean", "slope")}
        own = {f.name: types.get(f.kind, f.kind) for f in self.tree.features if f.name not in added}
        return own | {month: "double" for months in trends.values() for month in months}

    def page(self) -> Page:
        return page(self)

    def to_text(self, max_depth: int | None = None) -> str:
        return "\n".join(outline(self.tree, max_depth))

    def to_sql(self) -> str:
        """Give a Spark SQL CASE expression that predicts the same as `transform`."""
        options = self.summary["options"]
        return case_expression(self.tree, trend_sql(options["trends"], options["trend_weights"]))

    def transform(self, rows: DataFrame | RDD[Any]) -> Any:
        """Add `prediction`, `probabilities` (a map from the class as text) and `rule`."""
        added = [self.summary["options"]["output_prefix"] + name for name in _ADDED]
        if isinstance(rows, RDD) and (first := self._first_tuple(rows)):
            return scored_records(rows, first, added, self._outcomes)
        frame = as_frame(rows)
        refuse_taken_names(frame, added)
        # The JVM looks the results up, which costs less than sending each row's rule across.
        leaves = self.rules.select(F.col("node").alias(_LEAF), *_ADDED).toDF(
            _LEAF, *(f"sparkmine_{name}" for name in _ADDED)
        )
        prepared, inputs = self._prepared(frame)
        found = self.with_leaves(prepared, inputs, _LEAF).join(F.broadcast(leaves), _LEAF, "left")
        joined = found.drop(_LEAF, *prepared.columns[len(frame.columns) :])
        result = holding(joined.toDF(*frame.columns, *added), frame)
        return result if isinstance(rows, DataFrame) else result.rdd

    def with_leaves(self, frame: DataFrame, inputs: Sequence[Column | str], name: str) -> DataFrame:
        """Add the number of each row's leaf. The inputs give the tree's features, in their order."""
        shared, categorical = self._shared, [feature.categorical for feature in self.tree.features]

        def find(batch: pa.RecordBatch) -> list[Any]:
            return [shared.value.leaf_of(feature_values(batch, categorical), batch.num_rows)]

        return append_columns(frame, inputs or [F.lit(0)], find, T.StructType().add(name, T.IntegerType()))

    def evaluate(self, rows: DataFrame | RDD[Any], *, beta: float = 1.0) -> Evaluation:
        """Judge the tree on rows that have the label. Rows count by the `weight` column, if they have it."""
        label, weight = self.tree.classes.label, self.summary["options"]["weight"]
        if isinstance(rows, RDD) and not weight and self._first_tuple(rows):
            batches = labelled_batches(rows, self._shared)
        else:
            frame = as_frame(rows)
            weight = weight if weight and folded(weight) in map(folded, frame.columns) else None
            targets = target_columns(frame, label_in(frame.schema, label), weight)
            selected = select_numbered(*self._prepared(frame), *targets)
            batches = Blocks.of_frame(selected.withColumn(LABEL, F.col(LABEL).cast(label.dataType)))
        scored = tally(batches, self.tree, self._shared)
        if not scored.weights.any():
            raise InputError("No row has a label to evaluate against.")
        if not scored.weights[:, : len(self.tree.classes.names)].any():
            raise InputError(
                f"The labels here, such as {scored.classes[-1]!r}, are not the tree's, such as {scored.classes[0]!r}."
            )
        return evaluation(scored, "given rows", self.positive, beta)

    def _first_tuple(self, rows: RDD[Any]) -> tuple[Any, ...] | None:
        """Give None where the records need a DataFrame: trends are SQL, and dicts may differ in their keys."""
        first = None if self._used_trends else first_record(rows)
        return first if isinstance(first, tuple) else None

    def __repr__(self) -> str:
        counts = self.summary["counts"]
        return f"<TreeModel: {counts['leaves']:,} leaves from {counts['rows']:,} rows>"

    def _write_tables(self, draft: Draft) -> dict[str, Any]:
        from sparkmine.tree.saving import write

        return write(self, draft)

    @cached_property
    def _shared(self) -> Shared[Tree]:
        return Shared(self.spark, replace(self.tree), "tree's nodes")

    @cached_property
    def _outcomes(self) -> Shared[Outcomes]:
        table = rule_table(self.tree).table
        predictions, probabilities, rules = (table[name].to_pylist() for name in _ADDED)
        outcomes = Outcomes(replace(self.tree), predictions, list(map(dict, probabilities)), rules)
        return Shared(self.spark, outcomes, "tree's nodes")

    @property
    def _used_trends(self) -> dict[str, list[str]]:
        used = {feature.name for feature in self.tree.features}
        return {
            name: months
            for name, months in self.summary["options"]["trends"].items()
            if used & {f"{name}_mean", f"{name}_slope"}
        }

    def _prepared(self, frame: DataFrame) -> tuple[DataFrame, list[Column | str]]:
        if trends := self._used_trends:
            frame = add_trends(frame, trends, self.summary["options"]["trend_weights"])
        return frame, feature_columns(frame, self.tree.features)
