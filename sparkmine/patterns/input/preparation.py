"""From the user's DataFrame or RDD to Arrow batches of baskets. A model prepares new data the same way."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, folded
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.classic import RDD
from sparkmine.engine.keys import COUNT
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.patterns.input.conversion import as_text, converted, refusal
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.item_tables import fetch_hierarchy
from sparkmine.patterns.options import MiningOptions
from sparkmine.table.ranges import Ranges, fit_ranges

BASKETS, N_ATTRIBUTES = "baskets", "n_attributes"
_DEFAULT_BINS = "frequency:4"


@dataclass(frozen=True)
class Preparation:
    items: str | None
    """The column of baskets. None when the attributes are the only items."""
    by: tuple[T.StructField, ...] = ()
    attributes: dict[str, Ranges | None] = field(default_factory=dict)
    hierarchy: Hierarchy | None = None
    level_names: tuple[str, ...] = ()

    @staticmethod
    def fit(spark: SparkSession, data: DataFrame | RDD[Any], options: MiningOptions) -> Preparation:
        hierarchy, level_names = None, ()
        if options.hierarchy is not None:
            chains = fetch_hierarchy(spark, options.hierarchy)
            hierarchy, level_names = Hierarchy.of_chains(chains), tuple(chains.column_names)
        if not isinstance(data, DataFrame):
            if options.by or options.attributes:
                raise OptionError("`by` and `attributes` name columns, so they need a DataFrame, not an RDD.")
            return Preparation(options.items, hierarchy=hierarchy, level_names=level_names)
        by = tuple(_plain_field(data, name, "by") for name in dict.fromkeys(options.by))
        attributes = _fit_attributes(data, options)
        has_items = any(folded(name) == "items" for name in data.columns)
        alone = attributes and options.items == "items" and not has_items
        return Preparation(None if alone else options.items, by, attributes, hierarchy, level_names)

    def batches(self, data: DataFrame | RDD[Any]) -> Blocks[pa.RecordBatch]:
        if isinstance(data, DataFrame):
            return Blocks.of_frame(data.select(*self.columns(data)))
        return Blocks.of_rdd(data, batch_of_lists)

    def columns(self, frame: DataFrame, item_type: T.DataType | None = None) -> list[Column]:
        """Select the baskets, the number of attribute items in each, and the segment's key.

        For scoring, items are converted to `item_type`. One that does not fit it is dropped, like any unknown item.
        """
        selected, baskets = [], F.array().cast("array<string>")
        if self.items is not None:
            name, given = self.items_column(frame, scoring=item_type is not None)
            fitted = T.StringType() if self.attributes or self.hierarchy else item_type or given
            baskets = column(name)
            if isinstance(given, (T.IntegralType, T.NullType, type(fitted))):
                baskets = baskets if given == fitted else baskets.try_cast(T.ArrayType(fitted))
            else:
                baskets = F.transform(baskets, lambda item: converted(item, given, fitted, name))
        if self.attributes:
            extra = F.array_compact(F.array(*(_attribute(frame, *each) for each in self.attributes.items())))
            baskets = F.concat(baskets, extra)
            selected.append(F.size(extra).alias(N_ATTRIBUTES))
        for key, alias in zip(self.by, segment_names(len(self.by)), strict=True):
            selected.append(_segment_key(frame, key).alias(alias))
        return [baskets.alias(BASKETS), *selected]

    def items_column(self, frame: DataFrame, *, scoring: bool) -> tuple[str, T.DataType]:
        """Give the name of the frame's column of baskets, and the type of its items."""
        try:
            name = find_column(frame, self.items or "", "items")
        except InputError as error:
            raise InputError(f"{error} For one row an item, group them first by `basket` and `item`.") from None
        kind = frame.schema[name].dataType
        allowed = (T.StringType, T.NumericType, T.NullType) if scoring else (T.StringType, T.IntegralType)
        if not isinstance(kind, T.ArrayType) or not isinstance(kind.elementType, allowed):
            raise InputError(
                f"Baskets must be arrays of text or integers, but the column {name!r} is {kind.simpleString()}."
            )
        return name, kind.elementType

    def segment_label(self, segments: pa.Table, row: int) -> str:
        """Write one segment's key as `Country=France`."""
        return ", ".join(f"{key.name}={segments[n][row].as_py()}" for n, key in enumerate(self.by))

    def blaming(self, refusal: LimitError, segments: pa.Table, row: int) -> LimitError:
        """Add to a refusal the segment that is most to blame for it, if there are segments."""
        if not self.by:
            return refusal
        return LimitError(
            f"{refusal} The most are in the segment {self.segment_label(segments, row)} (baskets: "
            f"{segments[COUNT][row].as_py():,}). `min_count` beside `min_support` leaves small segments out."
        )

    def is_plain_item(self, items: pa.Array) -> np.ndarray:
        """Tell the baskets' own items from the groups and attributes that were added to them."""
        plain = self.hierarchy.levels_of(items) == 0 if self.hierarchy else np.ones(len(items), np.bool_)
        for name in self.attributes if self.items is not None else ():
            plain &= ~np.asarray(pc.starts_with(items, f"{name}="), np.bool_)
        return plain

    def item_type(self, frame: DataFrame) -> T.DataType:
        return frame.select(self.columns(frame)[0]).schema[0].dataType.elementType  # type: ignore[attr-defined]


