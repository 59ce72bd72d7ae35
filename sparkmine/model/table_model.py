"""A model of a table's rows: it remembers its features, adds columns, and saves small tables."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.columns import refuse_taken_names
from sparkmine.engine.classic import RDD
from sparkmine.engine.frames import append_to_pandas, as_frame, is_pandas
from sparkmine.engine.lease import holding
from sparkmine.engine.progress import step
from sparkmine.engine.records import first_record, table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.model.result import Result
from sparkmine.model.scoring import Scorer, numbered, score_frame, score_records, spark_schema
from sparkmine.options import plain_values
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.storage.spreadsheet import write_spreadsheet
from sparkmine.table.categories import Categories
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import MISSING, RARE
from sparkmine.table.rows import TableRows, feature_batches, row_blocks


class TableModel(Result):
    def __init__(self, spark: SparkSession, options: Any, inputs: Sequence[Feature], summary: dict[str, Any]) -> None:
        super().__init__(spark, {"options": plain_values(options)} | summary)
        self.options, self.kind = options, options.job
        self.inputs = inputs
        """The features that scoring reads."""

    @property
    def input_types(self) -> dict[str, str]:
        """The columns that `transform` needs, each with its type at fitting."""
        return {feature.name: feature.type or "double" for feature in self.inputs}

    @property
    def notes(self) -> list[str]:
        """Say what the fit has left out or changed."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.summary["left_out"].items():
            by_reason.setdefault(reason, []).append(name)
        parts = [f"{', '.join(names)} ({reason})" for reason, names in by_reason.items()]
        return [f"Left out: {'; '.join(parts)}."] if parts else []

    def transform(self, rows: Any) -> Any:
        """Add the model's columns to a Spark or pandas DataFrame, or to an RDD, and give back the same kind."""
        return self._scored(rows, self._scorer)

    def _scored(self, rows: Any, shared: Shared[Scorer]) -> Any:
        if is_pandas(rows):
            return append_to_pandas(rows, lambda frame: self._scored(frame, shared))
        scorer = shared.value
        names = [self.options.output_prefix + name for name in scorer.added.names]
        if isinstance(rows, RDD) and (schema := self._record_schema(rows)):
            refuse_taken_names(schema, names)
            return score_records(rows, shared, names)
        refuse_taken_names(frame := as_frame(rows), names)
        prepared, outcomes = self._prepared(frame), None
        if scorer.outcomes is not None:
            table = numbered(scorer.outcomes)
            schema = T.StructType([T.StructField(table.column_names[0], T.IntegerType()), *scorer.added])
            outcomes = SmallTable(table, schema).frame(frame.sparkSession)
        scored = score_frame(prepared, shared, names, outcomes).drop(*prepared.columns[len(frame.columns) :])
        return holding(scored, frame) if isinstance(rows, DataFrame) else holding(scored, frame).rdd

    def unseen_shares(self, frame: DataFrame) -> dict[str, float]:
        """For each feature, give the share of its values that are new categories or lie outside the fitted range."""
        features = [feature for feature in self.inputs if feature.categories or feature.range]
        if not features:
            return {}

        def count(blocks: Iterator[TableRows]) -> np.ndarray:
            counts = np.zeros((len(features), 2), np.int64)
            for block in blocks:
                counts += [_unseen_and_present(*pair) for pair in zip(features, block.columns(features), strict=True)]
            return counts.ravel()

        blocks = row_blocks(feature_batches(self._prepared(frame), features), features)
        counts = sum_over_tasks(blocks, count, 2 * len(features)).reshape(-1, 2).tolist()
        return {each.name: unseen / max(present, 1) for each, (unseen, present) in zip(features, counts, strict=True)}

    @abstractmethod
    def _make_scorer(self) -> Scorer: ...

    @abstractmethod
    def _state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        """Give the tables to save, and what else, fit for JSON, `read` needs."""

    def _prepared(self, frame: DataFrame) -> DataFrame:
        """Add the features that are computed from the input's columns."""
        return frame

    @cached_property
    def _scorer(self) -> Shared[Scorer]:
        return Shared(self.spark, self._make_scorer(), "model's arrays")

    def _record_schema(self, rdd: RDD[Any]) -> T.StructType | None:
        """Give None where the records need a DataFrame: dicts may differ in their keys, and SQL computes or casts."""
        if self.input_types.keys() != {each.name for each in self.inputs} or not isinstance(
            first := first_record(rdd), tuple
        ):
            return None
        schema = spark_schema(table_of_records([first]).schema)
        return None if any([each.needs_cast(each.field_in(schema)) for each in self.inputs]) else schema  # noqa: C419

    def _write_tables(self, draft: Draft, *, csv: bool) -> dict[str, Any]:
        tables, state = self._state()
        if known := [each.categories for each in self.inputs if each.categories]:
            columns = [(pa.repeat(each.column, len(each.texts)), each.texts) for each in known]
            table = pa.table(list(map(pa.concat_arrays, zip(*columns, strict=True))), names=["feature", "category"])
            tables["categories"] = SmallTable.of(table)
        with step(self.spark, "writing the result", self.summary["seconds"]):
            for name, table in tables.items():
                draft.write_table(name, table)
            for name, frame in self._sheets().items() if csv else ():
                write_spreadsheet(draft, name, frame, [])
        features = [asdict(replace(each, categories=None)) for each in self.inputs]
        return {"features": [{key: each[key] for key in each if key != "categories"} for each in features], **state}

    def _sheets(self) -> dict[str, DataFrame]:
        """Give the tables for a spreadsheet."""
        return {name: getattr(self, name) for name in self.options.result_tables}

    def plain_columns(self, scored: DataFrame) -> DataFrame:
        """Spread what `transform` has added over columns that a spreadsheet can hold."""
        return scored

    def ranking(self) -> list[Column]:
        """Give the order of those rows, where some matter more than others."""
        return []


def saved_features(result: SavedResult) -> list[Feature]:
    features = [Feature(**each) for each in result.run["model"]["features"]]
    if not any(each.categorical for each in features):
        return features
    table = result.small_table("categories").table.sort_by("category")

    def categories(feature: Feature) -> Categories:
        texts = table["category"].filter(pc.equal(table["feature"], feature.name)).combine_chunks()
        return Categories(feature.name, str(feature.type), texts)

    return [replace(each, categories=categories(each)) if each.categorical else each for each in features]


def _unseen_and_present(feature: Feature, values: Any) -> tuple[int, int]:
    if feature.range is None:
        bins = feature.bins(values)
        return int((bins == RARE).sum()), int((bins != MISSING).sum())
    return int(((values < feature.range[0]) | (values > feature.range[1])).sum()), int((values == values).sum())
