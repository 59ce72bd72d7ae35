"""Sum up a run of monthly columns as their mean and their slope."""

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import find_column, quoted, refuse_taken_names
from sparkmine.engine.frames import takes_pandas
from sparkmine.errors import InputError, OptionError


@takes_pandas
def add_trends(frame: DataFrame, trends: Mapping[str, Sequence[str]], weights: Sequence[float] = ()) -> DataFrame:
    """For each name and its columns, oldest first, add `name_mean` and `name_slope`.

    The slope is that of weighted least squares, per step. Missing months are left out of both.
    """
    found = {name: [find_column(frame, month, "trends") for month in months] for name, months in trends.items()}
    for month in (month for months in found.values() for month in months):
        if not isinstance(frame.schema[month].dataType, T.NumericType | T.NullType):
            raise InputError(f"`trends` needs numbers, but {month!r} is {frame.schema[month].dataType.simpleString()}.")
    added = trend_sql(found, weights)
    refuse_taken_names(frame, added, "Rename it, or give the `trends` another name.")
    return frame.select("*", *(F.expr(sql).alias(name) for name, sql in added.items()))


def check_trends(trends: Mapping[str, Sequence[str]], weights: Sequence[float]) -> None:
    for name, months in trends.items():
        if len(months) < 2:
            raise OptionError(f"`trends` needs two columns or more for {name!r}.")
        if weights and (len(weights) != len(months) or min(weights) <= 0):
            raise OptionError(
                f"`trend_weights` must be {len(months)} numbers above 0, one for each column of {name!r}."
            )


def trend_sql(trends: Mapping[str, Sequence[str]], weights: Sequence[float]) -> dict[str, str]:
    """Give each added column as a SQL expression."""
    check_trends(trends, weights)
    added = {}
    for name, months in trends.items():
        values = [f"nanvl(CAST({quoted(month)} AS DOUBLE), NULL)" for month in months]
        ys = [f"coalesce({value}, 0)" for value in values]
        present = [f"nvl2({value}, 1, 0)" for value in values]
        w = weights or [1.0] * len(months)
        s, sx, sxx, sy, sxy = (
            _weighted_sum(terms, [weight * step**power for step, weight in enumerate(w)])
            for terms, power in ((present, 0), (present, 1), (present, 2), (ys, 0), (ys, 1))
        )
        count = f"({' + '.join(present)})"
        added[f"{name}_mean"] = f"try_divide({' + '.join(ys)}, {count})"
        added[f"{name}_slope"] = f"IF({count} > 1, ({s} * {sxy} - {sx} * {sy}) / ({s} * {sxx} - {sx} * {sx}), NULL)"
    return added


def _weighted_sum(terms: list[str], factors: list[float]) -> str:
    return "(" + " + ".join(f"{factor:.17E} * {term}" for factor, term in zip(factors, terms, strict=True)) + ")"
