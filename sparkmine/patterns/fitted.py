"""What a fit leaves behind, freshly mined or read from a folder. Models from `with_rules` share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakSet

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkmine.engine.blocks import Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.keys import COUNT
from sparkmine.engine.lease import Lease
from sparkmine.errors import InputError, LimitError, did_you_mean
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.slices import tally
from sparkmine.patterns.tables import TOO_SMALL, Tables
from sparkmine.storage.small_tables import SmallTable


@dataclass(eq=False)
class FittedBaskets:
    preparation: Preparation
    tables: Tables
    min_counts: Int64Array
    """Each segment's threshold."""
    source: Stored[Rows] | DataFrame
    """The itemsets, as mined or as saved."""
    count_sides: Callable[[int], Stored[Rows]] | None = None
    """Counts the sides of rules with up to so many items on the right. None if all sides are among the itemsets."""
    find_neighbors: Callable[[], Vocabulary] | None = None
    """Fits or reads the item neighbors. None if the model recommends from its rules only."""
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

    @cached_property
    def neighbors(self) -> Vocabulary | None:
        return self.find_neighbors() if self.find_neighbors else None

    def itemset_frame(self) -> DataFrame:
        return self.tables.itemset_frame(self.source) if isinstance(self.source, Stored) else self.source

    def sides(self, most_right: int) -> Stored[Rows] | None:
        if self.count_sides and most_right > max(self._sides, default=0):
            self._sides[most_right] = self.count_sides(most_right)
            self.leases += self._sides[most_right].leases
        return self._sides.get(max(self._sides, default=0))

    def segment_table(self) -> SmallTable:
        table = self.tables.vocabulary.value.segments.append_column("min_count", pa.array(self.min_counts))
        return self.tables.small(table.append_column(TOO_SMALL, pa.array(self.min_counts > table[COUNT].to_numpy())))

    def check_known(self, names: Sequence[str | int], option: str) -> None:
        """Refuse a name that is no frequent item. `never_recommend` may also name an item of the neighbors."""
        vocabularies = [self.tables.vocabulary.value, self.neighbors if option == "never_recommend" else None]
        known = {item for each in vocabularies if each for item in each.values.cast(pa.string()).to_pylist()}
        for name in names:
            if str(name) not in known:
                raise InputError(f"`{option}` names {name!r}, which is not a frequent item.{did_you_mean(name, known)}")

    def blaming(self, refusal: LimitError) -> LimitError:
        """Name, in a refusal of too many rules, the segment whose itemsets hold the most items."""
        if not self.preparation.by:
            return refusal
        shared, n = self.tables.vocabulary, len(self.min_counts)
        items = tally(self.itemsets, None, n, lambda _, rows: np.bincount(shared.value.segment[rows.items], None, n))
        return self.preparation.blaming(refusal, shared.value.segments, int(items.argmax()))

    def leave(self, model: object) -> None:
        """Free the persisted data once the last open model has left."""
        self.models.discard(model)
        if not self.models:
            for lease in self.leases:
                lease.release()
