"""Convert scored columns to the types that a model was fitted on: exactly, or with an error that names them."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.engine.failures import CLOSING, OPENING
from sparkmine.errors import InputError

_EXACT_UP_TO = {T.FloatType: 2.0**24, T.DoubleType: 2.0**53}
_ZERO_DECIMALS = r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$"


def refusal(problem: str, value: Column, way_out: str) -> Column:
    """Fail the query with an `InputError` that shows the value."""
    return F.raise_error(F.concat(F.lit(f"{OPENING}{problem} "), value.cast("string"), F.lit(f". {way_out}{CLOSING}")))


def as_text(values: Column, kind: T.DataType, name: str) -> Column:
    """Spell a number the same way whatever its type: 2, 2.0 and 2.00 are all `2`. NaN becomes null."""
    if not isinstance(kind, T.FractionalType):
        return values.cast("string")
    text = F.regexp_replace(values.cast("string"), _ZERO_DECIMALS, "$1$2")
    if isinstance(kind, T.DecimalType):
        return text
    rounded = refusal(
        f"{name!r} is {kind.simpleString()}, which has lost the last digits of", values, "Read it as text."
    )
    return (
        F.when(F.isnan(values), None)
        .when(F.abs(values) >= _EXACT_UP_TO[type(kind)], rounded)
        .when(values == F.rint(values), values.cast("long").cast("string"))
        .otherwise(text)
    )


def converted(values: Column, given: T.DataType, fitted: T.DataType, name: str) -> Column:
    """Give null for a value that the fitted type cannot hold, such as 1.5 or `tea` for an integer."""
    if given == fitted:
        return values
    if isinstance(fitted, T.StringType):
        return as_text(values, given, name)
    if isinstance(given, T.StringType):
        return F.coalesce(values.try_cast(fitted), F.regexp_replace(values, _ZERO_DECIMALS, "$1$2").try_cast(fitted))
    if isinstance(given, T.NumericType) and isinstance(fitted, T.IntegralType):
        return as_text(values, given, name).try_cast(fitted)
    return F.when(values.try_cast(fitted).try_cast(given) == values, values.try_cast(fitted))


def check_numbers_can_name(known: pa.Array, name: str) -> None:
    """Refuse numbers in place of text such as `007`, which they may or may not have been read from."""
    if pa.types.is_string(known.type):
        padded = known.filter(pc.match_substring_regex(known, r"^(0\d+|\d+\.\d*0)$"))
        if len(padded):
            raise InputError(
                f"{name!r} holds numbers, but the model was fitted on text such as {padded[0].as_py()!r}. "
                "Read it as text."
            )
