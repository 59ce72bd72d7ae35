"""Turn the options and the item counts into a search that either miner can run."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa

from sparkmine.columns import folded
from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.compiling import BoolArray, Int64Array
from sparkmine.engine.keys import COUNT, KeyIndex
from sparkmine.engine.sharing import Shared
from sparkmine.errors import LimitError, OptionError, did_you_mean
from sparkmine.patterns.input.item_counts import ItemCounts
from sparkmine.patterns.input.item_tables import ItemDetails
from sparkmine.patterns.input.packing import Packed
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.input.vocabulary import ITEM, Vocabulary, is_named
from sparkmine.patterns.kernels.rows import Rows, lengths, ranks_within, recode, row_sums, unweighted, where
from sparkmine.patterns.options import MiningOptions
from sparkmine.patterns.search.constraints import to_units
from sparkmine.patterns.search.kernels.limits import ALL, CLOSED, MAXIMAL, UNBOUNDED, Limits, SearchSpace

MOST_FREQUENT_ITEMS = 20_000_000
POPULAR_ITEMS = 100
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


def counts_for(support: float, baskets: np.ndarray) -> Int64Array:
    # As floats, 0.28 * 25 is 7.000000000000001, which would round up to 8.
    share = Fraction(str(support))
    sizes, size_of = np.unique(baskets, return_inverse=True)
    return np.array([math.ceil(share * int(size)) for size in sizes], np.int64)[size_of]


@dataclass(frozen=True)
class ItemsetSearch:
    """A request for the itemsets that start with an `owned` code, reach its `min_count` and keep to the limits.

    `must_include` leaves only its own items owned, and a shard of the search owns a part of those.
    """

    baskets: Blocks[Rows]
    size: int
    """The number of items in all the baskets."""
    space: SearchSpace
    owned: BoolArray
    limits: Limits
    vocabulary: Shared[Vocabulary]
    needed: Int64Array
    """Each item's own threshold. An itemset needs the lowest among its items."""

    @property
    def itemset_filter(self) -> ItemsetFilter:
        exact = np.array_equal(self.needed[self.owned], self.space.min_count[self.owned])
        return ItemsetFilter(self.limits, None if exact else self.needed)

    def limited(self, **changes: int) -> ItemsetSearch:
        return replace(self, limits=self.limits._replace(**changes))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Mined:
    """What a miner returns for a search."""

    itemsets: Stored[Rows]
    total: int
    search: ItemsetSearch
    metrics: dict[str, int] = field(default_factory=dict)


def too_many_itemsets(limit: int) -> LimitError:
    return LimitError(
        f"There are more than {limit:,} frequent itemsets. Raise `min_support` or `min_count`; set "
        "`max_length`, `top_k`, `max_basket_size` or `kind` closed; or raise `max_itemsets`."
    )


@dataclass(frozen=True)
class ItemsetFilter:
    """Drops the itemsets that break the limits, or fall short of the lowest threshold `needed` by their items."""

    limits: Limits
    needed: Int64Array | None

    def __call__(self, itemsets: Rows) -> Rows:
        itemsets = self.within_limits(itemsets)
        if self.needed is None or not len(itemsets.weights):
            return itemsets
        needed = np.minimum.reduceat(self.needed[itemsets.items], itemsets.offsets[:-1])
        return where(itemsets, itemsets.weights >= needed)

    def within_limits(self, itemsets: Rows) -> Rows:
        limits, sizes = self.limits, lengths(itemsets)
        keep = (sizes >= limits.min_length) & (sizes <= limits.max_length)
        if limits.min_value > 0 or limits.max_value < UNBOUNDED:
            values = row_sums(itemsets, limits.values)
            keep &= (values >= limits.min_value) & (values <= limits.max_value)
        return where(itemsets, keep)


