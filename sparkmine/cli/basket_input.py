"""The shapes in which a job's input can hold baskets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sparkmine.cli.job import Job
from sparkmine.columns import folded
from sparkmine.engine.progress import log
from sparkmine.errors import InputError, OptionError
from sparkmine.options import check_types
from sparkmine.patterns.input.grouping import check_together, to_baskets
from sparkmine.storage.basket_shapes import baskets_of_table
from sparkmine.storage.reading import Source, open_baskets


@dataclass(frozen=True, kw_only=True)
class BasketInput:
    basket: Sequence[str] = ()
    """For input with one row an item: the column or columns that say which basket a row is in."""
    item: str | None = None
    """For input with one row an item: the column that names the item."""
    item_columns: Sequence[str] = ()
    """Columns that each say yes or no for one item, or that each hold an item. The usual layouts need none."""
    item_separator: str | None = None
    """For input with one cell that lists a basket's items: what stands between them, such as | or space."""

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
        return self._open_rows(job, items, [*by, *others], like)

    def _open_rows(self, job: Job, items: str | None, others: list[str], like: dict[str, Any] | None) -> Source:
        """Open input with one basket a row: as lines of items where that may do, and else as a table."""
        refusal = None
        if not (others or self.item_columns or self.item_separator or items != "items"):
            try:
                source = job.filtered(open_baskets(job.spark, job.options.input, job.reading, like))
            except InputError as error:
                refusal = error
            else:
                return self._shaped(source, items, others, like) or source
        try:
            table = job.open_table(others, like=like)
        except InputError as error:
            if not refusal and (lines := self._ragged(job, items, others, like)):
                return lines
            raise refusal or error from None
        if shaped := self._shaped(table, items, others, like):
            return shaped
        if refusal:
            raise refusal
        return (table.detected["format"] == "text" and self._ragged(job, items, others, like)) or table

    def _shaped(
        self, source: Source, items: str | None, others: list[str], like: dict[str, Any] | None
    ) -> Source | None:
        found = baskets_of_table(source.frame, items, others, self.item_columns, self.item_separator, like)
        if not found:
            return None
        log.info("Found the baskets with %s", ", ".join(f"{key} {value!r}" for key, value in found[1].items()))
        return replace(source, frame=found[0], detected=source.detected | found[1])

    def _ragged(self, job: Job, items: str | None, others: list[str], like: dict[str, Any] | None) -> Source | None:
        """Read lines of items that are no table, if they have the columns that the job needs."""
        if self.item_columns or items != "items":
            return None
        with suppress(InputError, OptionError):
            reading = replace(job.reading, separator=job.reading.separator or self.item_separator)
            source = open_baskets(job.spark, job.options.input, reading, like)
            if set(map(folded, others)) <= set(map(folded, source.frame.columns)):
                return job.filtered(source)
        return None
