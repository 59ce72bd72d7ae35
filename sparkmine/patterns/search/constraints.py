"""What the options say about particular items, checked against the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.keys import COUNT, places_in
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, did_you_mean
from sparkmine.patterns.input.item_counts import ItemCounts
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.input.vocabulary import ITEM, VALUE, Vocabulary, is_named

_NAMES_TO_COMPARE = 50_000


def to_units(value: Any) -> Any:
    """Count in millionths, so that 0.1 + 0.2 is within a bound of 0.3."""
    return np.rint(value * 1e6).astype(np.int64)


def check_in_data(item_counts: ItemCounts, names: Sequence[str | int], option: str) -> None:
    if not names:
        return

    def named(table: pa.Table) -> list[Any]:
        return pc.unique(table[ITEM].filter(is_named(table[ITEM], names))).to_pylist()

    def commonest(table: pa.Table) -> pa.Table:
        return table.sort_by([(COUNT, "descending")]).take(np.arange(min(table.num_rows, _NAMES_TO_COMPARE)))

    present = {str(item) for part in item_counts.map_parts(named) for item in part}
    for name in names:
        if str(name) not in present:
            known = commonest(pa.concat_tables(item_counts.map_parts(commonest)))[ITEM].to_pylist()
            raise InputError(f"`{option}` names {name!r}, which is in no basket.{did_you_mean(name, known)}")


def check_values(vocabulary: Vocabulary, preparation: Preparation, min_counts: Int64Array) -> None:
    """Refuse `item_values` that lack a frequent item. A category or an attribute needs no value."""
    if VALUE not in vocabulary.details:
        return
    items = vocabulary.keys[ITEM]
    frequent = (vocabulary.counts >= min_counts[vocabulary.segment]) & preparation.is_plain_item(items)
    if len(lacking := pc.unique(items.filter(frequent & np.asarray(vocabulary.details[VALUE].is_null(), np.bool_)))):
        raise InputError(
            f"`item_values` has no value for {len(lacking):,} of the frequent items, such as "
            f"{', '.join(map(repr, lacking[:3].to_pylist()))}. Add them, or name them in `exclude`."
        )


def outside_hierarchy(item_counts: ItemCounts, preparation: Preparation) -> tuple[int, list[str]]:
    """Count the items that the hierarchy lacks, and name the first few."""
    shared = Shared(item_counts.blocks.spark, preparation, "hierarchy's rows")

    def lacking(table: pa.Table) -> tuple[int, list[str]]:
        items = pc.unique(table[ITEM])
        assert shared.value.hierarchy is not None
        items = items.filter(shared.value.is_plain_item(items) & (places_in(items, shared.value.hierarchy.names) < 0))
        return len(items), items.sort()[:5].to_pylist()

    parts = item_counts.map_parts(lacking)
    return sum(number for number, _ in parts), sorted(name for _, names in parts for name in names)[:5]
