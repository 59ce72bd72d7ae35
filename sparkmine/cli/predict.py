"""Apply a saved model to new input, prepared as the training input was."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import Job, JobOptions
from sparkmine.cli.printing import printable
from sparkmine.columns import column, find_column, folded
from sparkmine.errors import InputError, OptionError
from sparkmine.options import check_types, pick, plain_values, require
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source
lazy from sparkmine.learners.model import LearnerModel
lazy from sparkmine.loading import load
lazy from sparkmine.storage.spreadsheet import write_spreadsheet

_MOSTLY = 0.5


@dataclass(frozen=True, kw_only=True)
class PredictJob:
    model: str = ""
    """The result folder of a mining job."""
    keep: Sequence[str] = ()
    """The input columns to keep beside the predictions; all unless given. A basket's key always stays."""
    top: int = 5
    """Items to recommend for each basket."""
    reasons: int = 0
    """For a learner, also give so many of the columns that move each row's score most."""
    output_prefix: str | None = None
    """Text put before the names of the added columns, in place of the model's."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "top", lambda value: value >= 1, "1 or more")
        if not self.model.strip():
            raise OptionError("`model` is required.")


GROUPS = {"job": JobOptions, "reading": ReadOptions, "predict": PredictJob, "baskets": BasketInput}


def run(given: dict[str, Any]) -> None:
    own, shape = pick(PredictJob, given), pick(BasketInput, given)
    job = Job("predict", given, ("predictions",), [own.model])
    with load(job.spark, own.model) as model:
        if model.kind == "describe":
            raise InputError(f"{own.model} is a description, which cannot predict. (`model`)")
        if own.reasons and not isinstance(model, LearnerModel):
            raise OptionError(f"A {model.kind} model has no `reasons` to give.")
        if own.output_prefix is not None:
            model.options = replace(model.options, output_prefix=own.output_prefix)
        with job.step("opening the input"):
            opener = partial(_open_baskets, shape) if model.kind == "baskets" else _open_rows
            source, keys = opener(job, model, own.keep)
        with job.publishing(source) as draft:
            with job.step("predicting"):
                asked = {"top": own.top} if model.kind == "baskets" else {"reasons": own.reasons} if own.reasons else {}
                predicted = model.transform(source.frame, **asked)
                predicted = _kept(source.frame, predicted, keys, own.keep)
                draft.write_table("predictions", predicted)
                rows = draft.table("predictions").count()
                shares = {} if model.kind == "baskets" else model.unseen_shares(source.frame)
                if job.options.csv:
                    saved, order = draft.table("predictions"), [] if model.kind == "baskets" else model.ranking()
                    spread = _plain_recommendations if model.kind == "baskets" else model.plain_columns
                    write_spreadsheet(draft, "predictions", _plain_first(spread(saved)), order)
            unseen = {name: share for name, share in shares.items() if share > _MOSTLY}
            draft.run = {"options": plain_values(own), "counts": {"rows": rows}, "unseen": unseen}
            job.record(draft.run, source, rows)
    for name, share in unseen.items():
        print(printable(f"Check {name}: {share:.0%} of its values are unlike any that the model was fitted on."))
    print(printable(f"{rows:,} rows, with the columns {', '.join(predicted.columns)}"))
    job.say_where()


def _like(model: Any) -> dict[str, Any] | None:
    """How the training file was read, if a job fitted the model."""
    return model.summary.get("input", {}).get("detected")


def _open_baskets(shape: BasketInput, job: Job, model: Any, keep: Sequence[str]) -> tuple[Source, list[str]]:
    """Also name the columns of a basket's key."""
    preparation, trained = model.preparation, pick(BasketInput, model.summary.get("input", {}))
    by, others = [key.name for key in preparation.by], [*preparation.attributes, *keep]
    if shape != BasketInput() or trained == BasketInput():
        return shape.open(job, preparation.items, by, others, _like(model)), [*shape.basket, *by]
    try:
        return trained.open(job, preparation.items, by, others, _like(model)), [*trained.basket, *by]
    except InputError as refusal:
        # The new input may hold ready-made baskets.
        with suppress(InputError):
            source = shape.open(job, preparation.items, by, others, _like(model))
            preparation.columns(source.frame)
            return source, by
        raise refusal


def _open_rows(job: Job, model: Any, keep: Sequence[str]) -> tuple[Source, list[str]]:
    """A file's types follow from its own cells, so read each column the way that training did."""
    types = {folded(name): kind for name, kind in model.input_types.items()}
    texts = [name for name in types if types[name].startswith("string")]
    source = job.open_table([*types, *keep] if keep else None, texts, like=_like(model))
    frame = source.frame
    for field in frame.schema if source.detected["format"] in ("text", "json") else ():
        kind = types.get(folded(field.name), "string")
        # A column with no value at all has nothing to show its type by.
        if (
            not kind.startswith(("string", "vector"))
            and isinstance(field.dataType, T.StringType)
            and frame.where(column(field.name).isNotNull()).isEmpty()
        ):
            frame = frame.withColumn(field.name, F.lit(None).cast(kind))
    return replace(source, frame=frame), []


def _plain_recommendations(predicted: DataFrame) -> DataFrame:
    name = predicted.columns[-1]
    return predicted.withColumn(name, column(name)["item"])


def _plain_first(frame: DataFrame) -> DataFrame:
    """A spreadsheet's first heading must need no quotes."""
    first = next((name for name in frame.columns if not set(name) & set(',"\r\n')), frame.columns[0])
    return frame.select(*map(column, sorted(frame.columns, key=lambda name: name != first)))


def _kept(given: DataFrame, predicted: DataFrame, keys: Sequence[str], keep: Sequence[str]) -> DataFrame:
    if not keep:
        return predicted
    names = dict.fromkeys(find_column(given, name, "keep") for name in (*keys, *keep))
    return predicted.select(*map(column, [*names, *predicted.columns[len(given.columns) :]]))
