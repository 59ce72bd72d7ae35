"""A fitted learner: its predictions, and how good they are."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, folded
from sparkmine.engine.batches import as_maps
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.classic import RDD, Py4JJavaError
from sparkmine.engine.failures import plain_errors
from sparkmine.engine.frames import as_frame
from sparkmine.engine.keys import places_in
from sparkmine.engine.progress import log
from sparkmine.engine.records import table_of_records
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, SparkmineError, without_secrets
from sparkmine.evaluation.giveaways import Giveaways, warning
from sparkmine.evaluation.measures import Evaluation, evaluation
from sparkmine.evaluation.page import with_evaluation
from sparkmine.evaluation.scores import Predicted, count_scores
from sparkmine.learners.predictor import Predictor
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
from sparkmine.table.rows import TableRows, convert, feature_batches, row_blocks
from sparkmine.table.trends import add_trends


class LearnerModel(TableModel):
    """`transform` adds `prediction`, and `probabilities`: a map from the class as text."""

    def __init__(
        self,
        spark: SparkSession,
        options: Any,
        inputs: Sequence[Feature],
        classes: Classes,
        predictor: Any,
        summary: dict[str, Any],
    ) -> None:
        super().__init__(spark, options, inputs, summary)
        self.classes, self.predictor, self.positive = classes, predictor, classes.positive_name
        self.pending_validation: Callable[[], Evaluation] | None = None

    @property
    def validation(self) -> Evaluation | None:
        """How the same options did on rows that they were not fitted on."""
        judged = self.summary["metrics"].get("evaluation")
        return judged and Evaluation(**judged)

    @validation.setter
    def validation(self, judged: Evaluation | None) -> None:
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
        model = cls(training.source.spark, training.options, inputs, binning.classes, predictor, summary)
        for note in filter(None, [warning(summary["giveaways"]), *model.notes]):
            log.warning("%s", note)
        return model

    @classmethod
    def read(cls, result: SavedResult, options: Any) -> Self:
        saved, (table, schema), features = result.run["model"], result.small_table("classes"), saved_features(result)
        values = table["value"].take(places_in(pa.array(saved["classes"]), table["name"].combine_chunks()))
        label = T.StructField(saved["label"], schema["value"].dataType)
        classes = Classes(label, values.combine_chunks(), saved["classes"], saved["positive"])
        predictor = cls._read_predictor(options, result, features, classes)
        return cls(result.folder.spark, options, features, classes, predictor, result.summary)

    @property
    def input_types(self) -> dict[str, str]:
        added = {f"{name}_{part}" for name in self._used_trends for part in ("mean", "slope")}
        own = {name: kind for name, kind in super().input_types.items() if name not in added}
        return own | {month: "double" for months in self._used_trends.values() for month in months}

    def evaluate(self, rows: Any, *, beta: float = 1.0) -> Evaluation:
        """Measure the model on rows that have the label. Rows count by the `weight` column, if they have it."""
        inputs, label, weight = self.inputs, self.classes.feature, self.options.weight
        if isinstance(rows, RDD) and not weight and label.kind != "timestamp" and self._record_schema(rows):
            batches = Blocks.of_rdd(rows, lambda each: record_features(table_of_records(each), inputs, label=label))
        else:
            frame = self._prepared(as_frame(rows))
            weight = weight if weight and folded(weight) in map(folded, frame.columns) else None
            find_column(frame, label.name, "label")
            batches = feature_batches(frame, inputs, weight, label)
        shared = Shared(self.spark, (self.predictor, inputs, label, self.classes.names), "model's arrays")
        with plain_errors():
            scores = count_scores(row_blocks(batches, inputs).map(lambda block: _predicted(block, *shared.value)))
        if scores is None:
            raise InputError("No row has a label to evaluate against.")
        if not any(scores.confusion[name].any() for name in self.classes.names):
            theirs, ours = list(scores.confusion)[-1], self.classes.names[0]
            raise InputError(f"The labels here, such as {theirs!r}, are not the model's, such as {ours!r}.")
        return evaluation(scores, self.classes, "given rows", beta)

    def page(self) -> Page:
        label, facts = self.classes.label.name, [("rows", self.summary["counts"]["rows"])]
        page = Page(f"What predicts {label}", "", facts, [], self.notes, warning=warning(self.summary["giveaways"]))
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
        return self._by_class(scored, f"{prefix}probabilities", f"{prefix}probability")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.classes.label.name} from {self.summary['counts']['rows']:,} rows>"

    def _by_class(self, frame: DataFrame, name: str, stem: str) -> DataFrame:
        """Put a column for each class in the place of a map."""
        spread = [column(name)[each].alias(f"{stem}_{each}") for each in self.classes.names]
        return frame.select(*(made for own in frame.columns for made in (spread if own == name else [column(own)])))

    @property
    def notes(self) -> list[str]:
        unlabelled = self.summary["counts"]["unlabelled_rows"]
        return [f"Skipped {unlabelled:,} rows with no label."] * bool(unlabelled) + super().notes

    def _make_scorer(self) -> Scorer:
        added = T.StructType().add("prediction", self.classes.label.dataType)
        added.add("probabilities", T.MapType(T.StringType(), T.DoubleType()))
        return Scorer(self.inputs, partial(_score, self.predictor, self.inputs, self.classes), added)

    def _state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        classes, (tables, state) = self.classes, self._predictor_state()
        schema = T.StructType().add("value", classes.label.dataType).add("name", T.StringType())
        tables["classes"] = SmallTable(pa.table({"value": classes.values, "name": classes.names}), schema)
        return tables, {"label": classes.label.name, "classes": classes.names, "positive": classes.positive, **state}

    def _predictor_state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        """Save each of the predictor's arrays, flattened, as a column of one row."""
        arrays = vars(self.predictor)
        table = pa.table({name: pa.array([array.ravel()]) for name, array in arrays.items()})
        return {"predictor": SmallTable.of(table)}, {"shapes": {name: array.shape for name, array in arrays.items()}}

    @classmethod
    def _read_predictor(cls, options: Any, result: SavedResult, features: Sequence[Feature], classes: Classes) -> Any:
        table, shapes = result.small_table("predictor").table, result.run["model"]["shapes"]
        return options.predictor_class(
            **{name: np.array(table[name][0].values).reshape(shapes[name]) for name in shapes}
        )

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


def _score(predictor: Predictor, inputs: Sequence[Feature], classes: Classes, batch: pa.RecordBatch) -> list[pa.Array]:
    probabilities, places = predict_batch(predictor, inputs, batch)
    return [classes.values.take(probabilities.argmax(axis=1)[places]), as_maps(classes.names, probabilities[places])]


def _predicted(
    block: TableRows, predictor: Predictor, inputs: Sequence[Feature], label: Feature, names: list[str]
) -> Predicted:
    assert label.categories
    assert block.labels is not None
    values = block.labels.dictionary
    places = label.categories.places(values) if len(values) else np.zeros(0, np.int64)
    names = names + as_text(values.filter(places < 0)).to_pylist()
    places[places < 0] = np.arange(len(label.categories.texts), len(names))
    return Predicted(
        *predictor.predict(encode_values(block, inputs)), places[codes_of(block.labels)], names, block.weights
    )
