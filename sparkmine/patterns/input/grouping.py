"""Turn one row for each item sold into one row for each basket."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, refuse_taken_names
from sparkmine.engine.failures import CLOSING, OPENING
from sparkmine.engine.frames import takes_pandas
from sparkmine.errors import InputError, OptionError


@takes_pandas
def to_baskets(
    sales: DataFrame,
    *,
    basket: str | Sequence[str],
    item: str,
    keep: str | Sequence[str] = (),
    quantity: str | None = None,
) -> DataFrame:
    """Group rows by the `basket` columns, and collect `item` into the sorted array column `items`.

    The columns in `keep` come along, and must have one value in each basket. A row whose basket key holds
    a null gives a null basket, which the miners skip and report. Rows whose `quantity` is zero or less, such as
    returns, are left out.
    """
    keys = _found(sales, basket, "basket")
    item = find_column(sales, item, "item")
    kept = [name for name in _found(sales, keep, "keep") if name not in keys]
    if not keys:
        raise OptionError("`basket` must name at least one column.")
    if item in keys:
        raise OptionError(f"{item!r} cannot be both the `item` and part of the `basket` key.")
    carried = T.StructType([sales.schema[name] for name in (*keys, *kept)])
    refuse_taken_names(carried, ["items"], "Rename it, since the baskets will have that name.")
    if quantity is not None:
        sales = sales.where(~is_return(sales, quantity))

    keyless = F.greatest(F.lit(False), *(column(name).isNull() for name in keys))
    # Keyless rows stay apart, so that they can be counted and do not all meet in one task.
    apart = F.when(keyless, F.monotonically_increasing_id()).alias("sparkmine_keyless")
    return (
        sales.select(*map(column, dict.fromkeys([*keys, *kept, item])), apart)
        .groupBy(*map(column, keys), "sparkmine_keyless")
        .agg(*map(_only_value, kept), F.when(~keyless, F.sort_array(F.collect_set(column(item)))).alias("items"))
        .drop("sparkmine_keyless")
    )


def is_return(sales: DataFrame, quantity: str) -> Column:
    """A row with no quantity is no return."""
    found = sales.schema[find_column(sales, quantity, "quantity")]
    if not isinstance(found.dataType, T.NumericType | T.NullType):
        raise InputError(f"The `quantity` must be a number, but {found.name!r} is {found.dataType.simpleString()}.")
    return F.coalesce(column(found.name) <= 0, F.lit(False))


def check_together(basket: str | Sequence[str], item: str | None) -> None:
    if bool(basket) != (item is not None):
        raise OptionError("`basket` and `item` go together: give both or neither.")


def _found(sales: DataFrame, names: str | Sequence[str], option: str) -> list[str]:
    wanted = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(find_column(sales, name, option) for name in wanted))


def _only_value(name: str) -> Column:
    low, high = F.min(column(name)), F.max(column(name))
    message = F.concat(
        F.lit(f"{OPENING}The column {name!r} has several values in one basket, such as "),
        low.cast("string"),
        F.lit(" and "),
        high.cast("string"),
        F.lit(f". Add it to `basket` if those are different baskets.{CLOSING}"),
    )
    return F.when(low != high, F.raise_error(message)).otherwise(low).alias(name)
