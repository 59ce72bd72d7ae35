"""The outline of a fit: survey the points, search a sample, settle on all rows, and keep the best k."""

import logging
from contextlib import ExitStack
from typing import Any

import numpy as np
from pyspark import RDD
from pyspark.sql import DataFrame
from threadpoolctl import threadpool_limits

from sparkmine.cluster import quality
from sparkmine.cluster.features import choose_features, feature_columns
from sparkmine.cluster.fitted import Clusters
from sparkmine.cluster.model import KMeansModel
from sparkmine.cluster.options import KMeansOptions
from sparkmine.cluster.passes import Lloyd, Run
from sparkmine.cluster.points import Points, Space, batch_of_points, point_blocks
from sparkmine.cluster.search import WORK, best_centers
from sparkmine.cluster.sums import Sums
from sparkmine.cluster.survey import ROWS_A_CLUSTER, Survey, take_survey
from sparkmine.columns import select_numbered, weight_column
from sparkmine.engine.batches import WEIGHT
from sparkmine.engine.blocks import Blocks, session_of
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.progress import log, step
from sparkmine.engine.sampling import hash_rows
from sparkmine.errors import InputError, OptionError
from sparkmine.options import plain_values
from sparkmine.storage.publishing import input_folders

_FEWEST_SEARCHED = 25_000


def fit(data: DataFrame | RDD[Any], options: KMeansOptions) -> KMeansModel:
    if not isinstance(data, DataFrame | RDD):
        raise InputError(f"The points must be a Spark DataFrame or RDD, not {type(data).__name__}.")
    spark, seconds = session_of(data), dict[str, float]()
    # The search's own threads use the driver's cores better than BLAS does on its small matrices.
    with ExitStack() as cleanup, threadpool_limits(1, "blas"):
        with step(spark, "reading points", seconds):
            blocks, survey, left_out, ids = _read(data, options, cleanup)
            space = survey.space(options)
            points = space.place(survey.sample.rows)
        with step(spark, "searching a sample", seconds):
            runs = _starts(points, survey, space, options)
        with step(spark, "settling on all rows", seconds):
            runs = Lloyd(blocks, space, survey.sample, options).settle(runs)
        with step(spark, "judging the clusters", seconds):
            sums = [run.sums for run in runs if run.sums]
            choices = _judged(sums, points, survey, space)
            best = max(range(len(runs)), key=lambda number: choices[number]["silhouette"] or -1)
            hopkins = quality.hopkins(points, options.seed)
    summary = {
        "options": plain_values(options),
        "counts": {"rows": survey.rows, "incomplete_rows": left_out},
        "features": list(survey.names),
        "identifiers": ids,
        "metrics": {
            **choices[best],
            "hopkins": hopkins,
            "n_iter": runs[best].updates,
            "converged": runs[best].converged,
        },
        "choices": choices,
        "seconds": seconds,
    }
    if not runs[best].converged:
        log.warning("The centers had not settled after %d updates. Raise `max_iter` to go on.", runs[best].updates)
    model = KMeansModel(spark, Clusters.of_sums(sums[best], survey, space), summary)
    model.sources = input_folders(data)
    return model


def _read(
    data: DataFrame | RDD[Any], options: KMeansOptions, cleanup: ExitStack
) -> tuple[Blocks[Points], Survey, int, list[str]]:
    """Give the blocks, their survey, the number of incomplete rows, and the columns taken for ids."""
    if not isinstance(data, DataFrame) and (options.features or options.exclude or options.weight):
        raise OptionError("`features`, `exclude` and `weight` name columns, so they need a DataFrame, not an RDD.")
    names, ids = choose_features(data, options) if isinstance(data, DataFrame) else (["features"], [])
    while True:
        blocks = _blocks(data, names, options)
        cleanup.callback(blocks.release)
        survey, left_out = take_survey(blocks, names, options)
        numbers = [] if options.features else survey.row_numbers()
        if not 0 < len(numbers) < len(names):
            break
        blocks.release()
        names, ids = [name for name in names if name not in numbers], ids + numbers
    if isinstance(data, DataFrame) and not options.features:
        log.log(
            logging.WARNING if ids else logging.INFO,
            "Clustering on %s%s",
            ", ".join(names),
            f"; left out as ids: {', '.join(ids)}" if ids else "",
        )
    if left_out:
        log.warning("Left out %s rows with a null, NaN or infinity. `fill` would keep them.", f"{left_out:,}")
    return blocks, survey, left_out, ids


def _blocks(data: DataFrame | RDD[Any], names: list[str], options: KMeansOptions) -> Blocks[Points]:
    if isinstance(data, DataFrame):
        weight = [weight_column(data, options.weight).alias(WEIGHT)] if options.weight else []
        batches = Blocks.of_frame(select_numbered(data, feature_columns(data, names), *weight))
    else:
        batches = Blocks.of_rdd(data, batch_of_points)
    fills = options.fill is not None
    blocks = batches.stream(lambda task_batches: point_blocks(task_batches, names, fills))
    return blocks.repeatable(lambda block: int((hash_rows(block.rows, 0) * (block.weights.view(np.uint64) | 1)).sum()))


def _starts(points: FloatArray, survey: Survey, space: Space, options: KMeansOptions) -> list[Run]:
    # Rounded, since scaling one direction to unit length twice need not give the same bits.
    distinct = len(np.unique(hash_rows((points.round(12) if space.cosine else points) + 0.0, 0)))
    ks = [k for k in options.ks if k <= distinct]
    if not ks:
        what = "directions" if space.cosine else "points"
        raise InputError(
            f"There are only {distinct:,} distinct {what}, too few for {min(options.ks):,} clusters. Lower `k`."
        )
    if options.initial_centers:
        centers = np.array(options.initial_centers, np.float64)
        if centers.shape[1] != points.shape[1]:
            raise OptionError(
                f"The `initial_centers` have {centers.shape[1]} values each, but the points have {points.shape[1]}."
            )
        return [Run(space.place(centers), False)]
    weights, share = survey.sample.weights, min(1, 2 / len(ks))

    def start(k: int) -> Run:
        # Any first rows of a sample are a sample too, and the first full pass looks for what they miss.
        rows = None if survey.sample.is_whole else max(int(share * len(points)), _FEWEST_SEARCHED, ROWS_A_CLUSTER * k)
        return Run(best_centers(points[:rows], weights[:rows], k, space.cosine, options.seed, WORK * share), False)

    return list(map(start, ks))


def _judged(all_sums: list[Sums], points: FloatArray, survey: Survey, space: Space) -> list[dict[str, Any]]:
    silhouettes = quality.silhouettes(points, survey.sample.weights, [sums.centers for sums in all_sums], space.cosine)
    return [
        {
            "k": len(sums.sizes),
            "sse": sums.sse / (2 if space.cosine else 1),
            "silhouette": silhouette,
            "calinski_harabasz": quality.calinski_harabasz(sums),
            "davies_bouldin": quality.davies_bouldin(sums),
        }
        for sums, silhouette in zip(all_sums, silhouettes, strict=True)
    ]
