"""Each row's largest contributions, in the user's own columns and values."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.learners.predictor import Predictor
from sparkmine.model.scoring import Scorer
from sparkmine.table.bins import encode_values
from sparkmine.table.categories import as_text
from sparkmine.table.classes import Classes
from sparkmine.table.quantity import Quantity
from sparkmine.table.rows import convert

_REASON = T.StructType().add("column", T.StringType()).add("value", T.StringType()).add("contribution", T.DoubleType())


def with_reasons(scorer: Scorer, predictor: Predictor, target: Classes | Quantity, most: int) -> Scorer:
    added = T.StructType([*scorer.added, T.StructField("reasons", T.ArrayType(_REASON))])
    return replace(scorer, score=partial(_score, scorer, predictor, target, most), added=added, outcomes=None)


def worded(reasons: Column) -> Column:
    """Give the reasons as one line of text, such as `age = 71 (+0.52); plan = basic (-0.2)`."""

    def one(reason: Column) -> Column:
        value = F.coalesce(reason["value"], F.lit("missing"))
        return F.format_string("%s = %s (%+.3g)", reason["column"], value, reason["contribution"])

    return F.array_join(F.transform(reasons, one), "; ")


def _score(
    scorer: Scorer, predictor: Predictor, target: Classes | Quantity, most: int, batch: pa.RecordBatch
) -> list[Any]:
    own, features, n_rows = scorer.score(batch), scorer.features, batch.num_rows
    if scorer.outcomes is not None:
        own = [values.combine_chunks().take(own[0]) for values in scorer.outcomes.columns]
    values, most = encode_values(convert(batch, features), features), min(most, len(features))
    if isinstance(target, Classes) and target.positive is None:
        probabilities, places = predictor.predict(values)
        explained = target.decide(probabilities)[places]
    else:
        explained = np.full(n_rows, target.positive if isinstance(target, Classes) else 0)
    contributions = predictor.contributions(values, explained)
    largest = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :most]
    column, row = largest.ravel(), np.repeat(np.arange(n_rows), most)
    # Only the values that are named get spelled.
    order = np.argsort(column, kind="stable")
    rows_of = np.split(row[order], np.cumsum(np.bincount(column, minlength=len(features))))
    texts = pa.concat_arrays(
        [pa.array([], pa.string()), *(as_text(batch[n].take(rows_of[n])) for n in range(len(features)))]
    )
    names = pa.array([feature.name for feature in features], pa.string())
    fields = [names.take(column), texts.take(np.argsort(order)), pa.array(contributions[row, column])]
    starts = np.arange(n_rows + 1, dtype=np.int32) * most
    return [*own, pa.ListArray.from_arrays(starts, pa.StructArray.from_arrays(fields, _REASON.names))]
