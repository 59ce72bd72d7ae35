"""Which columns a tree reads, and how each is typed."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, quoted, weight_column
from sparkmine.engine.batches import WEIGHT
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.tree.options import TreeOptions

LABEL = "label"
MOST_FEATURES = 10_000
_KINDS: dict[str, type[T.DataType] | tuple[type[T.DataType], ...]] = {
    "number": (T.NumericType, T.NullType),
    "text": T.StringType,
    "boolean": T.BooleanType,
    "date": T.DateType,
    "timestamp": T.TimestampType,
    "timestamp_ntz": T.TimestampNTZType,
}


@dataclass(frozen=True)
class Feature:
    name: str
    kind: str
    categorical: bool

    def field_in(self, schema: T.StructType) -> T.StructField:
        try:
            name = find_column(schema, self.name, "features")
        except InputError as error:
            raise InputError(
                f"The tree needs the column {self.name!r}. {str(error).removesuffix(' (`features`)')}"
            ) from None
        found = schema[name].dataType
        if kind_of(found) != self.kind and not isinstance(found, T.NullType):
            raise InputError(
                f"The column {name!r} held {self.kind} values in training, but here it is {found.simpleString()}."
            )
        return schema[name]

    def select(self, schema: T.StructType) -> Column | str:
        field = self.field_in(schema)
        if isinstance(field.dataType, T.NullType):
            return F.lit(None).cast("string" if self.categorical else "double")
        return column(field.name).cast("double") if isinstance(field.dataType, T.DecimalType) else quoted(field.name)


def kind_of(kind: T.DataType) -> str | None:
    return next((name for name, types in _KINDS.items() if isinstance(kind, types)), None)


def choose_features(frame: DataFrame, options: TreeOptions, added: list[str]) -> list[Feature]:
    """List the features. `added` names the trend columns, which count even when `features` is given."""

    def found(option: str) -> list[str]:
        return [find_column(frame, name, option) for name in getattr(options, option)]

    label, coded = find_column(frame, options.label, "label"), found("categorical")
    weight = options.weight and find_column(frame, options.weight, "weight")
    if label in found("features"):
        raise OptionError(f"The `label` {label!r} cannot be one of the `features`.")
    left_out = {label, weight, *found("exclude")}
    names = [name for name in dict.fromkeys([*(found("features") or frame.columns), *added]) if name not in left_out]
    if not names:
        raise InputError("No column is left to predict from. Check `features` and `exclude`.")
    if len(names) > MOST_FEATURES:
        raise LimitError(
            f"A tree takes at most {MOST_FEATURES:,} columns, not {len(names):,}. Name some in `features`."
        )
    features = []
    for name in names:
        kind = kind_of(frame.schema[find_column(frame, name, "features")].dataType)
        if kind is None or (name in coded and kind.startswith("timestamp")):
            raise InputError(
                f"A tree cannot split {name!r}, which is {frame.schema[name].dataType.simpleString()}, that way. "
                "Name it in `exclude`."
            )
        features.append(Feature(name, kind, kind in ("text", "boolean") or name in coded))
    return features


def feature_columns(frame: DataFrame, features: list[Feature]) -> list[Column | str]:
    schema = frame.schema
    return [feature.select(schema) for feature in features]


def label_in(schema: T.StructType, trained: T.StructField) -> str:
    """Find the label among rows that are to be judged."""
    name = find_column(schema, trained.name, "label")
    found = schema[name].dataType
    if kind_of(found) != kind_of(trained.dataType) and not isinstance(found, T.NullType):
        raise InputError(
            f"The `label` was {trained.dataType.simpleString()} in training, but here it is {found.simpleString()}."
        )
    return name


def target_columns(frame: DataFrame, label: str, weight: str | None) -> list[Column]:
    field = frame.schema[find_column(frame, label, "label")]
    if kind_of(field.dataType) is None:
        raise InputError(f"The `label` must be a plain value, but {field.name!r} is {field.dataType.simpleString()}.")
    return [column(field.name).alias(LABEL), *([weight_column(frame, weight).alias(WEIGHT)] if weight else [])]
