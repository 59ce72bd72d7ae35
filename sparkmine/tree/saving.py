"""A tree as a result folder, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import types as T

from sparkmine.engine.keys import places_in
from sparkmine.engine.progress import step
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.tree.features import Feature
from sparkmine.tree.fitted import Classes, Tree
from sparkmine.tree.kernels.nodes import Nodes
from sparkmine.tree.kernels.splitting import MISSING, RARE
from sparkmine.tree.model import TreeModel
from sparkmine.tree.tables import node_table, rule_table


def write(model: TreeModel, draft: Draft) -> dict[str, Any]:
    tree, classes = model.tree, model.tree.classes
    with step(model.spark, "writing the result", model.summary["seconds"]):
        draft.write_table("nodes", node_table(tree))
        draft.write_table("rules", rule_table(tree))
        pairs = [
            (f.name, value)
            for f, known in zip(tree.features, tree.categories, strict=True)
            if known
            for value in known.to_pylist()
        ]
        table = pa.table(
            {name: pa.array([pair[n] for pair in pairs], pa.string()) for n, name in enumerate(("feature", "category"))}
        )
        draft.write_table("categories", SmallTable.of(table))
        table = pa.table({"value": classes.values, "name": classes.names})
        schema = T.StructType().add("value", classes.label.dataType).add("name", T.StringType())
        draft.write_table("classes", SmallTable(table, schema))
    return {
        "label": classes.label.name,
        "classes": classes.names,
        "class_weights": classes.weights.tolist(),
        "corrections": classes.corrections.tolist(),
        "positive": classes.positive,
        "smoothing": tree.smoothing,
        "features": [asdict(feature) for feature in tree.features],
        "has_missing": tree.has_missing,
    }


def read(result: SavedResult) -> TreeModel:
    saved, (table, schema) = result.run["model"], result.small_table("classes")
    values = table["value"].take(places_in(pa.array(saved["classes"]), table["name"].combine_chunks())).combine_chunks()
    label = T.StructField(saved["label"], schema["value"].dataType)
    weights, corrections = np.array(saved["class_weights"]), np.array(saved["corrections"])
    classes = Classes(label, values, saved["classes"], weights, corrections, saved["positive"])
    features = [Feature(**each) for each in saved["features"]]

    table = result.small_table("nodes").table.sort_by("node").combine_chunks()
    n, parent = table.num_rows, table["parent"].fill_null(-1).to_numpy().astype(np.int64)
    feature = places_in(table["feature"], pa.array([each.name for each in features], pa.string()))
    lists = table["categories"].chunk(0)
    node, texts = lists.value_parent_indices().to_numpy(), lists.flatten()
    listed = np.column_stack([node, np.full(len(node), MISSING)])
    named = result.small_table("categories").table.sort_by("category")
    categories = []
    for number, each in enumerate(features):
        own = (feature[parent[node]] == number) & np.asarray(texts.is_valid(), np.bool_)
        known = named["category"].filter(pc.equal(named["feature"], each.name)).combine_chunks()
        listed[own, 1] = places_in(texts.filter(own), known) + RARE + 1
        categories.append(known if each.categorical else None)
    counts = table["counts"].chunk(0).flatten().to_numpy().reshape(n, -1).copy()
    gain, score = (table[name].fill_null(0).to_numpy() for name in ("gain", "score"))
    nodes = Nodes(
        parent, feature, np.full((n, 2), -1), table["is_default"].to_numpy(), counts, gain, score, parent * 0, listed
    )
    thresholds = table["threshold"].to_numpy().copy()
    tree = Tree(nodes, thresholds, features, categories, saved["has_missing"], classes, saved["smoothing"])
    return TreeModel(result.folder.spark, tree, result.summary)
