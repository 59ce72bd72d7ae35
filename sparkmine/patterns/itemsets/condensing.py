"""Reduce all frequent itemsets to the closed or the maximal ones, where the search itself cannot."""

import numpy as np

from sparkmine.engine.blocks import Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.patterns.itemsets.kernels.splitting import any_sides, candidate_rules
from sparkmine.patterns.kernels.index import RowIndex, find_rows, index_rows
from sparkmine.patterns.kernels.rows import Rows, where
from sparkmine.patterns.search.kernels.limits import ALL, MAXIMAL, UNBOUNDED
from sparkmine.patterns.search.planning import ItemsetSearch
from sparkmine.patterns.search.slices import scatter, slices_of, tally


def widened(search: ItemsetSearch) -> ItemsetSearch:
    """Ask for all itemsets, up to one item past the limits: that item may show a set not to be closed."""
    limits = search.limits
    max_value = min(limits.max_value + int(limits.values.max(initial=0)), UNBOUNDED)
    return search.limited(kind=ALL, max_length=min(limits.max_length + 1, UNBOUNDED), max_value=max_value)


def condense(itemsets: Stored[Rows], search: ItemsetSearch) -> Stored[Rows]:
    """Drop each itemset that has a frequent superset with one more item; for closed sets, one of equal count."""
    n_items, maximal, itemset_filter = len(search.owned), search.limits.kind == MAXIMAL, search.itemset_filter

    def count_covers(held: tuple[RowIndex, int, int], supersets: Rows) -> Int64Array:
        index, part, parts = held
        covers = np.zeros(len(index.rows.weights), np.int64)
        for rules in candidate_rules(supersets, any_sides(n_items, 1), part, parts):
            row = find_rows(index, rules.antecedents)
            covers[row[(row >= 0) & (maximal | (index.rows.weights[row] == rules.counts))]] = 1
        return covers

    kept = []
    for part, parts, rows in slices_of(itemsets, itemsets.size):
        rows = itemset_filter(rows)
        covers = tally(itemsets, (index_rows(rows), part, parts), len(rows.weights), count_covers)
        kept.append(scatter(where(rows, covers == 0), itemsets))
    return Stored.union(kept)
