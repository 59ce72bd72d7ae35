"""A tree as tables, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkmine.engine.batches import as_lists, as_maps
from sparkmine.engine.keys import places_in
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.decision.wording import rule_texts
from sparkmine.learners.trees.growing.kernels.criteria import VARIANCE, impurities
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, depths
from sparkmine.learners.trees.growing.parameters import node_outputs
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import MISSING, RARE
from sparkmine.table.quantity import Quantity


def rule_table(tree: Tree) -> SmallTable:
    leaves, target, shares = tree.leaves, tree.target, T.MapType(T.StringType(), T.DoubleType())
    counts, rows = tree.nodes.counts[leaves], tree.rows[leaves]
    columns: dict[str, tuple[T.DataType, Any]] = {
        "node": (T.IntegerType(), leaves),
        "rule": (T.StringType(), rule_texts(tree, leaves)),
        "prediction": (T.DoubleType(), tree.predicted[leaves]),
        "rows": (T.DoubleType(), rows),
    }
    if isinstance(target, Classes):
        columns["prediction"] = target.label.dataType, target.values.take(tree.predicted[leaves])
        columns["shares"] = shares, as_maps(target.names, counts / rows[:, None])
        columns["probabilities"] = shares, as_maps(target.names, tree.outputs[leaves])
    else:
        columns["deviation"] = T.DoubleType(), np.sqrt(impurities(counts, VARIANCE) / rows) * target.unit
    schema = T.StructType([T.StructField(name, kind) for name, (kind, _) in columns.items()])
    return SmallTable(pa.table({name: values for name, (_, values) in columns.items()}), schema)


def node_table(tree: Tree) -> SmallTable:
    nodes, numbers = tree.nodes, np.arange(len(tree.nodes.parent), dtype=np.int32)
    leaf, names = nodes.feature == LEAF, pa.array([feature.name for feature in tree.features], pa.string())
    columns = {
        "node": numbers,
        "parent": pa.array(nodes.parent, pa.int32(), mask=nodes.parent < 0),
        "depth": depths(nodes.parent).astype(np.int32),
        "is_default": nodes.is_default,
        "categories": pa.array([tree.listed.get(node) for node in numbers.tolist()], pa.list_(pa.string())),
        "counts": as_lists(nodes.counts),
        "feature": names.take(pa.array(nodes.feature, mask=leaf)),
        "threshold": pa.array(tree.thresholds, from_pandas=True),
        "gain": pa.array(nodes.gain, mask=leaf),
        "score": pa.array(nodes.score, mask=leaf),
    }
    return SmallTable.of(pa.table(columns))


def read_tree(result: SavedResult, features: Sequence[Feature], target: Classes | Quantity) -> Tree:
    table, rules = (result.small_table(name).table.sort_by("node").combine_chunks() for name in ("nodes", "rules"))
    n, parent = table.num_rows, table["parent"].fill_null(-1).to_numpy().astype(np.int64)
    feature = places_in(table["feature"], pa.array([each.name for each in features], pa.string()))
    lists = table["categories"].chunk(0)
    node, texts = lists.value_parent_indices().to_numpy(), lists.flatten()
    listed = np.column_stack([node, np.full(len(node), MISSING)])
    for number, each in enumerate(features):
        if each.categories:
            own = (feature[parent[node]] == number) & np.asarray(texts.is_valid(), np.bool_)
            listed[own, 1] = places_in(texts.filter(own), each.categories.texts) + RARE + 1
    counts = table["counts"].chunk(0).flatten().to_numpy().reshape(n, -1).copy()
    gain, score = (table[name].fill_null(0).to_numpy() for name in ("gain", "score"))
    is_default, thresholds = table["is_default"].to_numpy(), table["threshold"].to_numpy().copy()
    nodes = Nodes(parent, feature, np.full((n, 2), -1), is_default, counts, gain, score, parent * 0, listed)
    weights, corrections = (np.array(result.run["model"][name]) for name in ("class_weights", "corrections"))
    alpha, smoothing = (result.run["metrics"][name] for name in ("alpha", "smoothing"))
    outputs = node_outputs(target, parent, counts * weights, smoothing, corrections)
    # Leaves predict what was saved, whatever release reads them.
    saved = rules["probabilities"].chunk(0).items if isinstance(target, Classes) else rules["prediction"]
    outputs[rules["node"].to_numpy()] = saved.to_numpy().reshape(rules.num_rows, -1)
    return Tree(nodes, thresholds, outputs, features, target, weights, corrections, alpha, smoothing)
