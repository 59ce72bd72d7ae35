"""Which columns hold the points."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.cluster.options import KMeansOptions
from sparkmine.columns import column, find_column, is_named_like_an_id, quoted
from sparkmine.errors import InputError

_SCALARS = T.NumericType | T.BooleanType | T.DateType | T.TimestampType | T.TimestampNTZType | T.NullType


def choose_features(frame: DataFrame, options: KMeansOptions) -> tuple[list[str], list[str]]:
    """Name the columns to cluster on, and those that are left out because they look like ids."""
    left_out = {find_column(frame, name, "exclude") for name in options.exclude}
    left_out |= {find_column(frame, options.weight, "weight")} if options.weight else set()
    if options.features:
        names, ids = (list(dict.fromkeys(find_column(frame, name, "features") for name in options.features)), [])
    else:
        fields = [field for field in frame.schema if field.name not in left_out]
        numeric = [field.name for field in fields if isinstance(field.dataType, T.NumericType)]
        ids = [name for name in numeric if is_named_like_an_id(name)]
        names = [name for name in numeric if name not in ids]
        lists = [field.name for field in fields if _is_list(field.dataType)]
        if "features" in lists:
            names, ids = ["features"], []
        elif not names and len(lists) == 1:
            names = lists
    names = [name for name in names if name not in left_out]
    if not names:
        raise InputError("There is no numeric column to cluster on. Name some in `features`.")
    return names, ids


def feature_columns(frame: DataFrame, names: Sequence[str]) -> list[Column | str]:
    selected: list[Column | str] = []
    for wanted in names:
        field = frame.schema[find_column(frame, wanted, "features")]
        values: Column | str = quoted(field.name)
        if _is_vector(field.dataType):
            from pyspark.ml.functions import vector_to_array

            values = F.when(column(field.name).isNotNull(), vector_to_array(column(field.name)))
        elif not isinstance(field.dataType, _SCALARS) and not _is_list(field.dataType):
            raise InputError(
                f"k-means needs numbers, but the column {field.name!r} is {field.dataType.simpleString()}. (`features`)"
            )
        selected.append(values)
    return selected


def _is_vector(kind: T.DataType) -> bool:
    return type(kind).__name__ == "VectorUDT"


def _is_list(kind: T.DataType) -> bool:
    return _is_vector(kind) or (isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.NumericType))
