"""Generated baskets, and results as plain Python values."""

import random

from hypothesis import strategies as st

import sparkmine as sm

MINERS = [sm.FPGrowth, sm.Apriori]
LETTERS = "abcdefghij"

PARENTS = {"a": "AB", "b": "AB", "c": "CD", "d": "CD", "e": "E", "AB": "TOP", "CD": "TOP"}
CHAINS = [("a", "AB", "TOP"), ("b", "AB", "TOP"), ("c", "CD", "TOP"), ("d", "CD", "TOP"), ("e", "E", None)]
ANCESTORS = {item: {up for up in (PARENTS.get(item), PARENTS.get(PARENTS.get(item))) if up} for item in PARENTS}

small_baskets = st.lists(st.lists(st.integers(0, 8), max_size=8), min_size=1, max_size=30)


def random_baskets(seed, n=60, letters=LETTERS):
    """Items of uneven popularity, with a few that tend to come together and some repeated baskets."""
    rng = random.Random(seed)
    chances = {item: rng.uniform(0.1, 0.7) for item in letters}
    together = rng.sample(letters, 3)
    baskets = [
        sorted({item for item in letters if rng.random() < chances[item]} | set(together if rng.random() < 0.3 else ()))
        for _ in range(n - 5)
    ]
    return [*baskets, *rng.sample(baskets, 4), []]


def frame_of(spark, baskets, partitions=2, kind="string"):
    rows = spark.createDataFrame([(basket,) for basket in baskets], f"items array<{kind}>")
    return rows.repartition(partitions) if partitions != 2 else rows


def hierarchy_of(spark):
    return spark.createDataFrame(CHAINS, "item string, category string, department string")


def itemsets_of(model):
    rows = model.itemsets.collect()
    found = {tuple(row["items"]): row["count"] for row in rows}
    assert len(found) == len(rows) == model.summary["counts"]["itemsets"]
    return found


def rules_of(model):
    """Map each rule to the counts of both sides, of the antecedent and of the consequent."""
    rows = model.rules.collect()
    found = {
        (tuple(row.antecedent), tuple(row.consequent)): (
            row["count"],
            round(row["count"] / row.confidence),
            round(row.confidence / row.lift * row["count"] / row.support),
        )
        for row in rows
    }
    assert len(found) == len(rows) == model.summary["counts"]["rules"]
    return found
