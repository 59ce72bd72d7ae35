"""From binned rows to trees: choose the pruning, grow, and turn bins back into values."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.progress import step
from sparkmine.engine.sampling import Sample, draw_sample
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.learners.training import Training, recounted
from sparkmine.learners.trees.decision.options import TreeOptions
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.growing.grower import Grower, Growth
from sparkmine.learners.trees.growing.kernels import criteria
from sparkmine.learners.trees.growing.kernels.nodes import Nodes
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.pruning import Pruner, cross_validate, reduce_errors
from sparkmine.table.bins import Examples
from sparkmine.table.folds import at_even_steps, packed, turns

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2_000_000


def train_trees(trainings: Sequence[Training], options: TreeOptions) -> list[Tree]:
    grown_on, holds_out, first = trainings, options.pruning == "reduced_error", trainings[0]
    if holds_out:
        grown_on = recounted([each.then(partial(_pruning_rows, False)) for each in trainings])
    growths, smoothings = zip(*(_plan_growth(each, options) for each in grown_on), strict=True)
    with step(first.source.spark, "growing the tree", first.seconds):
        grown = Grower(first.source, int(options.memory_mb * (1 << 20)), first.binning.row_bytes).grow(growths)
    trees = []
    for whole, training, growth, smoothing, nodes in zip(trainings, grown_on, growths, smoothings, grown, strict=True):
        alpha = growth.params.leaf_cost / training.class_rows.sum()
        tree = Tree.of_bins(nodes, training, alpha, smoothing)
        if holds_out:
            with step(first.source.spark, "pruning", first.seconds):
                held_out = _leaf_weights(tree, nodes, whole.then(partial(_pruning_rows, True))) * tree.class_weights
                nodes = reduce_errors(nodes, tree.predicted, held_out * tree.corrections)
            tree = Tree.of_bins(nodes, training, alpha, smoothing)
        trees.append(tree)
    return trees


def _plan_growth(training: Training, options: TreeOptions) -> tuple[Growth, float]:
    """Also choose the smoothing."""
    binning = training.binning
    params = GrowthParams(
        getattr(criteria, options.criterion.upper()),
        options.splits == "multiway" or (options.splits is None and options.criterion != "gini"),
        options.max_depth,
        # Weights are rounded to units, and a row of 0.9999 is still a row.
        options.min_leaf * (1 - 1e-4),
        options.min_gain,
        0.0,
        binning.row_weight,
        training.class_weights,
        np.array([bins.size for bins in binning.bins], np.int32),
        np.array([feature.categorical for feature in binning.features], np.bool_),
    )
    leaf_cost = (options.alpha or 0.0) * float(training.class_rows.sum())
    smoothing = 1.0 if options.smoothing is None else options.smoothing
    if options.pruning == "cost_complexity" and options.alpha is None and binning.bins:
        with step(training.source.spark, "choosing the pruning", training.seconds):
            width = len(binning.bins) + 2 // binning.dtype.itemsize
            empty = Sample.empty(
                int(np.clip(_SAMPLE_CELLS // width, 5000, SAMPLE_ROWS)), width, binning.dtype, options.seed
            )
            sample = draw_sample(training.blocks.map(lambda b: (packed(b._replace(units=None)), b.weights)), empty)
            leaf_cost, smoothing = cross_validate(sample, params, options.smoothing, weighted=binning.weighted)
    prune = Pruner(options.pruning, leaf_cost, params.class_weights)
    return Growth(
        training.pick, params._replace(leaf_cost=leaf_cost), prune, training.rows, training.class_rows
    ), smoothing


def _pruning_rows(held_out: bool, block: Examples) -> Examples:
    return block.repeated(at_even_steps(turns(block), 1 / 3) == held_out)


def _leaf_weights(tree: Tree, nodes: Nodes, training: Training) -> FloatArray:
    """Add up each class's weight in each leaf."""
    shared, shape = Shared(training.source.spark, (tree, training.binning), "tree's nodes"), nodes.counts.shape

    def count(blocks: Iterator[Examples]) -> Int64Array:
        (tree, binning), table = shared.value, np.zeros(shape, np.int64)
        for block in blocks:
            np.add.at(table, (tree.predict(binning.decode(block, tree.features))[1], block.target), block.weights)
        return table.ravel()

    return sum_over_tasks(training.blocks, count, nodes.counts.size).reshape(shape) * training.binning.row_weight
