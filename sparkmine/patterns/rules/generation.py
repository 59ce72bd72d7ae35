"""Make rules from itemsets, on the executors."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.limiting import Lot, store_all_within
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, LimitError
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, Sides, candidate_rules, take_rules
from sparkmine.patterns.kernels.index import RowIndex, find_rows, index_rows
from sparkmine.patterns.kernels.rows import Rows, concat, lengths, where
from sparkmine.patterns.measures import MEASURES, STANDARD, Contingency
from sparkmine.patterns.options import RuleOptions
from sparkmine.patterns.search.slices import slices_of


def make_rules(
    itemsets: Stored[Rows], known: Stored[Rows], vocabulary: Shared[Vocabulary], options: RuleOptions, limit: int
) -> tuple[Stored[Rules], int]:
    """Store and count the rules that pass the thresholds. `known` holds the counts of their longer sides."""
    stored = store_all_within(_rounds(itemsets, known, vocabulary, options), limit)
    if stored is None:
        raise too_many_rules(limit)
    return stored


def too_many_rules(limit: int) -> LimitError:
    return LimitError(
        f"There are more than {limit:,} rules. Raise `min_confidence`, `min_lift` or `min_support`; "
        "set `max_length` or `consequent`; or raise `max_rules`."
    )


def contingency(rules: Rules, vocabulary: Vocabulary) -> Contingency:
    baskets = vocabulary.baskets_of(rules.consequents)
    counts = rules.counts, rules.antecedents.weights, rules.consequents.weights, baskets
    return Contingency(*(each.astype(np.float64) for each in counts))


def rule_columns(rules: Rules, vocabulary: Vocabulary, measures: Sequence[str] = tuple(STANDARD)) -> dict[str, Any]:
    """Spell rules out: the segment's key, both sides, the count, and the measures."""
    table = contingency(rules, vocabulary)
    return {
        **vocabulary.segment_columns(rules.consequents),
        **vocabulary.spelled("antecedent", rules.antecedents),
        **vocabulary.spelled("consequent", rules.consequents),
        "count": rules.counts,
        **{name: (STANDARD | MEASURES)[name](table) for name in measures},
    }


def _rounds(
    itemsets: Stored[Rows], known: Stored[Rows], vocabulary: Shared[Vocabulary], options: RuleOptions
) -> Iterator[Blocks[Lot[Rules]]]:
    """Each round ships one slice of the known counts, and makes the rules whose antecedent is in it."""
    items, most_right = vocabulary.value, options.max_consequent_length
    min_confidence, min_lift = options.min_confidence, options.min_lift
    left, right = (items.named(names) | (not names) for names in (options.antecedent, options.consequent))
    short = known.map(lambda rows: where(rows, lengths(rows) <= most_right)).collect() if most_right > 1 else []
    sides = Shared(known.spark, Sides(left, right, most_right), "frequent items")
    consequents = Shared(known.spark, index_rows(concat([items.singles(), *short])), "possible consequents")

    def lots(antecedents: Shared[RowIndex], part: int, parts: int, block: Rows) -> Iterator[Lot[Rules]]:
        for left, right, counts in candidate_rules(block, sides.value, part, parts):
            rules = Rules(_counted(left, antecedents.value), _counted(right, consequents.value), counts)
            table = contingency(rules, vocabulary.value)
            passing = (STANDARD["confidence"](table) >= min_confidence) & (STANDARD["lift"](table) >= min_lift)
            yield int(passing.sum()), partial(map, take_rules, [rules], [np.flatnonzero(passing)])

    for part, parts, rows in slices_of(known, known.size):
        antecedents = Shared(known.spark, index_rows(concat([items.singles(), rows])), "itemsets of one slice")
        yield itemsets.flat_map(partial(lots, antecedents, part, parts))


def _counted(side: Rows, index: RowIndex) -> Rows:
    row = find_rows(index, side)
    if (row < 0).any():
        raise InputError("The model lacks the count of an itemset that its rules need. Its folder is damaged.")
    return side._replace(weights=index.rows.weights[row])
