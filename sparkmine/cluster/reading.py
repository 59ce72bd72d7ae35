"""From a DataFrame or an RDD to blocks of points, their survey and their space."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkmine.cluster.options import PointOptions
from sparkmine.cluster.points import RDD_POINTS, Space, axis_names, batch_of_points, has_values, point_features
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.sampling import Sample
from sparkmine.errors import InputError, OptionError
from sparkmine.table.features import Feature
from sparkmine.table.identifiers import IDENTIFIER, differs_by_row
from sparkmine.table.moments import Moments
from sparkmine.table.quantiles import CAPACITY
from sparkmine.table.rows import TableRows, feature_batches, row_blocks
from sparkmine.table.scaling import Scaling
from sparkmine.table.survey import Survey, Surveyor

_LARGEST_VALUE = 1e100
_WIDELY_DIFFERENT = 5
"""The ratio of two columns' standard deviations. Past it, the smaller has no say in a distance."""


@dataclass(frozen=True)
class Points:
    blocks: Blocks[TableRows]
    features: list[Feature]
    left_out: dict[str, str]
    survey: Survey
    moments: Moments
    sample: Sample
    scale: str
    space: Space


def read_points(
    data: Any, options: PointOptions, sample_size: Callable[[int], int], cleanup: ExitStack, *, may_scale: bool
) -> Points:
    """`sample_size` is given the number of dimensions. Without `may_scale`, the `auto` scale is none."""
    if not isinstance(data, DataFrame) and (options.features or options.exclude or options.weight):
        raise OptionError("`features`, `exclude` and `weight` name columns, so they need a DataFrame, not an RDD.")
    features, left_out = point_features(data.schema, options) if isinstance(data, DataFrame) else ([RDD_POINTS], {})
    while True:
        survey, blocks = Surveyor(
            features,
            moments=True,
            sketch_cells=CAPACITY if options.fill == "median" else 0,
            empty_sample=lambda width: Sample.empty(sample_size(width), width, np.float64, options.seed),
        ).survey_and_store(_blocks(data, features, options), cleanup, "rows")
        if not (survey.moments and survey.sample):
            raise InputError(
                f"None of the {survey.skipped:,} rows has a value." if survey.skipped else "The input has no rows."
            )
        separate = all(each.kind != "array" for each in features)
        useless = _useless(features, survey, survey.moments) if separate and not options.features else {}
        if not 0 < len(useless) < len(features):
            break
        blocks.release()
        features, left_out = [each for each in features if each.name not in useless], left_out | useless
    moments, scale = survey.moments, options.scale or "none"
    if scale == "auto":
        spreads = moments.deviation[moments.high > moments.low]
        differ = len(spreads) > 1 and spreads.max() > _WIDELY_DIFFERENT * spreads.min()
        scale = "robust" if differ and may_scale and separate and options.distance != "cosine" else "none"
    features = _fitted(features, survey, moments)
    space = Space(
        Scaling.fit(scale, moments, survey.sample, _fill(options, survey, moments)), options.distance == "cosine"
    )
    return Points(blocks, features, left_out, survey, moments, survey.sample, scale, space)


def _blocks(data: Any, features: list[Feature], options: PointOptions) -> Blocks[TableRows]:
    is_frame, fills = isinstance(data, DataFrame), options.fill is not None
    batches = feature_batches(data, features, options.weight) if is_frame else Blocks.of_rdd(data, batch_of_points)

    def usable(block: TableRows) -> TableRows:
        if (kept := has_values(block, features, fills)).all():
            return block
        return block._replace(numbers=block.numbers[kept], weights=block.weights[kept], skipped=int((~kept).sum()))

    return row_blocks(batches, features, points=True).map(usable)


def _useless(features: list[Feature], survey: Survey, moments: Moments) -> dict[str, str]:
    return {
        each.name: IDENTIFIER if moments.weight[axis] else "no value at all"
        for axis, each in enumerate(features)
        if not moments.weight[axis] or differs_by_row(survey, axis, named=False)
    }


def _fitted(features: list[Feature], survey: Survey, moments: Moments) -> list[Feature]:
    """Add what the survey has found to each feature."""
    fitted, axis = [], 0
    for each in features:
        ends = None if each.kind == "array" else [float(moments.low[axis]), float(moments.high[axis])]
        fitted.append(replace(each, width=survey.widths[each.name], range=ends))
        axis += survey.widths[each.name]
    for wrong, why in (
        (moments.weight == 0, "has no value at all. Name it in `exclude`"),
        (np.maximum(-moments.low, moments.high) > _LARGEST_VALUE, "has a value beyond 1e100"),
    ):
        if wrong.any():
            raise InputError(f"The column {axis_names(fitted)[wrong.argmax()]!r} {why}.")
    return fitted


def _fill(options: PointOptions, survey: Survey, moments: Moments) -> np.ndarray | None:
    if options.fill == "median":
        return np.array([sketch.quantiles([0.5, 0.5 + 1e-12]).mean() for sketch in survey.sketches])
    if isinstance(options.fill, str):
        return moments.mean
    return None if options.fill is None else np.full(len(moments.mean), options.fill)
