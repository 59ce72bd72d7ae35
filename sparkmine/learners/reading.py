"""From a DataFrame to the binned rows that every learner trains on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.columns import find_column
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.evaluation.giveaways import store_counted
from sparkmine.evaluation.splits import split_keys
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.options import LearnerOptions
from sparkmine.learners.targets import fit_target
from sparkmine.learners.training import Training
from sparkmine.table.bins import MOST_DISTINCT, fit_binning
from sparkmine.table.features import TIMES, Feature, choose_features, kind_of
from sparkmine.table.folds import shuffled
from sparkmine.table.identifiers import named_like_ids
from sparkmine.table.quantiles import CAPACITY
from sparkmine.table.rows import feature_batches, row_blocks
from sparkmine.table.survey import Survey, Surveyor
from sparkmine.table.trends import add_trends

MOST_FEATURES = 10_000
_BLOCK_BYTES = 10 << 20
"""Large, since each stored block also carries a value for each of its cells."""
PLAIN_KINDS = ("number", "text", "boolean", *TIMES)


@contextmanager
def read_training(frame: DataFrame, options: LearnerOptions, plan: Validation) -> Iterator[tuple[Training, int]]:
    """Give all the rows, which stay stored within the block, and the number that were skipped for having no label."""
    spark, seconds = frame.sparkSession, dict[str, float]()
    shuffle = options.picks_rows or plan.rounds > 0
    with ExitStack() as cleanup:
        with step(spark, "reading rows", seconds):
            given = frame.columns
            frame = add_trends(frame, options.trends, options.trend_weights) if options.trends else frame
            label = frame.schema[find_column(frame, options.label, "label")]
            features, surveyed = _features(frame, label, options, frame.columns[len(given) :]), None
            keys = split_keys(frame, plan, label.name, options.seed)
            while features != surveyed:
                batches = feature_batches(
                    frame, features, options.weight, Feature(label.name, label.dataType.simpleString()), keys
                )
                cells = max(CAPACITY, 1 << (16 * options.max_bins - 1).bit_length())
                surveyor = Surveyor(features, sketch_cells=cells, most_distinct=MOST_DISTINCT)
                survey, rows = surveyor.survey_and_store(
                    row_blocks(batches, features, size=_BLOCK_BYTES), cleanup, "cells"
                )
                target, totals = fit_target(spark, survey, label, options)
                surveyed, features = features, _with_long_codes(features, survey)
            ids = () if options.features else named_like_ids(given)
            binning = fit_binning(survey, features, target, options.max_bins, ids, options.weight is not None)
            binning = replace(binning, keyed=keys is not None)
        with step(spark, "binning", seconds):
            shared = Shared(spark, binning, "bins")
            examples = rows.map(lambda block: shared.value.encode(block))
            stored = store_counted(
                shuffled(examples, binning, survey.rows, options.seed) if shuffle else examples, binning
            )
            stored = stored if shuffle else stored.balanced()
            cleanup.close()
            cleanup.callback(stored.release)
        yield Training.of_all(stored, binning, options, seconds, survey.rows, totals), survey.skipped


def _features(frame: DataFrame, label: T.StructField, options: LearnerOptions, trends: list[str]) -> list[Feature]:
    """The trend columns count even when `features` is given."""
    if kind_of(label.dataType.simpleString()) not in PLAIN_KINDS:
        raise InputError(f"The `label` must be a plain value, but {label.name!r} is {label.dataType.simpleString()}.")
    if label.name in [find_column(frame, name, "features") for name in options.features]:
        raise OptionError(f"The `label` {label.name!r} cannot be one of the `features`.")
    wanted, weight = options.features and [*options.features, *trends], options.weight
    reserved = [label.name, weight and find_column(frame, weight, "weight")]
    features = choose_features(frame.schema, wanted, options.exclude, reserved, options.categorical)
    if not features:
        raise InputError("No column is left to predict from. Check `features` and `exclude`.")
    if len(features) > MOST_FEATURES:
        raise LimitError(
            f"A model takes at most {MOST_FEATURES:,} columns, not {len(features):,}. Name some in `features`."
        )
    for each in features:
        if each.kind not in PLAIN_KINDS or (each.categorical and each.kind.startswith("timestamp")):
            role = "categories" if each.categorical else "a feature"
            raise InputError(f"The column {each.name!r}, which is {each.type}, cannot be {role}. Name it in `exclude`.")
    return [replace(each, categorical=True) if each.kind in ("text", "boolean") else each for each in features]


def _with_long_codes(features: list[Feature], survey: Survey) -> list[Feature]:
    """Take for categories the whole numbers that repeat and have more digits than a float can keep apart."""
    codes = {
        each.name
        for each, sketch in zip((each for each in features if not each.categorical), survey.sketches, strict=True)
        if (each.type == "bigint" or str(each.type).endswith(",0)")) and not sketch.dropped_bits
        if 0 < 2 * len(sketch.low) <= survey.rows and max(-sketch.low[0], sketch.high[-1]) > 2**53
    }
    return [replace(each, categorical=True) if each.name in codes else each for each in features]
