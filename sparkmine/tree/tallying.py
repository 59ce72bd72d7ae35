"""Count each class in each leaf of a fitted tree, in one pass over labelled rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.failures import plain_errors
from sparkmine.engine.keys import COUNT, places_in, summed
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError
from sparkmine.table.resampling import MOST_CLASSES
from sparkmine.tree.fitted import Classes, Tree
from sparkmine.tree.metrics import Scored
from sparkmine.tree.raw import raw_blocks


def tally(batches: Blocks[pa.RecordBatch], tree: Tree, shared: Shared[Tree]) -> Scored:
    """The batches hold the tree's features, the label and perhaps the weight. Classes it never saw come last."""
    classes, categorical = tree.classes, [feature.categorical for feature in tree.features]
    label_type = classes.values.type

    def count(task_batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, pa.Table]]:
        held: list[pa.Table] = []
        for block in raw_blocks(task_batches, categorical):
            leaf = shared.value.leaf_of(block.columns, len(block.weights))
            labels = block.labels.values["value"].cast(label_type, safe=False).take(block.labels.codes)
            table = pa.table({"leaf": leaf, "label": labels, COUNT: block.weights})
            held = [summed([*(held or [table.slice(0, 0)]), table])]
        return ((0, table) for table in held)

    with plain_errors():
        table = merge_by_key(batches.stream(count), lambda *both: summed(both), 1, 32 * tree.nodes.counts.size).get(0)
    if table is None:
        return Scored(classes.names, tree.probabilities, np.zeros(tree.probabilities.shape))
    labels = table["label"].combine_chunks()
    new = labels.filter(places_in(labels, classes.values) < 0).unique().sort()
    if len(new) > MOST_CLASSES:
        raise InputError(f"The `label` has {len(new):,} values here that training did not have.")
    names = classes.names + (Classes.of_values(batches.spark, classes.label, new).names if len(new) else [])
    label = places_in(labels, pa.concat_arrays([classes.values, new]))
    weights = np.zeros((len(tree.thresholds), len(names)))
    weights[table["leaf"].to_numpy(), label] = table[COUNT].to_numpy()
    return Scored(names, np.pad(tree.probabilities, ((0, 0), (0, len(new)))), weights)
