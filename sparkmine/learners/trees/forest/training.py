"""Random forests (Breiman, 2001). One shuffle gives each task the rows, and it grows its share of the trees whole."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int64Array
from sparkmine.engine.progress import step
from sparkmine.engine.sampling import uniform
from sparkmine.evaluation.residuals import Residuals, residuals_of
from sparkmine.evaluation.scores import Predicted, Scores, scores_of
from sparkmine.learners.cross_validation import judged
from sparkmine.learners.training import Training
from sparkmine.learners.trees.ensemble.learner import EnsembleLearner
from sparkmine.learners.trees.ensemble.predictor import Ensemble, Trees
from sparkmine.learners.trees.growing.kernels.criteria import impurities
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, cut_back, side_by_side
from sparkmine.learners.trees.growing.kernels.routing import by_column, route
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.kernels.subtree import grow_subtree
from sparkmine.learners.trees.growing.parameters import growth_params, node_outputs, value_thresholds
from sparkmine.table.bins import Examples
from sparkmine.table.classes import Classes
from sparkmine.table.folds import identities, times_drawn
from sparkmine.table.quantity import Quantity

TASK_BYTES = 128 << 20
"""Each tree of a larger table is grown on a random part of this size."""
MOST_CELLS = 24_000_000
"""Nodes times the 6 figures of each and its values. Past this, each tree keeps its most impure nodes."""
_DEFAULT_TREES = 100
_ROWS_A_LEAST_LEAF = 150_000
_OUT_OF_BAG_CELLS = 100_000
_SHARE_FOR_AMOUNTS = 0.7
_FEWEST_PARTS = 20
_SHARE_STEPS = 1 << 30
_CURVE_POINTS = 25


@dataclass(frozen=True)
class Bagging:
    """Which rows each tree draws. The trees of one group draw from the same part of the table."""

    trees: int
    groups: int
    part: float
    row_share: float
    seed: int

    def in_part(self, rows: Int64Array, group: int) -> BoolArray:
        """Take the rows' identities."""
        return (uniform(rows.view(np.uint64)) + group * self.part) % 1 < self.part

    def times(self, rows: Int64Array, tree: int) -> Int64Array:
        return times_drawn(rows, self.seed_of(tree), self.row_share)

    def seed_of(self, tree: int) -> int:
        return (self.seed * 1_000_003 + tree << 32) % (1 << 62)


