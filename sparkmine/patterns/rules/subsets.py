"""Count the sides of rules that are not among the mined itemsets, such as the subsets of closed sets."""

from collections.abc import Iterator

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.patterns.itemsets.kernels.splitting import any_sides, candidate_rules
from sparkmine.patterns.kernels.rows import Rows, lengths, where
from sparkmine.patterns.search.merging import distinct
from sparkmine.patterns.search.slices import SLICE_BYTES, counted, scatter, slices_of


def count_subsets(itemsets: Stored[Rows], baskets: Blocks[Rows], n_items: int, most_right: int) -> Stored[Rows]:
    """Count each side, of two items or more, of the rules with up to `most_right` items on the right."""

    def sides(rows: Rows) -> Iterator[Rows]:
        for rules in candidate_rules(rows, any_sides(n_items, most_right)):
            yield from (where(side, lengths(side) > 1) for side in (rules.antecedents, rules.consequents))

    groups = max(itemsets.slots, itemsets.size * 10**most_right // SLICE_BYTES)
    wanted = distinct(itemsets.flat_map(sides), min(groups, 4096)).map(lambda group: group[1]).store()
    try:
        slices = slices_of(wanted, wanted.size)
        return Stored.union([scatter(counted(rows, baskets, n_items), itemsets) for _, _, rows in slices])
    finally:
        wanted.release()
