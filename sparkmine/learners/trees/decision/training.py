"""From binned rows to trees: choose the pruning, grow, and turn bins back into values."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.progress import step
from sparkmine.engine.sampling import Sample, draw_sample
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.learners.training import Training, recounted
from sparkmine.learners.trees.decision.options import TreeOptions
from sparkmine.learners.trees.decision.tree import Tree, impurity_unit
from sparkmine.learners.trees.growing.grower import Grower, Growth
from sparkmine.learners.trees.growing.kernels import criteria
from sparkmine.learners.trees.growing.kernels.nodes import Nodes
from sparkmine.learners.trees.growing.parameters import growth_params
from sparkmine.learners.trees.growing.pruning import Pruner, cross_validate, reduce_errors
from sparkmine.table.bins import Examples
from sparkmine.table.classes import Classes
from sparkmine.table.folds import at_even_steps, packed, turns, unpacked
from sparkmine.table.quantity import Quantity

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2_000_000


def train_trees(trainings: Sequence[Training], options: TreeOptions) -> list[Tree]:
    grown_on, holds_out, first = trainings, options.pruning == "reduced_error", trainings[0]
    if holds_out:
        grown_on = recounted([each.then(partial(_pruning_rows, False)) for each in trainings])
    growths, smoothings = zip(*(plan_growth(each, options) for each in grown_on), strict=True)
    with step(first.source.spark, "growing the tree", first.seconds):
        grown = Grower(first.source, int(options.memory_mb * (1 << 20)), first.binning.row_bytes).grow(growths)
    trees, target = [], first.binning.target
    for whole, training, growth, smoothing, nodes in zip(trainings, grown_on, growths, smoothings, grown, strict=True):
        alpha = growth.params.leaf_cost / training.totals.sum() * impurity_unit(target)
        tree = Tree.of_bins(nodes, training, alpha, smoothing)
        if holds_out:
            with step(first.source.spark, "pruning", first.seconds):
                held_out = _leaf_totals(tree, nodes, whole.then(partial(_pruning_rows, True))) * tree.class_weights
                predicted = target.standardised(tree.predicted) if isinstance(target, Quantity) else tree.predicted
                nodes = reduce_errors(nodes, predicted, held_out * tree.corrections, growth.params.criterion)
            tree = Tree.of_bins(nodes, training, alpha, smoothing)
        trees.append(tree)
    return trees


def plan_growth(training: Training, options: TreeOptions) -> tuple[Growth, float]:
    """Also choose the smoothing."""
    binning, unit = training.binning, impurity_unit(training.binning.target)
    params = growth_params(training, options.max_depth, options.min_leaf, getattr(criteria, options.criterion.upper()))
    multiway = options.splits == "multiway" or (options.splits is None and options.criterion != "gini")
    params = params._replace(multiway=multiway, min_gain=options.min_gain / unit)
    leaf_cost = (options.alpha or 0.0) * float(training.totals.sum()) / unit
    smoothing = float(isinstance(binning.target, Classes)) if options.smoothing is None else options.smoothing
    if options.pruning == "cost_complexity" and options.alpha is None and binning.bins:
        with step(training.source.spark, "choosing the pruning", training.seconds):
            like = binning.no_rows._replace(units=None, keys=None)
            size = int(np.clip(_SAMPLE_CELLS // (len(binning.bins) + 2), 5000, SAMPLE_ROWS))
            weighted = training.blocks.map(lambda b: (packed(b._replace(units=None, keys=None)), b.weights))
            sample = draw_sample(weighted, Sample.empty(size, packed(like).shape[1], np.int64, options.seed))
            rows = unpacked(sample.rows, like)
            leaf_cost, smoothing = cross_validate(sample, rows, params, options.smoothing, weighted=binning.weighted)
    params = params._replace(leaf_cost=leaf_cost)
    return Growth(training.pick, params, Pruner(options.pruning, params), training.rows, training.totals), smoothing


def _pruning_rows(held_out: bool, block: Examples) -> Examples:
    return block.repeated(at_even_steps(turns(block), 1 / 3) == held_out)


def _leaf_totals(tree: Tree, nodes: Nodes, training: Training) -> FloatArray:
    shared, shape = Shared(training.source.spark, (tree, training.binning), "tree's nodes"), nodes.counts.shape

    def count(blocks: Iterator[Examples]) -> FloatArray:
        (tree, binning), table = shared.value, np.zeros(shape)
        for block in blocks:
            table += block.totals(shape[1], tree.predict(binning.decode(block, tree.features))[1], shape[0])
        return table.ravel()

    return sum_over_tasks(training.blocks, count, nodes.counts.size).reshape(shape) * training.binning.row_weight
