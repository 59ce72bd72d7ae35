"""What a fit leaves behind, freshly mined or read from a folder. Models from `with_rules` share it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakSet

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.engine.blocks import Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.keys import COUNT
from sparkmine.engine.lease import Lease
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.tables import Tables
from sparkmine.storage.small_tables import SmallTable


@dataclass(eq=False)
class FittedBaskets:
    preparation: Preparation
    tables: Tables
    min_counts: Int64Array
    """Each segment's threshold."""
    source: Stored[Rows] | DataFrame
    """The itemsets, as mined or as saved."""
    count_sides: Callable[[int], Stored[Rows]] | None
    """Counts the sides of rules with up to so many items on the right. None if all sides are among the itemsets."""
    leases: list[Lease] = field(default_factory=list)
    models: WeakSet[object] = field(default_factory=WeakSet)
    """The open models that use the persisted data."""
    _sides: dict[int, Stored[Rows]] = field(default_factory=dict)

    @cached_property
    def itemsets(self) -> Stored[Rows]:
        if isinstance(self.source, Stored):
            return self.source
        stored = self.tables.itemset_blocks(self.source).store()
        self.leases += stored.leases
        return stored.balanced()

    def itemset_frame(self) -> DataFrame:
        return self.tables.itemset_frame(self.source) if isinstance(self.source, Stored) else self.source

    def sides(self, most_right: int) -> Stored[Rows] | None:
        if self.count_sides and most_right > max(self._sides, default=0):
            self._sides[most_right] = self.count_sides(most_right)
            self.leases += self._sides[most_right].leases
        return self._sides.get(max(self._sides, default=0))

    def segment_table(self) -> SmallTable:
        table = self.tables.vocabulary.value.segments.append_column("min_count", pa.array(self.min_counts))
        schema = T.StructType([*self.tables.by, *(T.StructField(name, T.LongType()) for name in (COUNT, "min_count"))])
        return SmallTable(table.rename_columns(schema.names), schema)

    def leave(self, model: object) -> None:
        """Free the persisted data once the last open model has left."""
        self.models.discard(model)
        if not self.models:
            for lease in self.leases:
                lease.release()
