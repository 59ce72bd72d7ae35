"""One look at the input before mining."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.columns import comparable_columns
from sparkmine.describe.associations import associate
from sparkmine.describe.baskets import describe_baskets
from sparkmine.describe.columns import figures, survey_columns
from sparkmine.describe.page import page
from sparkmine.engine.frames import as_frame
from sparkmine.engine.progress import step
from sparkmine.errors import InputError
from sparkmine.evaluation.giveaways import find_giveaways, warning
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.options import LearnerOptions
from sparkmine.learners.reading import PLAIN_KINDS, read_training
from sparkmine.model.result import Result
from sparkmine.patterns.input.grouping import check_together, to_baskets
from sparkmine.report.parts import Page
from sparkmine.storage.publishing import Draft, input_folders
from sparkmine.storage.spreadsheet import write_spreadsheet
from sparkmine.table.features import kind_of

_SCHEMAS = {
    "columns": (
        "column string, type string, missing double, distinct long, mean double, min double, q1 double, median double, "
        "q3 double, max double, common array<struct<value: string, count: long>>, "
        "histogram array<struct<low: double, high: double, count: long>>"
    ),
    "correlations": "first string, second string, r double",
    "chi2": "first string, second string, chi2 double, p double, cramers_v double",
}


class _LabelOptions(LearnerOptions):
    """A description fits no model, so nobody need be asked for its `task`."""

    task_if_ambiguous = "regression"


class Description(Result):
    kind = "describe"

    @cached_property
    def columns(self) -> DataFrame:
        """Each column's type, missing share, distinct values, mean, quartiles, commonest values and histogram."""
        return self._frame("columns")

    @cached_property
    def correlations(self) -> DataFrame:
        return self._frame("correlations")

    @cached_property
    def chi2(self) -> DataFrame:
        return self._frame("chi2")

    @property
    def baskets(self) -> dict[str, Any] | None:
        return self.summary["findings"]["baskets"]

    def page(self) -> Page:
        return replace(
            page(self.summary["counts"], self.summary["findings"]),
            warning=warning(self.summary["giveaways"], self.summary["findings"].get("task", "classification")),
        )

    def _frame(self, name: str) -> DataFrame:
        return self.spark.createDataFrame(self.summary["findings"][name], _SCHEMAS[name])

    def _write_tables(self, draft: Draft, *, csv: bool) -> dict[str, Any]:
        draft.write_table("columns", self.columns.coalesce(1))
        for name in _SCHEMAS if csv else ():
            write_spreadsheet(draft, name, self._frame(name).drop("common", "histogram"), [])
        return {}


def describe(
    frame: Any, *, basket: str | Sequence[str] = (), item: str | None = None, label: str | None = None
) -> Description:
    """Summarise each column and each pair. Baskets, by `basket` and `item` or in an array column, are described too.

    With a `label`, every column that a learner could use is checked for giving it away.
    """
    frame = as_frame(frame)
    check_together(basket, item)
    spark, seconds = frame.sparkSession, dict[str, float]()
    lists = [field.name for field in frame.schema if _holds_items(field.dataType)]
    items = "items" if "items" in lists else next(iter(lists), None)
    with step(spark, "describing columns", seconds):
        rows, findings = _describe_columns(frame, [field for field in frame.schema if field.name != items])
    counts, findings["baskets"] = {"rows": rows}, None
    giveaways = findings.pop("giveaways", {})
    if label is not None:
        plain = [field.name for field in frame.schema if kind_of(field.dataType.simpleString()) in PLAIN_KINDS]
        options = _LabelOptions(label=label, exclude=sorted({*frame.columns} - {*plain}))
        with read_training(frame, options, Validation(method="none")) as (training, _):
            giveaways = find_giveaways(training.source, training.binning)
            findings["task"] = "regression" if training.binning.no_rows.has_amounts else "classification"
    if item is not None or items is not None:
        with step(spark, "describing baskets", seconds):
            baskets = frame if item is None else to_baskets(frame, basket=basket, item=item)
            findings["baskets"] = describe_baskets(baskets, items if item is None and items else "items")
            counts["repeated_rows"] = rows - frame.select(*comparable_columns(frame)).distinct().count()
    description = Description(
        spark, {"giveaways": giveaways, "counts": counts, "findings": findings, "seconds": seconds}
    )
    description.sources = input_folders(frame)
    return description


def _describe_columns(frame: DataFrame, fields: list[T.StructField]) -> tuple[int, dict[str, Any]]:
    blocks, survey, axes = survey_columns(frame, fields) if fields else (None, None, {})
    if not (rows := survey.rows if survey else frame.count()):
        raise InputError("The input has no rows.")
    nothing: dict[str, Any] = {name: [] for name in _SCHEMAS}
    if not (blocks and survey):
        return rows, nothing
    columns = [
        {"column": field.name, "type": field.dataType.simpleString(), **figures(survey, survey.counts[n], axes.get(n))}
        for n, field in enumerate(fields)
    ]
    return rows, nothing | {"columns": columns} | associate(blocks, survey, axes, [field.name for field in fields])


def _holds_items(kind: T.DataType) -> bool:
    return isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.StringType | T.IntegralType)