@dataclass(frozen=True)
class SearchPlanner:
    """Plans searches over the same packed baskets, at any thresholds."""

    item_counts: ItemCounts
    options: MiningOptions
    preparation: Preparation
    details: ItemDetails

    @cached_property
    def level_counts(self) -> dict[int, Int64Array]:
        names = [folded(name) for name in self.preparation.level_names]
        counts = {}
        for name, support in self.options.level_support.items():
            if folded(name) not in names:
                hint = did_you_mean(name, self.preparation.level_names)
                raise OptionError(f"`level_support` names {name!r}, which the `hierarchy` lacks.{hint}")
            counts[names.index(folded(name))] = self.counts_at(support)
        return counts

    def counts_at(self, support: float) -> Int64Array:
        """Give each segment's count for a support. `min_count` beside `min_support` is a floor under it."""
        floor = self.options.min_count if self.options.min_support and self.options.min_count else 1
        baskets = self.item_counts.baskets
        return np.maximum(counts_for(support, baskets), min(floor, int(baskets.max()) + 1))

    def lowest(self, min_counts: Int64Array) -> Int64Array:
        """Give each segment's lowest threshold, over all levels of the hierarchy."""
        return np.min([min_counts, *self.level_counts.values()], axis=0)

    def plan(self, min_counts: Int64Array, floors: Int64Array | int = 1) -> ItemsetSearch:
        """Plan a search with a general threshold for each segment, and a floor under every level's."""
        # A segment that is too small for its threshold is left out at every level.
        floors = np.where((min_counts > self.item_counts.baskets) & bool(self.preparation.by), min_counts, floors)
        by_level = [self.level_counts.get(n, min_counts) for n in range(len(self.preparation.level_names) or 1)]
        thresholds = np.maximum(np.array(by_level), floors)
        table = self._items_from(thresholds.min(axis=0))
        segment = self._segment_index.find(table)
        counts, hierarchy = table[COUNT].to_numpy(), self.preparation.hierarchy
        needed = thresholds[hierarchy.levels_of(table[ITEM]) if hierarchy else 0, segment]
        usable = counts >= thresholds.min(axis=0)[segment]
        owned = usable & is_named(table[ITEM], self.options.must_include) if self.options.must_include else usable

        # An itemset is found from its lowest code. So the `must_include` items get the lowest codes, which makes
        # every wanted itemset start with one. Ties go to the lower threshold, and then to the rarer item.
        order = np.lexsort((counts, needed, ~owned, usable, segment))
        order = order[(usable | _popular(segment, counts))[order]]
        keys = table.take(order).drop_columns([COUNT]).combine_chunks()
        vocabulary = Vocabulary(keys, counts[order], self.item_counts.segments, self.details.of(keys[ITEM])).ready()
        usable, owned, needed = usable[order], owned[order], needed[order]

        no_prefix = Rows(np.zeros(len(min_counts) + 1, np.int32), np.zeros(0, np.int32), min_counts * 0)
        codes, problem = np.arange(len(order), dtype=np.int32), vocabulary.segment
        space = SearchSpace(codes, vocabulary.counts, _lowest_from_here(needed, problem), problem, problem, no_prefix)
        shared = Shared(self.item_counts.blocks.spark, vocabulary, "frequent items")
        baskets = self._encoded(shared, np.where(usable, codes, np.int32(-1)))
        size = int(vocabulary.counts[usable].sum())
        return ItemsetSearch(baskets, size, space, owned, self._limits(vocabulary), shared, needed)

    @cached_property
    def _segment_index(self) -> KeyIndex:
        return KeyIndex(self.item_counts.segments.drop_columns([COUNT]))

    def _items_from(self, thresholds: Int64Array) -> pa.Table:
        """Fetch, in order, the items that are frequent, or common enough to be among the popular ones."""
        spark, exclude, n_segments = self.item_counts.blocks.spark, self.options.exclude, len(thresholds)

        def reaching(shared: Shared[tuple[KeyIndex, Int64Array]], table: pa.Table) -> tuple[Int64Array, BoolArray]:
            segment = shared.value[0].find(table)
            return segment, (table[COUNT].to_numpy() >= shared.value[1][segment]) & ~is_named(table[ITEM], exclude)

        frequent = Shared(spark, (self._segment_index, thresholds), "segments")
        found = sum(
            self.item_counts.map_parts(lambda table: np.bincount(*reaching(frequent, table), n_segments)), np.zeros(1)
        )
        if found.sum() > MOST_FREQUENT_ITEMS:
            raise LimitError(
                f"More than {MOST_FREQUENT_ITEMS:,} items are frequent. Raise `min_support` or `min_count`."
            )
        lowest = np.where(found < POPULAR_ITEMS, np.minimum(thresholds, self.item_counts.baskets // 1000), thresholds)
        common = Shared(spark, (self._segment_index, lowest), "segments")
        return pa.concat_tables(
            self.item_counts.map_parts(lambda table: table.filter(reaching(common, table)[1]))
        ).sort_by(ITEM)

    def _encoded(self, vocabulary: Shared[Vocabulary], kept_codes: np.ndarray) -> Blocks[Rows]:
        kept = Shared(self.item_counts.blocks.spark, np.append(kept_codes, np.int32(-1)), "frequent items")

        def encode(block: Packed) -> Rows:
            baskets = unweighted(block.offsets, block.codes)
            return recode(baskets, kept.value[vocabulary.value.index.find(block.keys)])

        return self.item_counts.blocks.map(encode)

    def _limits(self, vocabulary: Vocabulary) -> Limits:
        options = self.options
        return Limits(
            KINDS[options.kind],
            min(options.min_length, UNBOUNDED),
            min(options.max_length or UNBOUNDED, UNBOUNDED),
            to_units(options.min_value or 0),
            UNBOUNDED if options.max_value is None else to_units(options.max_value),
            to_units(vocabulary.worth),
            vocabulary.ancestors(self.preparation.hierarchy),
        )


def _popular(segment: Int64Array, counts: Int64Array) -> BoolArray:
    """Mark each segment's most common items, which fill up recommendations even if they are not frequent."""
    order = np.lexsort((-counts, segment))
    popular = np.empty(len(order), np.bool_)
    popular[order] = ranks_within(segment[order]) < POPULAR_ITEMS
    return popular


def _lowest_from_here(needed: Int64Array, segment: np.ndarray) -> Int64Array:
    """Give the lowest threshold that an itemset which starts with each code can have: the least of any later code."""
    distinct, number = np.unique(needed, return_inverse=True)
    lifted = segment.astype(np.int64) << 32 | number
    return distinct[np.minimum.accumulate(lifted[::-1])[::-1] & 0xFFFFFFFF]
