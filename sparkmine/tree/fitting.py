"""The outline of a fit: survey, bin, choose the pruning, grow."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import find_column, select_numbered
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.folds import DRAW, TURN, with_turns
from sparkmine.engine.progress import log, step
from sparkmine.engine.sampling import Sample, Sampler, hash_rows
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.options import plain_values
from sparkmine.prepare.resampling import find_class, resample
from sparkmine.prepare.trends import add_trends
from sparkmine.storage.publishing import input_folders
from sparkmine.tree.binning import Binned, Binning, fit_binning
from sparkmine.tree.features import choose_features, feature_columns, target_columns
from sparkmine.tree.fitted import Classes, Tree
from sparkmine.tree.growing import Grower
from sparkmine.tree.kernels import criteria
from sparkmine.tree.kernels.nodes import Nodes
from sparkmine.tree.kernels.splitting import Rule
from sparkmine.tree.model import TreeModel
from sparkmine.tree.options import TreeOptions
from sparkmine.tree.pruning import Pruner, cross_validate
from sparkmine.tree.raw import raw_blocks, raw_checksum

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2_000_000


def fit(frame: DataFrame, options: TreeOptions) -> TreeModel:
    label = frame.schema[find_column(frame, options.label, "label")]
    if options.pruning != "reduced_error":
        return _fit(frame, label, options)
    with ExitStack() as cleanup:
        dealt = with_turns(frame, options.seed, label.name).persist()
        cleanup.callback(dealt.unpersist)
        held_out = F.col(TURN) % 3 == 0
        model = _fit(dealt.where(~held_out).drop(TURN, DRAW), label, options)
        with step(model.spark, "pruning", model.summary["seconds"]):
            return model.pruned_on(dealt.where(held_out))


def _fit(frame: DataFrame, label: T.StructField, options: TreeOptions) -> TreeModel:
    spark, seconds, sources = frame.sparkSession, dict[str, float](), input_folders(frame)
    with ExitStack() as cleanup:
        with step(spark, "reading rows", seconds):
            kept: dict[str, float] = {}
            if options.resample is not None:
                frame, kept = resample(
                    frame, label.name, options.resample, positive=options.positive, seed=options.seed
                )
            given, frame = frame.columns, add_trends(frame, options.trends, options.trend_weights)
            features = choose_features(frame, options, frame.columns[len(given) :])
            categorical = [feature.categorical for feature in features]
            selected = select_numbered(
                frame, feature_columns(frame, features), *target_columns(frame, label.name, options.weight)
            )
            raw = (
                Blocks.of_frame(selected)
                .stream(lambda batches: raw_blocks(batches, categorical))
                .repeatable(raw_checksum)
            )
            cleanup.callback(raw.release)
            binning = fit_binning(raw, features, options)
            classes = _classes(spark, binning, label, options, kept)
            _report_skips(binning)
        with step(spark, "binning", seconds):
            shared = Shared(spark, binning, "bins")
            blocks = raw.map(lambda block: shared.value.apply(block)).store().balanced()
            cleanup.callback(blocks.release)
            raw.release()
        nodes, metrics = _grow(blocks, binning, classes.weights, options, seconds)
    tree = Tree.of_bins(nodes, features, binning, classes, metrics["smoothing"])
    summary = {
        "options": plain_values(options),
        "counts": binning.counts,
        "features": [features[number].name for number in binning.bins],
        "identifiers": binning.identifiers,
        "metrics": metrics,
        "seconds": seconds,
    }
    model = TreeModel(spark, tree, summary)
    model.sources = sources
    return model


def _grow(
    blocks: Blocks[Binned], binning: Binning, class_weights: FloatArray, options: TreeOptions, seconds: dict[str, float]
) -> tuple[Nodes, dict[str, Any]]:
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
    weight = float(binning.class_rows @ class_weights)
    leaf_cost, smoothing = ((options.alpha or 0.0) * weight, 1.0 if options.smoothing is None else options.smoothing)
    if options.pruning == "cost_complexity" and options.alpha is None and binning.bins:
        with step(blocks.spark, "choosing the pruning", seconds):
            leaf_cost, smoothing = cross_validate(_sample(blocks, binning, options.seed), rule, options.smoothing)
    with step(blocks.spark, "growing the tree", seconds):
        prune, row_bytes = (
            Pruner(options.pruning, leaf_cost, class_weights),
            (len(binning.bins) + 1) * binning.dtype.itemsize + 8,
        )
        budget = int(options.memory_mb * (1 << 20))
        grower = Grower(blocks, rule._replace(leaf_cost=leaf_cost), prune, budget, binning.counts["rows"], row_bytes)
        nodes = grower.grow(binning.class_rows)
    return nodes, {"alpha": leaf_cost / weight, "smoothing": smoothing}


def _sample(blocks: Blocks[Binned], binning: Binning, seed: int) -> Sample:
    width = len(binning.bins) + 1
    empty = Sample.empty(int(np.clip(_SAMPLE_CELLS // width, 5000, SAMPLE_ROWS)), width, binning.dtype)

    def draw(task_blocks: Iterator[Binned]) -> Iterator[tuple[int, Sample]]:
        sampler = Sampler(empty)
        for block in task_blocks:
            sampler.offer(block.rows, block.weights, hash_rows(block.rows, seed))
        yield 0, sampler.finish()

    return merge_by_key(blocks.stream(draw), Sample.merge, 1, empty.size * (2 * width + 16))[0]


def _classes(
    spark: SparkSession, binning: Binning, label: T.StructField, options: TreeOptions, kept: dict[str, float]
) -> Classes:
    classes = Classes.of_values(spark, label, binning.classes)
    rows, weights = binning.class_rows, np.ones(len(binning.classes))
    if options.class_weight == "balanced":
        weights = 1 / rows
    elif options.class_weight:
        for name, weight in options.class_weight.items():
            weights[classes.names.index(find_class(name, classes.names, "class_weight"))] = weight
    corrections = np.array([1 / kept.get(name, 1.0) for name in classes.names])
    positive = int((rows * corrections)[::-1].argmin() == 0) if len(rows) == 2 else None
    if options.positive is not None:
        positive = classes.names.index(find_class(options.positive, classes.names, "positive"))
    # The total stays the number of rows, which is what smoothing and pruning count in.
    weights = weights * (rows.sum() / (rows @ weights)) if options.class_weight else weights
    return replace(classes, weights=weights, corrections=corrections, positive=positive)


def _report_skips(binning: Binning) -> None:
    if binning.counts["unlabelled_rows"]:
        log.warning("Skipped %s rows with no label.", f"{binning.counts['unlabelled_rows']:,}")
    if binning.identifiers:
        log.warning("Left out as identifiers: %s.", ", ".join(map(repr, binning.identifiers)))
