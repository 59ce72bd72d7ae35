"""The few rules that a summary or a report shows, found without sorting them all."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, concat_rules, take_rules
from sparkmine.patterns.kernels.rows import lengths, ranks_within, row_hashes
from sparkmine.patterns.measures import STANDARD
from sparkmine.patterns.rules.generation import contingency, rule_columns

_RULE_BYTES = 100
EACH = 1000
"""Rules shown for their lift, and again for their count."""


def likely_highlights(rules: DataFrame) -> DataFrame:
    """Narrow a saved table down by reading its two ranking columns alone."""
    lift, count = (rules.select(name).orderBy(F.desc(name)).take(EACH) for name in ("lift", "count"))
    return rules.where((F.col("lift") >= lift[-1][0]) | (F.col("count") >= count[-1][0])) if lift else rules


def highlights(rules: Blocks[Rules], shared: Shared[Vocabulary]) -> pa.Table:
    """Give the rules of highest lift and of highest count, by falling lift."""

    def best(block: Rules) -> Rules:
        if len(block.counts) <= EACH:
            return block
        lift, one = STANDARD["lift"](contingency(block, shared.value)), np.zeros(len(block.counts), np.int32)
        by_lift = best_of_groups(block, one, lift, block.counts, EACH)
        return take_rules(block, np.union1d(by_lift, best_of_groups(block, one, block.counts, lift, EACH)))

    top = selected(rules, best, 2 * EACH)
    lift = STANDARD["lift"](contingency(top, shared.value))
    order = best_of_groups(top, np.zeros(len(lift), np.int32), lift, top.counts, 2 * EACH)
    return pa.table(rule_columns(take_rules(top, order), shared.value))


def selected(rules: Blocks[Rules], best: Callable[[Rules], Rules], most: int) -> Rules:
    """Bring the best rules to the driver. `best` cuts any rules down to their best, which are at most `most`."""

    def merged(*blocks: Rules) -> Rules:
        return best(concat_rules(blocks))

    def of_task(blocks: Iterator[Rules]) -> Iterator[tuple[int, Rules]]:
        held: list[Rules] = []
        for block in blocks:
            held.append(best(block))
            if sum(len(each.counts) for each in held) > 3 * most:
                held = [merged(*held)]
        yield 0, merged(*held)

    return merge_by_key(rules.stream(of_task), merged, 1, _RULE_BYTES * most)[0]


def best_of_groups(rules: Rules, group: np.ndarray, first: np.ndarray, second: np.ndarray, k: int) -> Int64Array:
    """Give the positions of each group's k best rules, by group and then from best to worst.

    Ties on both scores go to the shorter rule and then by a hash, so that the order of the rules does not matter.
    """
    near = np.arange(len(group))
    if len(group) > k and (group == group[0]).all():
        near = np.flatnonzero(first >= np.partition(first, -k)[-k])
    tied = take_rules(rules, near)
    hashes = row_hashes(tied.antecedents) * np.uint64(3) + row_hashes(tied.consequents)
    order = near[np.lexsort((hashes, lengths(tied.antecedents), -second[near], -first[near], group[near]))]
    return order[ranks_within(group[order]) < k]
