"""The decision tree that users call. The heavy modules load at `fit`, so that options are checked at once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from sparkmine.errors import InputError, OptionError
from sparkmine.options import field_types, refuse_unknown
from sparkmine.tree.options import TreeOptions
from sparkmine.tree.validation import Validation

if TYPE_CHECKING:
    from pyspark import RDD

    from sparkmine.tree.metrics import Evaluation
    from sparkmine.tree.model import TreeModel


@dataclass(frozen=True, kw_only=True)
class DecisionTree(TreeOptions):
    """A classification tree, grown from AVC-sets, that takes a table as it is."""

    def fit(self, rows: DataFrame | RDD[Any]) -> TreeModel:
        """Fit on a DataFrame, or on an RDD of Rows, dicts or tuples (whose columns are `c1`, `c2`, ...)."""
        from sparkmine.tree.fitting import fit

        return fit(as_frame(rows), self)

    def validate(self, rows: DataFrame | RDD[Any], method: str = "holdout", **options: Any) -> Evaluation:
        """Fit on some rows and judge on the others. See `Validation` for the methods and their options."""
        refuse_unknown(options, list(field_types(Validation)), "validate")
        plan = Validation(method=method, **options)  # type: ignore[arg-type]
        if plan.method == "none":
            raise OptionError("`method` must be holdout, kfold or bootstrap.")
        from sparkmine.tree.fitting import validate

        return validate(as_frame(rows), self, plan)


def as_frame(rows: DataFrame | RDD[Any]) -> DataFrame:
    from pyspark import RDD

    from sparkmine.engine.records import frame_of_records

    if not isinstance(rows, DataFrame | RDD):
        raise InputError(f"The rows must be a Spark DataFrame or RDD, not {type(rows).__name__}.")
    return rows if isinstance(rows, DataFrame) else frame_of_records(rows)
