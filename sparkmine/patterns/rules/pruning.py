"""Drop the rules that are chance, that an ancestor rule predicts, or that a more general rule covers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import BoolArray, FloatArray, Int32Array, Int64Array
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.sharing import Shared
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, concat_rules, take_rules
from sparkmine.patterns.kernels.index import find_rows, first_equal, index_rows
from sparkmine.patterns.kernels.rows import Rows, lengths, recode, row_numbers, row_sums, slice_of, take
from sparkmine.patterns.kernels.trie import build_trie, has_subset_as_strong
from sparkmine.patterns.measures import MEASURES
from sparkmine.patterns.options import RuleOptions
from sparkmine.patterns.rules.generation import contingency, too_many_rules
from sparkmine.patterns.rules.significance import largest_significant

_GROUP_BYTES = 16 << 20
_PIECE_RULES = 1 << 16
MOST_BEFORE_PRUNING = 100_000_000


def pruned_rules(
    make: Callable[[int], tuple[Stored[Rules], int]],
    vocabulary: Shared[Vocabulary],
    hierarchy: Hierarchy | None,
    options: RuleOptions,
) -> tuple[Stored[Rules], int]:
    """Store and count the rules that the options keep. `make` gives the unpruned ones, up to a limit."""
    if not options.prune_redundant and options.max_p_value is None and options.min_interest is None:
        return make(options.max_rules)
    every, total = make(max(options.max_rules, MOST_BEFORE_PRUNING))
    try:
        kept = _prune(every, total, vocabulary, vocabulary.value.ancestors(hierarchy), options)
    finally:
        every.release()
    if sum(kept.notes) > options.max_rules:
        kept.release()
        raise too_many_rules(options.max_rules)
    return kept, sum(kept.notes)


def _prune(
    stored: Stored[Rules], total: int, vocabulary: Shared[Vocabulary], ancestors: Int32Array, options: RuleOptions
) -> Stored[Rules]:
    """Each step judges the rules that the step before has left. The notes add up to the number kept."""
    rules: Blocks[Rules] = stored
    groups = max(stored.slots, stored.size // _GROUP_BYTES)
    if options.max_p_value is not None:

        def p_values(block: Rules) -> FloatArray:
            return MEASURES["fisher_p"](contingency(block, vocabulary.value))

        cut = largest_significant(stored.map(p_values), total, options.max_p_value, options.correction)
        rules = rules.map(lambda block: take_rules(block, np.flatnonzero(p_values(block) <= cut)))
    if options.min_interest is not None:
        hierarchy = Shared(stored.spark, (ancestors, _components(ancestors)), "hierarchy's rows")
        predicted = partial(_predicted, hierarchy, vocabulary, options.min_interest)
        rules = _without(rules, predicted, lambda block: _by_component(block, hierarchy.value[1], groups), groups)
    if options.prune_redundant:
        rules = _without(rules, _redundant, lambda block: slice_of(block.consequents, groups), groups)
    return rules.flat_map(lambda block: [block, Note(len(block.counts))]).store()


def _without(
    rules: Blocks[Rules], unwanted: Callable[[Rules], BoolArray], group_of: Callable[[Rules], Any], groups: int
) -> Blocks[Rules]:
    """Bring together the rules that must be compared, and drop the unwanted ones."""

    def send(block: Rules) -> Iterator[tuple[int, Rules]]:
        return ((group, take_rules(block, picks)) for group, picks in positions_by_group(group_of(block)))

    def judge(group: tuple[int, Iterator[Rules]]) -> Iterator[Rules]:
        together = concat_rules(group[1])
        kept = np.flatnonzero(~unwanted(together))
        return (take_rules(together, kept[at : at + _PIECE_RULES]) for at in range(0, len(kept), _PIECE_RULES))

    return rules.flat_map(send).exchange(groups).flat_map(judge)


def _redundant(rules: Rules) -> BoolArray:
    distinct, root = np.unique(first_equal(rules.consequents), return_inverse=True)
    trie, node = build_trie(rules.antecedents, root, len(distinct))
    confidence = np.full(len(trie.item), -1.0)
    confidence[node] = rules.counts / rules.antecedents.weights
    return has_subset_as_strong(trie, confidence, rules.antecedents, root, node)


def _components(ancestors: Int32Array) -> Int64Array:
    """Give each connected part of the hierarchy a random number. A rule and its ancestor rules then sum alike."""
    item, step = np.nonzero(ancestors >= 0)
    above, component = ancestors[item, step], np.arange(len(ancestors))
    while (component[item] != component[above]).any():
        np.minimum.at(component, above, component[item])
        np.minimum.at(component, item, component[above])
    return np.random.default_rng(0).integers(1 << 40, size=len(component))[component]


def _by_component(rules: Rules, component: Int64Array, groups: int) -> Int64Array:
    return (row_sums(rules.antecedents, component) + 3 * row_sums(rules.consequents, component)) % groups


def _predicted(
    hierarchy: Shared[tuple[Int32Array, Int64Array]], vocabulary: Shared[Vocabulary], interest: float, rules: Rules
) -> BoolArray:
    """Compare each rule with those that have an ancestor in place of one item (Srikant and Agrawal, 1995)."""
    ancestors, item_counts = hierarchy.value[0], vocabulary.value.counts
    n_items, left, right = len(item_counts), rules.antecedents, rules.consequents
    # A rule as one set: its consequent's codes are moved above all others.
    items = np.insert(left.items, np.repeat(left.offsets[1:], lengths(right)), right.items + np.int32(n_items))
    keys = Rows(left.offsets + right.offsets, items, rules.counts)
    index, same_codes = index_rows(keys), np.arange(2 * n_items, dtype=np.int32)
    rule_at, confidence = row_numbers(keys), rules.counts / left.weights
    predicted = np.zeros(len(rules.counts), np.bool_)
    for start in range(0, len(items), _PIECE_RULES):
        place, step = np.nonzero(ancestors[items[start : start + _PIECE_RULES] % n_items] >= 0)
        place += start
        rule, item, on_right = rule_at[place], items[place] % n_items, items[place] >= n_items
        variants = take(keys, rule)
        variants.items[variants.offsets[:-1] + place - keys.offsets[rule]] = ancestors[item, step] + on_right * n_items
        above = find_rows(index, recode(variants, same_codes))
        share = item_counts[item] / item_counts[ancestors[item, step]]
        # A rule exactly at the multiple is kept, whatever the rounding.
        bar = interest * (1 - 1e-12)
        expected = (rules.counts[rule] < bar * rules.counts[above] * share) & (
            confidence[rule] < bar * confidence[above] * np.where(on_right, share, 1)
        )
        predicted[rule[(above >= 0) & expected]] = True
    return predicted
