"""A fitted learner: its predictions, and how good they are."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, folded
from sparkmine.engine.batches import as_lists, as_maps
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.classic import RDD, Py4JJavaError
from sparkmine.engine.failures import plain_errors
from sparkmine.engine.frames import as_frame
from sparkmine.engine.keys import places_in
from sparkmine.engine.progress import log
from sparkmine.engine.records import table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, OptionError, SparkmineError, without_secrets
from sparkmine.evaluation.giveaways import Giveaways, warning
from sparkmine.evaluation.measures import Evaluation
from sparkmine.evaluation.page import with_evaluation
from sparkmine.evaluation.residuals import RegressionEvaluation
from sparkmine.evaluation.scores import Predicted, Scores
from sparkmine.learners.cross_validation import Judged, judged, summed
from sparkmine.learners.predictor import Predictor
from sparkmine.learners.reasons import with_reasons, worded
from sparkmine.learners.training import Training
from sparkmine.model.scoring import Scorer, record_features
from sparkmine.model.table_model import TableModel, saved_features
from sparkmine.report.parts import Page
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.bins import encode_values
from sparkmine.table.categories import as_text, codes_of
from sparkmine.table.classes import Classes
from sparkmine.table.features import Feature
from sparkmine.table.identifiers import IDENTIFIER
from sparkmine.table.quantity import Quantity, label_amounts
from sparkmine.table.rows import TableRows, convert, feature_batches, row_blocks
from sparkmine.table.trends import add_trends


class LearnerModel(TableModel):
    """`transform` adds `prediction`, and for classes `probabilities`: a map from the class as text."""

    def __init__(
        self,
        spark: SparkSession,
        options: Any,
        inputs: Sequence[Feature],
        target: Classes | Quantity,
        predictor: Any,
        summary: dict[str, Any],
    ) -> None:
        super().__init__(spark, options, inputs, summary)
        self.target, self.predictor = target, predictor
        self.task = self.summary["task"] = "classification" if isinstance(target, Classes) else "regression"
        self.positive = target.positive_name if isinstance(target, Classes) else None
        self.threshold = target.threshold if isinstance(target, Classes) else None
        """The probability above which the positive class is predicted, if `costs` chose one."""
        self.pending_validation: Callable[[], Judged] | None = None

    @property
    def validation(self) -> Judged | None:
        """How the same options did on rows that they were not fitted on."""
        judged = self.summary["metrics"].get("evaluation")
        return judged and (Evaluation if isinstance(self.target, Classes) else RegressionEvaluation)(**judged)

    @validation.setter
    def validation(self, judged: Judged | None) -> None:
        self.summary["metrics"] |= {"evaluation": asdict(judged), "baseline": judged.baseline} if judged else {}

    @classmethod
    def of_training(cls, training: Training, predictor: Predictor, unlabelled: int, giveaways: Giveaways) -> Self:
        binning = training.binning
        summary: dict[str, Any] = {
            "giveaways": giveaways,
            "counts": {"rows": training.rows, "unlabelled_rows": unlabelled},
            "features": [feature.name for feature in binning.features],
            "identifiers": [name for name, reason in binning.left_out.items() if reason == IDENTIFIER],
            "left_out": binning.left_out,
            "metrics": predictor.metrics,
            "seconds": training.seconds,
        }
        inputs = predictor.reads(binning.features)
        model = cls(training.source.spark, training.options, inputs, binning.target, predictor, summary)
        for note in filter(None, [warning(giveaways, model.task), *model.notes]):
            log.warning("%s", note)
        return model

    @classmethod
    def read(cls, result: SavedResult, options: Any) -> Self:
        features, target = saved_features(result), _read_target(result)
        predictor = cls._read_predictor(options, result, features, target)
        return cls(result.folder.spark, options, features, target, predictor, result.summary)

    @property
    def base_score(self) -> float | dict[str, float]:
        """What a row's contributions start from. For many classes, that of each."""
        scores = self.predictor.base_scores.tolist()
        if not isinstance(self.target, Classes):
            return scores[0]
        positive = self.target.positive
        return dict(zip(self.target.names, scores, strict=True)) if positive is None else scores[positive]

    def transform(self, rows: Any, reasons: int = 0) -> Any:
        """Add the model's columns. With `reasons`, also so many of each row's largest contributions.

        They are to the score of the positive class, or else of the row's predicted class or amount.
        """
        if isinstance(reasons, bool) or not isinstance(reasons, int | np.integer) or reasons < 0:
            raise OptionError(f"`reasons` must be a whole number, 0 or more, not {reasons!r}.")
        if not reasons:
            return super().transform(rows)
        scorer = with_reasons(self._make_scorer(), self.predictor, self.target, int(reasons))
        return self._scored(rows, Shared(self.spark, scorer, "model's arrays"))

    @property
    def input_types(self) -> dict[str, str]:
        added = {f"{name}_{part}" for name in self._used_trends for part in ("mean", "slope")}
        own = {name: kind for name, kind in super().input_types.items() if name not in added}
        return own | {month: "double" for months in self._used_trends.values() for month in months}

    def evaluate(self, rows: Any, *, beta: float = 1.0) -> Judged:
        """Measure the model on rows that have the label. Rows count by the `weight` column, if they have it."""
        inputs, target, label, weight = self.inputs, self.target, self.target.feature, self.options.weight
        if isinstance(rows, RDD) and not weight and label.kind != "timestamp" and self._record_schema(rows):
            batches = Blocks.of_rdd(rows, lambda each: record_features(table_of_records(each), inputs, label=label))
        else:
            frame = self._prepared(as_frame(rows))
            weight = weight if weight and folded(weight) in map(folded, frame.columns) else None
            find_column(frame, label.name, "label")
            batches = feature_batches(frame, inputs, weight, label)
        shared = Shared(self.spark, (self.predictor, inputs, label, target), "model's arrays")
        with plain_errors():
            sums = summed(row_blocks(batches, inputs).map(lambda block: _predicted(block, *shared.value)), target)
        if sums is None:
            raise InputError("No row has a label to evaluate against.")
        if isinstance(sums, Scores) and isinstance(target, Classes):
            theirs, ours = list(sums.confusion)[-1], target.names[0]
            if not any(sums.confusion[name].any() for name in target.names):
                raise InputError(f"The labels here, such as {theirs!r}, are not the model's, such as {ours!r}.")
        return judged(sums, target, "given rows", beta)

    def page(self) -> Page:
        label, facts = self.target.label.name, [("rows", self.summary["counts"]["rows"])]
        page = Page(
            f"What predicts {label}", "", facts, [], self.notes, warning=warning(self.summary["giveaways"], self.task)
        )
        return with_evaluation(page, self.validation, label) if self.validation else page

    def _html(self) -> str:
        validate, self.pending_validation = self.pending_validation, None
        try:
            self.validation = validate() if validate else None
        except (SparkmineError, PySparkException, Py4JJavaError) as error:
            # The rows may be too few, or gone by now. That must not cost the caller the model.
            log.warning("The report has no validation: %s", without_secrets(str(error).partition("\n")[0]))
        return super()._html()

    def plain_columns(self, scored: DataFrame) -> DataFrame:
        prefix = self.options.output_prefix
        if (name := f"{prefix}reasons") == scored.columns[-1]:
            scored = scored.withColumn(name, worded(column(name)))
        return self._by_class(scored, f"{prefix}probabilities", f"{prefix}probability")

    def ranking(self) -> list[Column]:
        return [column(f"{self.options.output_prefix}probability_{self.positive}").desc()] if self.positive else []

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.target.label.name} from {self.summary['counts']['rows']:,} rows>"

    def _by_class(self, frame: DataFrame, name: str, stem: str) -> DataFrame:
        """Put a column for each class in the place of a map."""
        if not isinstance(self.target, Classes):
            return frame
        spread = [column(name)[each].alias(f"{stem}_{each}") for each in self.target.names]
        return frame.select(*(made for own in frame.columns for made in (spread if own == name else [column(own)])))

    @property
    def notes(self) -> list[str]:
        unlabelled = self.summary["counts"]["unlabelled_rows"]
        notes = [f"Skipped {unlabelled:,} rows with no label."] * bool(unlabelled) + super().notes
        if self.threshold is not None:
            notes.append(f"By the `costs`, {self.positive} is predicted above a probability of {self.threshold:.3g}.")
        return notes

    def _make_scorer(self) -> Scorer:
        added = T.StructType().add("prediction", T.DoubleType())
        if isinstance(self.target, Classes):
            added = T.StructType().add("prediction", self.target.label.dataType)
            added.add("probabilities", T.MapType(T.StringType(), T.DoubleType()))
        return Scorer(self.inputs, partial(_score, self.predictor, self.inputs, self.target), added)

    def _state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        target, (tables, state) = self.target, self._predictor_state()
        if isinstance(target, Quantity):
            return tables, {
                "label": target.label.name,
                "quantity": [target.mean, target.deviation, target.low],
                **state,
            }
        schema = T.StructType().add("value", target.label.dataType).add("name", T.StringType())
        tables["classes"] = SmallTable(pa.table({"value": target.values, "name": target.names}), schema)
        own = {"classes": target.names, "positive": target.positive, "threshold": target.threshold}
        return tables, {"label": target.label.name, **own, **state}

    def _predictor_state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        """Save each of the predictor's arrays, flattened, as a column of one row."""
        own = {field.name: getattr(self.predictor, field.name) for field in fields(self.predictor)}
        arrays = {name: array for name, array in own.items() if isinstance(array, np.ndarray)}
        table = pa.table({name: as_lists(array.reshape(1, -1)) for name, array in arrays.items()})
        shapes, others = (
            {name: arrays[name].shape for name in arrays},
            {name: own[name] for name in own.keys() - arrays},
        )
        return {"predictor": SmallTable.of(table)}, {"shapes": shapes, "predictor": others}

    @classmethod
    def _read_predictor(
        cls, options: Any, result: SavedResult, features: Sequence[Feature], target: Classes | Quantity
    ) -> Any:
        table, saved = result.small_table("predictor").table, result.run["model"]
        arrays = {name: np.array(table[name][0].values).reshape(shape) for name, shape in saved["shapes"].items()}
        return options.predictor_class(**arrays, **saved["predictor"])

    @property
    def _used_trends(self) -> dict[str, Sequence[str]]:
        used = {feature.name for feature in self.inputs}
        return {
            name: months for name, months in self.options.trends.items() if used & {f"{name}_mean", f"{name}_slope"}
        }

    def _prepared(self, frame: DataFrame) -> DataFrame:
        return add_trends(frame, self._used_trends, self.options.trend_weights) if self._used_trends else frame