def batch_of_lists(baskets: list[Any]) -> pa.RecordBatch:
    expected = "An RDD must hold one list for each basket, of text only or of integers only"
    try:
        lists = pa.array(baskets)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"{expected}: {error}.") from None
    if pa.types.is_null(lists.type):
        lists = lists.cast(pa.list_(pa.null()))
    item = lists.type.value_type if pa.types.is_list(lists.type) else pa.bool_()
    if pa.types.is_integer(item):
        lists = lists.cast(pa.list_(pa.int64()))
    elif item not in (pa.string(), pa.null()):
        raise InputError(f"{expected}, but this one holds {str(next(b for b in baskets if b is not None))[:80]}.")
    return pa.record_batch({BASKETS: lists})


def _segment_key(frame: DataFrame, fitted: T.StructField) -> Column:
    given = _plain_field(frame, fitted.name, "by")
    values = column(given.name)
    if given.dataType == fitted.dataType:
        return values
    key = converted(values, given.dataType, fitted.dataType, given.name)
    problem = f"The `by` column {given.name!r} was {fitted.dataType.simpleString()} at fitting, which cannot hold"
    return F.when(key.isNull() & values.isNotNull(), refusal(problem, values, "Convert the column.")).otherwise(key)


def _plain_field(frame: DataFrame, wanted: str, option: str) -> T.StructField:
    found = frame.schema[find_column(frame, wanted, option)]
    plain = T.StringType | T.NumericType | T.BooleanType | T.DateType | T.TimestampType | T.TimestampNTZType
    if not isinstance(found.dataType, plain | T.NullType):
        raise InputError(f"`{option}` cannot use {found.name!r}, which is {found.dataType.simpleString()}.")
    return T.StructField(found.name, found.dataType)


def _fit_attributes(frame: DataFrame, options: MiningOptions) -> dict[str, Ranges | None]:
    fields = [_plain_field(frame, name, "attributes") for name in options.attributes]
    numeric = [each.name for each in fields if isinstance(each.dataType, T.NumericType)]
    methods = {find_column(frame, name, "bins"): method for name, method in options.bins.items()}
    for name in methods.keys() - numeric:
        raise OptionError(f"`bins` names {name!r}, which is not a numeric column among the `attributes`.")
    bins = fit_ranges(frame, {name: methods.get(name, _DEFAULT_BINS) for name in numeric})
    return {each.name: bins.get(each.name) for each in fields}


def _attribute(frame: DataFrame, name: str, bins: Ranges | None) -> Column:
    found = frame.schema[find_column(frame, name, "attributes")]
    if bins and not isinstance(found.dataType, T.NumericType | T.NullType):
        raise InputError(f"The attribute {name!r} was a number in training, but is not one here.")
    values = column(found.name)
    return F.concat(F.lit(f"{name}="), bins.label(values) if bins else as_text(values, found.dataType, name))


def segment_names(n_columns: int) -> list[str]:
    """Name the `by` columns so that they cannot clash with ours."""
    return [f"by{position}" for position in range(n_columns)]
