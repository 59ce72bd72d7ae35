"""A fitted decision tree: its rules, as tables, text and SQL."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.learners.model import LearnerModel, predict_batch
from sparkmine.learners.trees.decision.page import page
from sparkmine.learners.trees.decision.sql import case_expression
from sparkmine.learners.trees.decision.tables import node_table, read_tree, rule_table
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.decision.wording import outline
from sparkmine.learners.trees.importance import ranked_shares, with_importances
from sparkmine.model.scoring import Scorer
from sparkmine.report.parts import Page
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.quantity import Quantity
from sparkmine.table.trends import trend_sql


class TreeModel(LearnerModel):
    """`transform` also adds the `rule` of each row's leaf."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tree: Tree = self.predictor
        self.summary["counts"] |= {"leaves": len(self.tree.leaves), "depth": self.tree.depth}

    @cached_property
    def rules(self) -> DataFrame:
        """One row a leaf: `node`, `rule`, `prediction`, `rows`, and `shares` and `probabilities` or a `deviation`."""
        return self._rules.frame(self.spark)

    @cached_property
    def nodes(self) -> DataFrame:
        """One row a node, with its split and its class counts."""
        return node_table(self.tree).frame(self.spark)

    @property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits, largest first."""
        nodes = self.tree.nodes
        gains = np.bincount(nodes.feature + 1, nodes.gain * (nodes.counts @ self.tree.class_weights))[1:]
        return ranked_shares(
            self.summary["features"], {f.name: float(g) for f, g in zip(self.inputs, gains, strict=True)}
        )

    def page(self) -> Page:
        return page(self.tree, with_importances(super().page(), self.importances, self.target.label.name))

    def to_text(self, max_depth: int | None = None) -> str:
        return "\n".join(outline(self.tree, max_depth))

    def to_sql(self) -> str:
        """Give a Spark SQL CASE expression that predicts the same as `transform`."""
        return case_expression(self.tree, trend_sql(self.options.trends, self.options.trend_weights))

    def __repr__(self) -> str:
        return f"<TreeModel: {len(self.tree.leaves):,} leaves from {self.summary['counts']['rows']:,} rows>"

    @cached_property
    def _rules(self) -> SmallTable:
        return rule_table(self.tree)

    def _make_scorer(self) -> Scorer:
        added = T.StructType([self._rules.schema[name] for name in (*super()._make_scorer().added.names, "rule")])
        return Scorer(self.inputs, partial(leaf_places, self.tree), added, self._rules.table.select(added.names))

    def _sheets(self) -> dict[str, DataFrame]:
        return {"rules": self._by_class(self._by_class(self.rules, "shares", "share"), "probabilities", "probability")}

    def _predictor_state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        tree = self.tree
        state = {"class_weights": tree.class_weights.tolist(), "corrections": tree.corrections.tolist()}
        return {"nodes": node_table(tree), "rules": self._rules}, state

    @classmethod
    def _read_predictor(
        cls, options: Any, result: SavedResult, features: Sequence[Feature], target: Classes | Quantity
    ) -> Tree:
        return read_tree(result, features, target)


def leaf_places(tree: Tree, batch: pa.RecordBatch) -> list[np.ndarray]:
    """Give each row's place among the leaves."""
    place = np.zeros(len(tree.thresholds), np.int32)
    place[tree.leaves] = np.arange(len(tree.leaves))
    return [place[predict_batch(tree, tree.features, batch)[1]]]