def train_forest(training: Training, options: EnsembleLearner) -> Ensemble:
    binning, spark, n_trees = training.binning, training.source.spark, options.trees or _DEFAULT_TREES
    target, corrections, n_features = binning.target, training.corrections, len(binning.bins)
    part = min(1.0, TASK_BYTES / (training.rows * (binning.row_bytes + 8)))
    # Where the table is parted, the groups decide the trees, so they must not follow the size of the cluster.
    groups = training.source.slots if part == 1 else max(_FEWEST_PARTS, math.ceil(1 / part))
    bagging = Bagging(n_trees, min(n_trees, groups), part, options.row_share, options.seed)
    params, most_nodes = _params(training, options, part), MOST_CELLS // n_trees // (6 + target.width)

    def send(block: Examples) -> Iterator[tuple[int, tuple[Examples, Int64Array]]]:
        rows = identities(block)
        for group in range(bagging.groups):
            picks = np.flatnonzero(bagging.in_part(rows, group))
            yield group, (block.take(picks), rows[picks])

    def grow(group: tuple[int, Iterator[tuple[Examples, Int64Array]]]) -> Iterator[tuple[int, Trees]]:
        parts = sorted(group[1], key=lambda pair: pair[1][:1].tolist())
        examples, rows = Examples.joined(each for each, _ in parts), np.concatenate([each for _, each in parts])
        del parts
        for tree in range(group[0], n_trees, bagging.groups):
            # On a handful of rows, a tree may draw none.
            drawn = examples.repeated(times if (times := bagging.times(rows, tree)).any() else times + 1)
            nodes = grow_subtree(drawn.bins, drawn.target, drawn.weights, params._replace(seed=bagging.seed_of(tree)))
            if len(nodes.parent) > most_nodes:
                impurity = impurities(nodes.counts * params.class_weights, params.criterion)
                impurity *= nodes.feature != LEAF
                # A parent is at least as impure as its children, so the splits that are kept make a tree.
                worth = (impurity > np.sort(impurity)[-(most_nodes // 2)]) + 0.0
                nodes = cut_back(nodes, 0 * worth, -worth)
            outputs = node_outputs(target, nodes.parent, nodes.counts * params.class_weights, 0, corrections)
            yield tree, Trees.of(nodes, outputs / n_trees)

    with step(spark, "growing the trees", training.seconds):
        grown = training.blocks.flat_map(send).exchange(bagging.groups).flat_map(grow).collect()
        trees = side_by_side([tree for _, tree in sorted(grown, key=lambda pair: pair[0])])
        del grown
    ensemble = Ensemble.of_trees(
        trees,
        value_thresholds(trees.feature, trees.cut, binning.bins),
        np.zeros(n_trees, np.int64),
        np.zeros(trees.values.shape[1]),
        "identity",
        binning.bins,
    )
    with step(spark, "scoring out of bag", training.seconds):
        chosen = {"min_leaf": round(params.min_leaf), "tried_features": params.tried_features or n_features}
        return _with_out_of_bag(replace(ensemble, chosen=chosen), training, bagging)


def _params(training: Training, options: EnsembleLearner, part: float) -> GrowthParams:
    n_features, is_amount = len(training.binning.bins), isinstance(training.binning.target, Quantity)
    usual = _SHARE_FOR_AMOUNTS * n_features if is_amount else math.isqrt(n_features)
    tried = math.ceil((options.feature_share * n_features if options.feature_share else usual) - 1e-9)
    # A tree of a large table would be cut back anyway, so there is no need to grow it to single rows.
    rows = training.totals.sum() * part / _ROWS_A_LEAST_LEAF
    min_leaf = options.min_leaf or max(1, int(rows))
    return growth_params(training, options.max_depth, min_leaf)._replace(tried_features=tried)


def _with_out_of_bag(ensemble: Ensemble, training: Training, bagging: Bagging) -> Ensemble:
    """Score a sample of the rows, each by the trees that did not draw it."""
    binning, target = training.binning, training.binning.target
    share = _OUT_OF_BAG_CELLS / max(target.width, len(binning.bins) / 50) / training.rows

    def sample(block: Examples) -> tuple[Examples, Int64Array]:
        rows = identities(block)
        picks = np.flatnonzero(rows % _SHARE_STEPS < share * _SHARE_STEPS)
        return block.take(picks), rows[picks]

    parts = sorted(training.blocks.map(sample).collect(), key=lambda pair: pair[1][:1].tolist())
    examples, rows = Examples.joined(each for each, _ in parts), np.concatenate([each for _, each in parts])
    values = by_column(binning.decode(examples, binning.features))
    weights = examples.weights * binning.row_weight / binning.weight_scale * training.corrections[examples.strata]
    sums, votes, curve = np.zeros((len(rows), len(ensemble.start))), np.zeros(len(rows)), []
    truth = (
        target.amounts(examples.target)[:, None]
        if isinstance(target, Quantity)
        else np.eye(target.width)[examples.target]
    )
    for tree, root in enumerate(ensemble.roots.tolist()):
        left_out = (bagging.times(rows, tree) == 0) | ~bagging.in_part(rows, tree % bagging.groups)
        sums += ensemble.values[route(values, ensemble.router, np.nan, root)[: len(rows)]] * left_out[:, None]
        votes += left_out / bagging.trees
        if (scored := votes > 0).any() and (tree + 1) % math.ceil(bagging.trees / _CURVE_POINTS) == 0:
            errors = ((sums[scored] / votes[scored, None] - truth[scored]) ** 2).sum(axis=1)
            curve.append((tree + 1, np.average(errors, weights=weights[scored])))
    if not scored.any():
        return ensemble
    outputs, weights = sums[scored] / votes[scored, None], weights[scored]
    if isinstance(target, Classes):
        block = Predicted(outputs, np.arange(len(outputs)), examples.target[scored], target.names, weights)
        sums_of_rows: Scores | Residuals | None = scores_of(iter([block]), target)
    else:
        sums_of_rows = residuals_of([(outputs[:, 0], truth[scored, 0], weights)], target)
    found = vars(judged(sums_of_rows, target, "out of bag", 1.0))
    measures = {name: found[name] for name in ("accuracy", "auc", "rmse", "mae", "r2") if found.get(name) is not None}
    chosen = ensemble.chosen | {"out_of_bag": measures, "curve": "squared error, out of bag"}
    return replace(ensemble, chosen=chosen, curve=np.array(curve).reshape(-1, 2))
