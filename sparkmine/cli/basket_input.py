"""The shapes in which a job's input can hold baskets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import SparkSession

from sparkmine.baskets.grouping import to_baskets
from sparkmine.cli.job import JobOptions
from sparkmine.errors import OptionError
from sparkmine.options import check_types
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source, open_baskets


@dataclass(frozen=True, kw_only=True)
class BasketInput:
    basket: Sequence[str] = ()
    """For input with one row an item: the column or columns that say which basket a row is in."""
    item: str | None = None
    """For input with one row an item: the column that names the item."""

    def __post_init__(self) -> None:
        check_types(self)
        if bool(self.basket) != (self.item is not None):
            raise OptionError("`basket` and `item` go together: give both or neither.")

    def open(
        self,
        spark: SparkSession,
        job: JobOptions,
        reading: ReadOptions,
        by: Sequence[str],
        others: Sequence[str],
    ) -> Source:
        """Give one row for each basket, with the `by` columns and the others beside it."""
        if self.item is not None:
            source = job.open_table(spark, reading, [*self.basket, *by, *others], [self.item])
            # A receipt number may start again in each store, so a segment is part of the basket's key.
            baskets = to_baskets(source.frame, basket=[*self.basket, *by], item=self.item, keep=others)
            return replace(source, frame=baskets)
        if by or others:
            return job.open_table(spark, reading, [*by, *others])
        return job.filtered(open_baskets(spark, job.input, reading))
