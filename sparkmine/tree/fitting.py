"""The outline of a fit: survey and bin the rows once, and then train on all of them or on parts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.columns import find_column, select_numbered
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.progress import log, step
from sparkmine.engine.sharing import Shared
from sparkmine.options import plain_values
from sparkmine.storage.publishing import input_folders
from sparkmine.table.resampling import find_class
from sparkmine.table.trends import add_trends
from sparkmine.tree.binning import Binned, Binning, fit_binning
from sparkmine.tree.dealing import dealt
from sparkmine.tree.features import choose_features, feature_columns, target_columns
from sparkmine.tree.fitted import Classes
from sparkmine.tree.judging import judge
from sparkmine.tree.metrics import Evaluation
from sparkmine.tree.model import TreeModel
from sparkmine.tree.options import TreeOptions
from sparkmine.tree.raw import raw_blocks, raw_checksum
from sparkmine.tree.training import Trainer, picks_rows
from sparkmine.tree.validation import Validation


def fit(frame: DataFrame, options: TreeOptions, plan: Validation | None = None) -> TreeModel:
    """With a plan, the summary's metrics also hold the `evaluation` that `validate` would give."""
    with _binned(frame, options, deal=plan is not None or picks_rows(options)) as (trainer, blocks):
        tree, _, rows, metrics = trainer.train(blocks, on_all_rows=True)
        if plan is not None:
            with step(blocks.spark, "judging on held-out rows", trainer.seconds):
                metrics["evaluation"] = asdict(judge(replace(trainer, seconds={}), blocks, plan))
    summary = {
        "options": plain_values(options),
        "counts": trainer.binning.counts | {"rows": rows},
        "features": [trainer.features[number].name for number in trainer.binning.bins],
        "identifiers": trainer.binning.identifiers,
        "metrics": metrics,
        "seconds": trainer.seconds,
    }
    model = TreeModel(frame.sparkSession, tree, summary)
    model.sources = input_folders(frame)
    return model


def validate(frame: DataFrame, options: TreeOptions, plan: Validation) -> Evaluation:
    with _binned(frame, options, deal=True) as (trainer, blocks), step(blocks.spark, "judging on held-out rows", {}):
        return judge(trainer, blocks, plan)


@contextmanager
def _binned(frame: DataFrame, options: TreeOptions, *, deal: bool) -> Iterator[tuple[Trainer, Blocks[Binned]]]:
    spark, seconds = frame.sparkSession, dict[str, float]()
    label = frame.schema[find_column(frame, options.label, "label")]
    with ExitStack() as cleanup:
        with step(spark, "reading rows", seconds):
            given, frame = frame.columns, add_trends(frame, options.trends, options.trend_weights)
            features = choose_features(frame, options, frame.columns[len(given) :])
            categorical = [feature.categorical for feature in features]
            targets = target_columns(frame, label.name, options.weight)
            batches = Blocks.of_frame(select_numbered(frame, feature_columns(frame, features), *targets))
            raw = batches.stream(lambda own: raw_blocks(own, categorical)).repeatable(raw_checksum)
            cleanup.callback(raw.release)
            binning = fit_binning(raw, features, options)
            trainer = Trainer(features, binning, _classes(spark, binning, label, options), options, seconds)
            _report_skips(binning)
        with step(spark, "binning", seconds):
            shared, rows = Shared(spark, binning, "bins"), binning.counts["rows"]
            binned = raw.map(lambda block: shared.value.apply(block))
            if deal:
                blocks = dealt(binned, rows, binning.row_bytes, options.seed, weighted=options.weight is not None)
            else:
                blocks = binned.store().balanced()
            cleanup.close()
            cleanup.callback(blocks.release)
        yield trainer, blocks


def _classes(spark: SparkSession, binning: Binning, label: T.StructField, options: TreeOptions) -> Classes:
    classes, rows = Classes.of_values(spark, label, binning.classes), binning.class_rows
    positive = int(rows[::-1].argmin() == 0) if len(rows) == 2 else None
    if options.positive is not None:
        positive = classes.names.index(find_class(options.positive, classes.names, "positive"))
    return replace(classes, positive=positive)


def _report_skips(binning: Binning) -> None:
    if binning.counts["unlabelled_rows"]:
        log.warning("Skipped %s rows with no label.", f"{binning.counts['unlabelled_rows']:,}")
    if binning.identifiers:
        log.warning("Left out as identifiers: %s.", ", ".join(map(repr, binning.identifiers)))
