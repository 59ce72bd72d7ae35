"""Group the rules that tell one story: those whose itemsets cover mostly the same baskets.

It is leader clustering, in order of what is at stake. The overlap of two itemsets is bounded from the rules' own
counts, so a saved model needs no baskets for it.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.sharing import Shared
from sparkmine.patterns.input.vocabulary import VALUE, Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, take_rules
from sparkmine.patterns.kernels.index import first_equal
from sparkmine.patterns.kernels.rows import (
    Rows,
    concat,
    first_items,
    lengths,
    ranks_within,
    row_numbers,
    row_sums,
    take,
    unweighted,
)
from sparkmine.patterns.kernels.trie import build_trie
from sparkmine.patterns.rules.generation import contingency, rule_columns
from sparkmine.patterns.rules.highlights import best_of_groups, selected
from sparkmine.patterns.rules.kernels.leaders import Implications, find_leaders

MOST_IN_A_SEGMENT, MOST_IN_ALL = 20_000, 2_000_000
"""Rules that are grouped: those with the most at stake."""
RANK, EXCESS, EXCESS_VALUE, N_RULES = "family_rank", "excess_baskets", "excess_value", "n_rules"


def families(rules: Blocks[Rules], shared: Shared[Vocabulary], unwanted: Sequence[str | int]) -> pa.Table:
    """Give a row for each family: its leading rule, what is at stake in that rule, and its rules' number and items.

    The first family of every segment comes first, then the second ones, and so on.
    """
    vocabulary = shared.value
    each = min(MOST_IN_A_SEGMENT, MOST_IN_ALL // vocabulary.segments.num_rows)
    left_out = Shared(rules.spark, vocabulary.named(unwanted).astype(np.int64), "frequent items")

    def best(block: Rules) -> Rules:
        excess, stake = _at_stake(block, shared.value)
        wanted = row_sums(block.antecedents, left_out.value) + row_sums(block.consequents, left_out.value) == 0
        picks = np.flatnonzero(wanted & (excess > 0))
        block = take_rules(block, picks)
        confidence, segment = block.counts / block.antecedents.weights, shared.value.segment_of(block.consequents)
        return take_rules(block, best_of_groups(block, segment, stake[picks], confidence, each))

    top = selected(rules, best, each * vocabulary.segments.num_rows)
    sides, n_rules = concat([top.antecedents, top.consequents]), len(top.counts)
    rule_of_item = row_numbers(sides) % max(1, n_rules)
    itemsets = _united(rule_of_item, sides.items, n_rules)._replace(weights=top.counts)
    distinct, itemset_of = np.unique(first_equal(itemsets), return_inverse=True)
    segment = vocabulary.segment_of(itemsets)
    predicted, implied = first_items(top.consequents)[distinct], _implications(top, vocabulary)
    leader = find_leaders(take(itemsets, distinct), predicted, segment[distinct], implied, len(vocabulary))
    leading, family = np.unique(distinct[leader][itemset_of], return_inverse=True)

    leaders = take_rules(top, leading)
    excess, stake = _at_stake(leaders, vocabulary)
    rank = ranks_within(segment[leading]) + 1
    columns = {
        RANK: rank,
        **rule_columns(leaders, vocabulary),
        EXCESS: excess,
        **({EXCESS_VALUE: stake} if VALUE in vocabulary.details else {}),
        N_RULES: np.bincount(family),
        **vocabulary.spelled("items", _united(family[rule_of_item], sides.items, len(leading)), sort=False),
    }
    return pa.table(columns).take(np.lexsort((-stake, rank)))


def _united(row: Int64Array, items: np.ndarray, n_rows: int) -> Rows:
    """Make rows from (row, item) pairs. An item that a row is given more often comes earlier in it."""
    pairs, copies = np.unique(row << 32 | items, return_counts=True)
    pairs = pairs[np.lexsort((-copies, pairs >> 32))]
    return unweighted(offsets_of(np.bincount(pairs >> 32, minlength=n_rows)), pairs & 0xFFFFFFFF)


def _at_stake(rules: Rules, vocabulary: Vocabulary) -> tuple[FloatArray, FloatArray]:
    """Give the baskets beyond chance, and what ranks a rule: those, times the value of its items if they have one."""
    table = contingency(rules, vocabulary)
    excess = table.excess / table.n
    if VALUE not in vocabulary.details:
        return excess, excess
    left, right = (
        np.bincount(row_numbers(side), vocabulary.worth[side.items], len(excess))
        for side in (rules.antecedents, rules.consequents)
    )
    # Rounded, so that all rules of one itemset have the same value, in whatever order it was summed.
    return excess, excess * np.round(left + right, 6)


def _implications(rules: Rules, vocabulary: Vocabulary) -> Implications:
    """The baskets that hold A but not c bound the same number for any superset X of A.

    X implies c if its baskets lack c at most half as often as baskets in general do. So an item that is in most
    baskets anyway does not tie unrelated stories together.
    """
    rules = take_rules(rules, np.flatnonzero(lengths(rules.consequents) == 1))
    table = contingency(rules, vocabulary)
    trie, node = build_trie(rules.antecedents, np.zeros(len(rules.counts)), 1)
    order: Int64Array = np.argsort(node, kind="stable")
    least_count = 2 * (table.a - table.both) * table.n / (table.n - table.c)
    starts = offsets_of(np.bincount(node, minlength=len(trie.item)))
    return Implications(trie, starts, first_items(rules.consequents)[order], least_count[order])
