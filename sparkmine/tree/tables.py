"""A tree as tables."""

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkmine.engine.batches import as_lists
from sparkmine.engine.compiling import FloatArray
from sparkmine.storage.small_tables import SmallTable
from sparkmine.tree.fitted import Tree
from sparkmine.tree.kernels.nodes import LEAF, depths
from sparkmine.tree.wording import rule_texts


def rule_table(tree: Tree) -> SmallTable:
    leaves, classes = tree.leaves, tree.classes
    counts = tree.nodes.counts[leaves]

    def by_class(values: FloatArray) -> pa.Array:
        names = pa.array(classes.names).take(np.tile(np.arange(len(classes.names)), len(leaves)))
        return pa.MapArray.from_arrays(
            np.arange(len(leaves) + 1, dtype=np.int32) * len(classes.names), names, values.ravel()
        )

    shares = T.MapType(T.StringType(), T.DoubleType())
    columns = {
        "node": (T.IntegerType(), leaves),
        "rule": (T.StringType(), rule_texts(tree, leaves)),
        "prediction": (classes.label.dataType, classes.values.take(tree.predicted[leaves])),
        "rows": (T.DoubleType(), counts.sum(axis=1)),
        "shares": (shares, by_class(counts / counts.sum(axis=1, keepdims=True))),
        "probabilities": (shares, by_class(tree.probabilities[leaves])),
    }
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