def predict_batch(
    predictor: Predictor, inputs: Sequence[Feature], batch: pa.RecordBatch
) -> tuple[np.ndarray, np.ndarray]:
    return predictor.predict(encode_values(convert(batch, inputs), inputs))


def _read_target(result: SavedResult) -> Classes | Quantity:
    saved = result.run["model"]
    if "quantity" in saved:
        return Quantity(T.StructField(saved["label"], T.DoubleType()), *saved["quantity"])
    table, schema = result.small_table("classes")
    values = table["value"].take(places_in(pa.array(saved["classes"]), table["name"].combine_chunks()))
    label = T.StructField(saved["label"], schema["value"].dataType)
    return Classes(label, values.combine_chunks(), saved["classes"], saved["positive"], saved.get("threshold"))


def _score(
    predictor: Predictor, inputs: Sequence[Feature], target: Classes | Quantity, batch: pa.RecordBatch
) -> list[Any]:
    outputs, places = predict_batch(predictor, inputs, batch)
    if isinstance(target, Quantity):
        return [outputs[places, 0]]
    return [target.values.take(target.decide(outputs)[places]), as_maps(target.names, outputs[places])]


def _predicted(
    block: TableRows, predictor: Predictor, inputs: Sequence[Feature], label: Feature, target: Classes | Quantity
) -> Any:
    outputs, rows = predictor.predict(encode_values(block, inputs))
    if isinstance(target, Quantity):
        return outputs[rows, 0], label_amounts(block.labels), block.weights
    assert label.categories
    assert block.labels is not None
    values = block.labels.dictionary
    places = label.categories.places(values) if len(values) else np.zeros(0, np.int64)
    names = target.names + as_text(values.filter(places < 0)).to_pylist()
    places[places < 0] = np.arange(len(label.categories.texts), len(names))
    return Predicted(outputs, rows, places[codes_of(block.labels)], names, block.weights)
