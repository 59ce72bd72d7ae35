"""What the baskets job takes from input with one row an item, besides the baskets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import Job
from sparkmine.columns import column, find_column, folded
from sparkmine.errors import InputError, OptionError
from sparkmine.patterns.input.grouping import is_return, to_baskets
from sparkmine.patterns.options import MiningOptions
from sparkmine.storage.reading import Source

_LIKE_A_QUANTITY = re.compile(r"quantit|qty|cantidad|menge|anzahl|aantal|(^|[\W_])(units|pieces|pcs)($|[\W_])")
_NEGATIVE = r"^\s*[-(]\s*[0.,]*[1-9]"


@dataclass(frozen=True, kw_only=True)
class SalesInput(BasketInput):
    quantity: str | None = None
    """For input with one row an item: a column of quantities. Rows of zero or less, such as returns, are left out."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.quantity is not None and self.item is None:
            raise OptionError("`quantity` is for input with one row an item: give `basket` and `item` too.")

    def open(
        self, job: Job, items: str | None, by: Sequence[str], others: Sequence[str], like: dict[str, Any] | None = None
    ) -> Source:
        if self.item is None:
            return super().open(job, items, by, others, like)
        return self._grouped(self._rows(job, [*by, *others], like), items, by, others)

    def open_for[M: MiningOptions](self, job: Job, miner: M) -> tuple[Source, M, dict[str, Any]]:
        """Also make tables of the `item_names` and `item_values` that are columns, and count the returns."""
        if self.item is None:
            return self.open(job, miner.items, miner.by, miner.attributes), miner, {}
        typed = [miner.item_values] if isinstance(miner.item_values, str) else []
        source = self._rows(job, [*miner.by, *miner.attributes, *typed], None)
        rows, item = source.frame, column(find_column(source.frame, self.item, "item"))
        if name := _column_meant(rows, miner.item_names, "item_names"):
            miner = replace(miner, item_names=rows.select(item.alias("item"), column(name).alias("name")))
        if name := _column_meant(rows, miner.item_values, "item_values"):
            if not isinstance(rows.schema[name].dataType, T.NumericType):
                raise InputError(f"The `item_values` must be numbers, but {name!r} is not.")
            median = F.coalesce(F.percentile_approx(F.when(column(name) >= 0, column(name)), 0.5), F.lit(0))
            miner = replace(miner, item_values=rows.groupBy(item.alias("item")).agg(median.alias("value")))
        return self._grouped(source, miner.items, miner.by, miner.attributes), miner, self._returns(rows)

    def _rows(self, job: Job, typed: list[str], like: dict[str, Any] | None) -> Source:
        typed = [*typed, self.quantity] if self.quantity else typed
        return job.open_table(typed, [self.item or "", *(set(self.basket) - set(typed))], like=like)

    def _grouped(self, source: Source, items: str | None, by: Sequence[str], others: Sequence[str]) -> Source:
        # A receipt number may start again in each store, so a segment is part of the basket's key.
        key = [*self.basket, *by]
        baskets = to_baskets(source.frame, basket=key, item=self.item or "", keep=others, quantity=self.quantity)
        return replace(source, frame=baskets.withColumnRenamed("items", items or "items"))

    def _returns(self, rows: DataFrame) -> dict[str, Any]:
        """Count the rows that `quantity` leaves out, or else the negatives in each column that is named like it."""
        if self.quantity is not None:
            return {"returns": rows.where(is_return(rows, self.quantity)).count()}
        names = [name for name in rows.columns if _LIKE_A_QUANTITY.search(folded(name))]
        # As text, since only the columns that the job uses have been given a type.
        negative = [F.count_if(column(name).cast("string").rlike(_NEGATIVE)) for name in names]
        found = zip(names, rows.agg(*negative).collect()[0], strict=True) if names else ()
        return {"negative_rows": {name: number for name, number in found if number}}


def _column_meant(rows: DataFrame, given: object, option: str) -> str | None:
    """Take the value for a column, unless it looks like a path and the input has no such column."""
    if not isinstance(given, str) or (re.search(r"[./:]", given) and folded(given) not in map(folded, rows.columns)):
        return None
    return find_column(rows, given, option)
