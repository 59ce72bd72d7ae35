"""The few rules that a summary or a report shows, found without sorting them all."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, concat_rules, take_rules
from sparkmine.patterns.kernels.rows import lengths, row_hashes
from sparkmine.patterns.measures import STANDARD
from sparkmine.patterns.rules.generation import contingency, rule_columns

EACH = 1000
"""Rules shown for their lift, and again for their count."""


def likely_highlights(rules: DataFrame) -> DataFrame:
    """Narrow a saved table down by reading its two ranking columns alone."""
    lift, count = (rules.select(name).orderBy(F.desc(name)).take(EACH) for name in ("lift", "count"))
    return rules.where((F.col("lift") >= lift[-1][0]) | (F.col("count") >= count[-1][0])) if lift else rules


def highlights(rules: Blocks[Rules], shared: Shared[Vocabulary]) -> list[dict[str, Any]]:
    """Give the rules of highest lift and of highest count, by falling lift. `segment` lists the `by` values."""

    def best(*blocks: Rules) -> Rules:
        return _best(concat_rules(blocks), shared.value)

    def of_task(blocks: Iterator[Rules]) -> Iterator[tuple[int, Rules]]:
        held = concat_rules([])
        for block in blocks:
            held = best(held, best(block))
        yield 0, held

    top, vocabulary = merge_by_key(rules.stream(of_task), best, 1, 200 * EACH)[0], shared.value
    names = "antecedent", "consequent", "count", *STANDARD
    columns = (pa.array(values).to_pylist() for values in rule_columns(top, vocabulary, list(STANDARD)))
    rows = [
        dict(zip(names, row[-len(names) :], strict=True), segment=list(row[: -len(names)]))
        for row in zip(*columns, strict=True)
    ]
    return sorted(
        rows,
        key=lambda row: (-row["lift"], -row["count"], len(row["antecedent"]), row["antecedent"], row["consequent"]),
    )


def _best(rules: Rules, vocabulary: Vocabulary) -> Rules:
    if len(rules.counts) <= EACH:
        return rules
    lift, picks = STANDARD["lift"](contingency(rules, vocabulary)), []
    for first, second in ((lift, rules.counts), (rules.counts, lift)):
        near = np.flatnonzero(first >= np.partition(first, -EACH)[-EACH])
        tied = take_rules(rules, near)
        # Ties go to short rules, and then by a hash, so that the choice does not depend on the order.
        hashes = row_hashes(tied.antecedents) * np.uint64(3) + row_hashes(tied.consequents)
        picks.append(near[np.lexsort((hashes, lengths(tied.antecedents), -second[near], -first[near]))[:EACH]])
    return take_rules(rules, np.union1d(*picks))
