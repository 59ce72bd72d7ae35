"""Apply a saved model to new input, prepared as the training input was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import JobOptions
from sparkmine.cli.session import start_spark
from sparkmine.columns import column, find_column
from sparkmine.engine.progress import step
from sparkmine.errors import OptionError
from sparkmine.loading import load
from sparkmine.options import check_types, pick, plain_values, require
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source


@dataclass(frozen=True, kw_only=True)
class PredictJob:
    model: str = ""
    """The result folder of a mining job."""
    keep: Sequence[str] = ()
    """The input columns to keep beside the predictions. A basket's key always stays."""
    top: int = 5
    """Items to recommend for each basket."""
    output_prefix: str | None = None
    """Text put before the names of the added columns, in place of the model's."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "top", lambda value: value >= 1, "1 or more")
        if not self.model.strip():
            raise OptionError("`model` is required.")


GROUPS = {"job": JobOptions, "predict": PredictJob, "baskets": BasketInput, "reading": ReadOptions}


def run(given: dict[str, Any]) -> None:
    job, own, reading = pick(JobOptions, given), pick(PredictJob, given), pick(ReadOptions, given)
    shape = pick(BasketInput, given)
    spark = start_spark("predict", job.master, job.verbose)
    destination, seconds = job.destination(spark, "predict", [own.model]), dict[str, float]()
    with destination.draft() as draft, load(spark, own.model) as model:
        if own.output_prefix is not None:
            model.summary["options"]["output_prefix"] = own.output_prefix
        with step(spark, "predicting", seconds):
            source, predictions = _recommend(spark, model, job, own, shape, reading)
            draft.write_table("predictions", predictions)
            rows = draft.count_rows("predictions")
        draft.run = {
            "options": plain_values(own),
            "input": job.described(source),
            "counts": {"rows": rows},
            "seconds": seconds,
        }
    print(
        f"{rows:,} rows, with the columns {', '.join(predictions.columns)}\nThe result is in {job.shown_output}"
    )


def _recommend(
    spark: SparkSession,
    model: Any,
    job: JobOptions,
    own: PredictJob,
    shape: BasketInput,
    reading: ReadOptions,
) -> tuple[Source, DataFrame]:
    trained = pick(BasketInput, model.summary.get("input", {}))
    if shape == BasketInput():
        shape = trained
    by, attributes = [key.name for key in model.preparation.by], list(model.preparation.attributes)
    source = shape.open(spark, job, reading, by, [*attributes, *own.keep])
    return source, _kept(
        source.frame, model.transform(source.frame, top=own.top), [*shape.basket, *by], own.keep
    )


def _kept(given: DataFrame, predicted: DataFrame, keys: Sequence[str], keep: Sequence[str]) -> DataFrame:
    if not keep:
        return predicted
    names = dict.fromkeys(find_column(given, name, "keep") for name in (*keys, *keep))
    return predicted.select(*map(column, [*names, *predicted.columns[len(given.columns) :]]))
