"""The shapes in which a job's input can hold baskets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import types as T

from sparkmine.cli.job import Job
from sparkmine.columns import folded
from sparkmine.engine.progress import log
from sparkmine.errors import InputError, OptionError
from sparkmine.options import check_types
from sparkmine.patterns.input.grouping import check_together, to_baskets
from sparkmine.patterns.input.shapes import flag_columns, flags_to_baskets, split_items
from sparkmine.storage.reading import Source, open_baskets


@dataclass(frozen=True, kw_only=True)
class BasketInput:
    basket: Sequence[str] = ()
    """For input with one row an item: the column or columns that say which basket a row is in."""
    item: str | None = None
    """For input with one row an item: the column that names the item."""
    item_columns: Sequence[str] = ()
    """For input with one yes-or-no column an item: those columns. A table of only 0/1 and an id needs none."""
    item_separator: str | None = None
    """For input with one cell that lists a basket's items: what stands between them. Detected unless given."""

    def __post_init__(self) -> None:
        check_types(self)
        check_together(self.basket, self.item)
        if sum(map(bool, (self.basket, self.item_columns, self.item_separator))) > 1:
            raise OptionError("Give only one of `basket`, `item_columns` and `item_separator`.")

    def open(
        self, job: Job, items: str | None, by: Sequence[str], others: Sequence[str], like: dict[str, Any] | None = None
    ) -> Source:
        """Give one row for each basket, with its items in the column `items`, and `by` and the others beside."""
        if self.item is not None:
            source = job.open_table([*by, *others], [self.item, *(set(self.basket) - {*by, *others})], like=like)
            # A receipt number may start again in each store, so a segment is part of the basket's key.
            baskets = to_baskets(source.frame, basket=[*self.basket, *by], item=self.item, keep=others)
            return replace(source, frame=baskets.withColumnRenamed("items", items or "items"))
        if by or others or self.item_columns or self.item_separator or items != "items":
            source = job.open_table([*by, *others], like=like)
            return self._from_table(source, items, [*by, *others]) or source
        try:
            source = job.filtered(open_baskets(job.spark, job.options.input, job.reading))
        except InputError as refusal:
            # Not one basket a line; but a table with a header may hold baskets in another shape.
            try:
                shaped = self._from_table(job.open_table(()), items, ())
            except InputError:
                shaped = None
            if shaped is None:
                raise refusal from None
            return shaped
        return self._from_table(source, items, ()) or source

    def _from_table(self, source: Source, items: str | None, others: Sequence[str]) -> Source | None:
        frame = source.frame
        listed = [field for field in frame.schema if items and folded(field.name) == folded(items)]
        if listed and not self.item_columns:
            is_text = isinstance(listed[0].dataType, T.StringType)
            return replace(source, frame=split_items(frame, listed[0].name, self.item_separator)) if is_text else None
        flags = self.item_columns or (flag_columns(frame, others) if items == "items" else ())
        if not flags:
            return None
        log.info("Each of %d yes-or-no columns is an item", len(flags))
        return replace(
            source, frame=flags_to_baskets(frame, flags), detected=source.detected | {"item_columns": len(flags)}
        )
