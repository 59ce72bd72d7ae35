"""From binned rows to a tree: thin out classes, choose the pruning, and grow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.progress import step
from sparkmine.engine.sampling import Sample, Sampler, hash_rows
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key, sum_over_tasks
from sparkmine.errors import InputError
from sparkmine.table.resampling import find_class, kept_shares
from sparkmine.tree.binning import Binned, Binning
from sparkmine.tree.dealing import in_share, repeated
from sparkmine.tree.features import Feature
from sparkmine.tree.fitted import Classes, Tree
from sparkmine.tree.growing import Grower
from sparkmine.tree.kernels import criteria
from sparkmine.tree.kernels.nodes import Nodes, route, router
from sparkmine.tree.kernels.splitting import MISSING, Rule
from sparkmine.tree.options import TreeOptions
from sparkmine.tree.pruning import Pruner, cross_validate, reduce_errors

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2_000_000


class Trained(NamedTuple):
    tree: Tree
    nodes: Nodes
    """The same nodes, in terms of bins."""
    rows: int
    metrics: dict[str, Any]


def picks_rows(options: TreeOptions) -> bool:
    """Tell whether training needs its rows dealt."""
    return options.resample is not None or options.pruning == "reduced_error"


@dataclass(frozen=True)
class Trainer:
    features: list[Feature]
    binning: Binning
    classes: Classes
    options: TreeOptions
    seconds: dict[str, float]

    def train(self, blocks: Blocks[Binned], *, on_all_rows: bool) -> Trained:
        options, kept, held_out = self.options, np.ones(len(self.classes.names)), None
        if options.pruning == "reduced_error":
            held_out = blocks.map(lambda block: repeated(block, in_share(block, 1 / 3)))
            blocks = blocks.map(lambda block: repeated(block, ~in_share(block, 1 / 3)))
        if options.resample is not None:
            counts = dict(zip(self.classes.names, self._class_totals(blocks)[0].clip(min=1).tolist(), strict=True))
            kept = np.array(list(kept_shares(counts, options.resample, options.positive).values()))
            blocks = blocks.map(lambda block: repeated(block, in_share(block, kept[block.rows[:, -1]])))
        rows, class_rows = self.binning.counts["rows"], self.binning.class_rows
        if picks_rows(options) or not on_all_rows:
            totals = self._class_totals(blocks)
            rows, class_rows = int(totals[0].sum()), totals[1] * float(self.binning.row_weight)
        if not rows:
            raise InputError("There are too few rows to hold some out. Set `method` to none, or another `pruning`.")
        classes = replace(self.classes, weights=self._class_weights(class_rows), corrections=1 / kept)
        nodes, metrics = self._grow(blocks, rows, class_rows, classes.weights)
        tree = Tree.of_bins(nodes, self.features, self.binning, classes, metrics["smoothing"])
        trained = Trained(tree, nodes, rows, metrics)
        if held_out is None:
            return trained
        with step(blocks.spark, "pruning", self.seconds):
            nodes = reduce_errors(nodes, tree.predicted, self.leaf_weights(trained, held_out) * classes.weights)
        return Trained(Tree.of_bins(nodes, self.features, self.binning, classes, tree.smoothing), nodes, rows, metrics)

    def leaf_weights(self, trained: Trained, blocks: Blocks[Binned]) -> FloatArray:
        """Add up each class's weight in each leaf. A bin goes the way that its middle would."""
        nodes, cuts = trained.nodes, trained.tree.thresholds.copy()
        for place, bins in enumerate(self.binning.bins.values()):
            if bins.categories is None:
                own = nodes.feature == place
                cuts[own] = np.searchsorted(bins.low / 2 + bins.high / 2, cuts[own], side="right") + 0.5
        tree, shape = Shared(blocks.spark, router(nodes, cuts), "tree's nodes"), nodes.counts.shape

        def count(task_blocks: Iterator[Binned]) -> Int64Array:
            table = np.zeros(shape[0] * shape[1], np.int64)
            for block in task_blocks:
                cells = route(block.rows, tree.value, float(MISSING)) * shape[1] + block.rows[:, -1]
                np.add.at(table, cells, block.weights)
            return table

        return sum_over_tasks(blocks, count, nodes.counts.size).reshape(shape) / (self.binning.units_a_weight or 1)

    def _class_totals(self, blocks: Blocks[Binned]) -> Int64Array:
        """Give a row of each class's rows, and one of its units of weight."""
        n_classes = len(self.classes.names)

        def count(task_blocks: Iterator[Binned]) -> Int64Array:
            totals = np.zeros((2, n_classes), np.int64)
            for block in task_blocks:
                totals[0] += np.bincount(block.rows[:, -1], minlength=n_classes)
                np.add.at(totals[1], block.rows[:, -1], block.weights)
            return totals.ravel()

        return sum_over_tasks(blocks, count, 2 * n_classes).reshape(2, n_classes)

    def _class_weights(self, rows: FloatArray) -> FloatArray:
        given, weights = self.options.class_weight, np.ones(len(rows))
        if not given:
            return weights
        if isinstance(given, str):
            weights = 1 / np.where(rows > 0, rows, 1)
        else:
            for name, weight in given.items():
                weights[self.classes.names.index(find_class(name, self.classes.names, "class_weight"))] = weight
        # The total stays the number of rows, which is what smoothing and pruning count in.
        return weights * (rows.sum() / (rows @ weights))

    def _grow(
        self, blocks: Blocks[Binned], rows: int, class_rows: FloatArray, class_weights: FloatArray
    ) -> tuple[Nodes, dict[str, Any]]:
        options, binning, weight = self.options, self.binning, float(class_rows @ class_weights)
        rule = Rule(
            getattr(criteria, options.criterion.upper()),
            options.splits == "multiway" or (options.splits is None and options.criterion != "gini"),
            options.max_depth,
            # Weights are rounded to units, and a row of 0.9999 is still a row.
            options.min_leaf * (1 - 1e-4),
            options.min_gain,
            0.0,
            float(binning.row_weight),
            class_weights,
            np.array([bins.count for bins in binning.bins.values()], np.int32),
            np.array([bins.categories is not None for bins in binning.bins.values()], np.bool_),
        )
        leaf_cost, smoothing = (options.alpha or 0.0) * weight, 1.0 if options.smoothing is None else options.smoothing
        if options.pruning == "cost_complexity" and options.alpha is None and binning.bins:
            with step(blocks.spark, "choosing the pruning", self.seconds):
                leaf_cost, smoothing = cross_validate(self._sample(blocks), rule, options.smoothing)
        with step(blocks.spark, "growing the tree", self.seconds):
            prune, budget = Pruner(options.pruning, leaf_cost, class_weights), int(options.memory_mb * (1 << 20))
            grower = Grower(blocks, rule._replace(leaf_cost=leaf_cost), prune, budget, rows, binning.row_bytes)
            return grower.grow(class_rows), {"alpha": leaf_cost / weight, "smoothing": smoothing}

    def _sample(self, blocks: Blocks[Binned]) -> Sample:
        width, seed = len(self.binning.bins) + 1, self.options.seed
        empty = Sample.empty(int(np.clip(_SAMPLE_CELLS // width, 5000, SAMPLE_ROWS)), width, self.binning.dtype)

        def draw(task_blocks: Iterator[Binned]) -> Iterator[tuple[int, Sample]]:
            sampler = Sampler(empty)
            for block in task_blocks:
                sampler.offer(block.rows, block.weights, hash_rows(block.rows, seed))
            yield 0, sampler.finish()

        return merge_by_key(blocks.stream(draw), Sample.merge, 1, empty.size * (2 * width + 16))[0]
