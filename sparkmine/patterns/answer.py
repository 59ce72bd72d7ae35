"""The itemsets behind a model, freshly mined or read from a folder. Models from `with_rules` share them."""

from abc import ABC, abstractmethod
from functools import cached_property
from weakref import WeakSet

from pyspark.sql import DataFrame

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.lease import Lease
from sparkmine.errors import OptionError
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.rules.subsets import count_subsets
from sparkmine.patterns.tables import Tables


class Answer(ABC):
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._leases: list[Lease] = []
        self._subsets: dict[int, Stored[Rows]] = {}
        self._models: WeakSet[object] = WeakSet()

    @property
    @abstractmethod
    def frame(self) -> DataFrame: ...

    @property
    @abstractmethod
    def blocks(self) -> Stored[Rows]: ...

    @abstractmethod
    def _find_subsets(self, most_right: int) -> Stored[Rows] | None: ...

    def subsets(self, most_right: int) -> Stored[Rows] | None:
        """Give the counts that rules need, or None if the itemsets hold them all."""
        for enough, counted in self._subsets.items():
            if enough >= most_right:
                return counted
        subsets = self._find_subsets(most_right)
        if subsets is not None:
            self._subsets[most_right] = subsets
            self._leases += subsets.leases
        return subsets

    def join(self, model: object) -> None:
        self._models.add(model)

    def leave(self, model: object) -> None:
        """Free the storage once the last open model has left."""
        self._models.discard(model)
        if not self._models:
            for lease in self._leases:
                lease.release()


class MinedAnswer(Answer):
    def __init__(self, tables: Tables, itemsets: Stored[Rows], baskets: Blocks[Rows] | None) -> None:
        super().__init__(tables)
        self._itemsets, self._baskets = itemsets, baskets
        self._leases += [*itemsets.leases, *(baskets.leases if baskets else ())]

    @property
    def frame(self) -> DataFrame:
        return self.tables.itemset_frame(self._itemsets)

    @property
    def blocks(self) -> Stored[Rows]:
        return self._itemsets

    def _find_subsets(self, most_right: int) -> Stored[Rows] | None:
        if self._baskets is None:
            return None
        return count_subsets(self._itemsets, self._baskets, len(self.tables.vocabulary.value), most_right)


class SavedAnswer(Answer):
    def __init__(self, tables: Tables, itemsets: DataFrame, subsets: DataFrame | None, most_right: int) -> None:
        super().__init__(tables)
        self._itemsets, self._saved_subsets, self._most_right = itemsets, subsets, most_right

    @property
    def frame(self) -> DataFrame:
        return self._itemsets

    @cached_property
    def blocks(self) -> Stored[Rows]:
        stored = self.tables.itemset_blocks(self._itemsets).store()
        self._leases += stored.leases
        return stored.balanced()

    def _find_subsets(self, most_right: int) -> Stored[Rows] | None:
        if self._saved_subsets is None:
            return None
        if most_right > self._most_right:
            raise OptionError(
                f"This model was saved with the counts for a `max_consequent_length` of {self._most_right}. "
                "Mine again to raise it."
            )
        return self.tables.itemset_blocks(self._saved_subsets).store()
