"""The outline of a fit: survey the points, search a sample, settle on all rows, and keep the best k."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sparkmine.cluster.kmeans import quality
from sparkmine.cluster.kmeans.clusters import Clusters
from sparkmine.cluster.kmeans.model import KMeansModel
from sparkmine.cluster.kmeans.options import KMeansOptions
from sparkmine.cluster.kmeans.passes import Lloyd, Run
from sparkmine.cluster.kmeans.search import WORK, best_centers, iteration_work
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.cluster.reading import Points, read_points
from sparkmine.engine.blocks import session_of
from sparkmine.engine.progress import log, step
from sparkmine.engine.sampling import hash_rows, subsample
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.storage.publishing import input_folders
from sparkmine.table.identifiers import IDENTIFIER

MOST_CENTER_CELLS = 8_000_000
SAMPLE_WORK = 150_000_000
"""About the multiplications in one Lloyd iteration on the sample."""
_SAMPLE_ROWS = (2_000, 100_000)
_ROWS_A_CLUSTER = 40
_MOST_SAMPLE_CELLS = 24_000_000
_FEWEST_SEARCHED = 25_000
_ENOUGH_COMPLETE = 0.3


def fit(data: Any, options: KMeansOptions) -> KMeansModel:
    spark, seconds = session_of(data), dict[str, float]()
    # The search's own threads use the driver's cores better than BLAS does on its small matrices.
    with ExitStack() as cleanup, threadpool_limits(1, "blas"):
        with step(spark, "reading points", seconds):
            size = partial(_sample_size, max(options.ks), SAMPLE_WORK)
            points = read_points(data, options, size, cleanup, may_scale=not options.initial_centers)
            drawn = _drawn(points, max(options.ks))
        with step(spark, "searching a sample", seconds):
            runs = _starts(drawn, points, options)
        with step(spark, "settling on all rows", seconds):
            runs = Lloyd(points, options).settle(runs)
        with step(spark, "measuring the clusters", seconds):
            sums = [run.sums for run in runs if run.sums]
            choices = _indices(sums, drawn, points.space.cosine)
            best = quality.best_choice(sums, [choice["silhouette"] or -1 for choice in choices], options.k is None)
            hopkins = quality.hopkins(drawn, options.seed)
    summary = {
        "counts": {"rows": points.survey.rows, "incomplete_rows": points.survey.skipped},
        "features": [feature.name for feature in points.features],
        "identifiers": [name for name, reason in points.left_out.items() if reason == IDENTIFIER],
        "left_out": points.left_out,
        "scale": points.scale,
        "metrics": {
            **choices[best],
            "hopkins": hopkins,
            "n_iter": runs[best].updates,
            "converged": runs[best].converged,
        },
        "choices": choices,
        "seconds": seconds,
    }
    model = KMeansModel(spark, options, Clusters.of_sums(sums[best], points, drawn), summary)
    model.sources = input_folders(data)
    for note in model.notes:
        log.warning("%s", note)
    return model


def check_size(k: int, width: int) -> None:
    if k * width > MOST_CENTER_CELLS:
        raise LimitError(
            f"{k:,} centers of {width:,} values pass the limit of {MOST_CENTER_CELLS:,} values. Lower `k`."
        )


def _sample_size(k: int, work: int, width: int) -> int:
    check_size(k, width)
    size = max(int(np.clip(work // iteration_work(1, k, width), *_SAMPLE_ROWS)), _ROWS_A_CLUSTER * k)
    return min(size, _MOST_SAMPLE_CELLS // width)


def _drawn(points: Points, k: int) -> quality.Drawn:
    """Give the sample's complete points. If those are too few, give all, with the column's mean in each gap."""
    drawn = quality.Drawn(points.space.place(points.sample.rows), points.sample.represented, points.sample.weights)
    complete = ~np.isnan(drawn.points).any(axis=1)
    if complete.all() or complete.sum() >= max(_ENOUGH_COMPLETE * len(complete), _ROWS_A_CLUSTER * k):
        return drawn if complete.all() else quality.Drawn(*(each[complete] for each in drawn))
    means = points.space.scaling.apply(points.moments.mean[None])
    return drawn._replace(points=np.where(np.isnan(drawn.points), means, drawn.points))


def _starts(drawn: quality.Drawn, points: Points, options: KMeansOptions) -> list[Run]:
    space, width = points.space, drawn.points.shape[1]
    # Rounded, since scaling one direction to unit length twice need not give the same bits.
    distinct = len(np.unique(hash_rows((drawn.points.round(12) if space.cosine else drawn.points) + 0.0, 0)))
    if not (ks := [k for k in options.ks if k <= distinct]):
        what = "directions" if space.cosine else "points"
        raise InputError(
            f"There are only {distinct:,} distinct {what}, too few for {min(options.ks):,} clusters. Lower `k`."
        )
    if options.initial_centers:
        centers = np.array(options.initial_centers, np.float64)
        if centers.shape[1] != width:
            raise OptionError(
                f"The `initial_centers` have {centers.shape[1]} values each, but the points have {width}."
            )
        return [Run(space.place(centers), False)]
    share = 1 if points.sample.is_whole else min(1, 2 / len(ks))

    def start(k: int) -> Run:
        # The first pass over all rows looks for the clusters that a smaller sample misses.
        size = max(int(share * len(drawn.points)), _FEWEST_SEARCHED, _ROWS_A_CLUSTER * k)
        picks, weights = subsample(drawn.weights, size)
        work = WORK * min(1, 2 / len(ks))
        return Run(best_centers(drawn.points[picks], weights, k, space.cosine, options.seed, work), False)

    return list(map(start, ks))


def _indices(all_sums: list[Sums], drawn: quality.Drawn, cosine: bool) -> list[dict[str, Any]]:
    silhouettes = quality.silhouettes(drawn, [sums.centers for sums in all_sums], cosine)
    return [
        {
            "k": len(sums.sizes),
            "sse": sums.sse / (2 if cosine else 1),
            "silhouette": silhouette,
            "calinski_harabasz": quality.calinski_harabasz(sums),
            "davies_bouldin": quality.davies_bouldin(sums),
        }
        for sums, silhouette in zip(all_sums, silhouettes, strict=True)
    ]
