import numpy as np
import pytest

import sparkmine as sm
from sparkmine.engine.blocks import Blocks
from sparkmine.patterns.rules import significance
from sparkmine.patterns.search import slices
from tests.naive import rules as naive
from tests.naive.itemsets import frequent_itemsets
from tests.patterns.cases import ANCESTORS, MINERS, frame_of, hierarchy_of, random_baskets, rules_of

BASKETS = random_baskets(11, n=120, letters="abcdefgh")
ITEMSETS = frequent_itemsets(BASKETS, 6)


@pytest.fixture(scope="module")
def model(spark):
    with sm.FPGrowth(min_count=6).fit(frame_of(spark, BASKETS)) as fitted:
        yield fitted


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_confidence": 0.75},
        {"min_confidence": 0, "min_lift": 1.25},
        {"max_consequent_length": 3, "min_lift": 1},
        {"consequent": ["a", "b"], "antecedent": ["b", "c", "d", "e"], "max_consequent_length": 2},
    ],
)
def test_rules_equal_the_naive_ones(model, options):
    expected = naive.rules(BASKETS, ITEMSETS, **options)
    assert expected
    assert rules_of(model.with_rules(**options)) == expected


def test_rules_are_the_same_from_slices(model, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_BYTES", 700)
    assert rules_of(model.with_rules(max_consequent_length=2)) == naive.rules(
        BASKETS, ITEMSETS, max_consequent_length=2
    )


def test_each_measure_is_a_column(model):
    counts = naive.rules(BASKETS, ITEMSETS)
    for row in model.with_rules(measures="all").rules.collect():
        found = row.asDict()
        table = *counts[tuple(found.pop("antecedent")), tuple(found.pop("consequent"))], len(BASKETS)
        assert found == pytest.approx(
            naive.measures(*table) | {"count": table[0], "fisher_p": float(naive.fisher_p(*table))}
        )


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize(
    "options",
    [{"kind": "closed"}, {"kind": "maximal"}, {"must_include": ["c"], "min_length": 3}, {"top_k": 40, "min_length": 2}],
)
def test_a_partial_answer_still_gives_right_counts(spark, miner, options):
    fitted = miner(min_count=6, max_consequent_length=2, **options).fit(frame_of(spark, BASKETS))
    assert rules_of(fitted) == naive.rules(BASKETS, frequent_itemsets(BASKETS, 6, **options), max_consequent_length=2)


@pytest.mark.parametrize("options", [{"min_confidence": 0.5}, {"max_consequent_length": 2}])
def test_redundant_rules_are_dropped(model, options):
    every = naive.rules(BASKETS, ITEMSETS, **options)
    assert rules_of(model.with_rules(prune_redundant=True, **options)) == naive.without_redundant(every) != every


@pytest.mark.parametrize("correction", ["holm", "bh", "none"])
def test_significant_rules_are_kept(model, correction):
    every = naive.rules(BASKETS, ITEMSETS)
    expected = naive.significant(every, len(BASKETS), 0.05, correction)
    assert 0 < len(expected) < len(every)
    assert rules_of(model.with_rules(max_p_value=0.05, correction=correction)) == expected


@pytest.mark.parametrize("correction", ["holm", "bh"])
@pytest.mark.parametrize("power", [1, 6])
def test_the_cut_among_very_many_p_values_is_exact(spark, monkeypatch, correction, power):
    monkeypatch.setattr(significance, "DRIVER_P_VALUES", 0)
    p_values = np.random.default_rng(1).random(200_000) ** power
    blocks = Blocks.of_frame(spark.range(1)).numbered_tasks(2).map(lambda task: p_values[task::2].copy())
    cut = significance.largest_significant(blocks, len(p_values), 0.05, correction)
    assert (p_values <= cut).sum() == naive.count_significant(p_values.tolist(), 0.05, correction)


@pytest.mark.parametrize("miner", MINERS)
def test_rules_that_an_ancestor_rule_predicts_are_dropped(spark, miner):
    options = {"min_count": 6, "max_length": 3}
    fitted = miner(hierarchy=hierarchy_of(spark), **options).fit(frame_of(spark, BASKETS))
    extended = [set(basket).union(*(ANCESTORS.get(item, ()) for item in basket)) for basket in BASKETS]
    every = naive.rules(extended, frequent_itemsets(BASKETS, ancestors=ANCESTORS, **options))
    assert rules_of(fitted) == every
    assert fitted.summary["counts"]["items_outside_hierarchy"] == 3
    interesting = naive.without_predicted(every, extended, ANCESTORS, 1.1)
    assert rules_of(fitted.with_rules(min_interest=1.1)) == interesting != every
    assert rules_of(fitted.with_rules(min_interest=1.1, prune_redundant=True)) == naive.without_redundant(interesting)


def test_each_segment_has_its_own_rules(spark):
    stores = {"x": BASKETS[:40], "y": BASKETS[40:]}
    frame = spark.createDataFrame(
        [(store, b) for store, own in stores.items() for b in own], "store string, items array<string>"
    )
    rows = sm.FPGrowth(by="store", min_count=6, prune_redundant=True).fit(frame).rules.collect()
    assert {(r.store, tuple(r.antecedent), tuple(r.consequent)): r.lift for r in rows} == pytest.approx(
        {
            (store, *rule): naive.measures(*counts, len(own))["lift"]
            for store, own in stores.items()
            for rule, counts in naive.without_redundant(naive.rules(own, frequent_itemsets(own, 6))).items()
        }
    )


def test_too_many_rules_are_refused(model):
    total = len(naive.rules(BASKETS, ITEMSETS))
    assert model.with_rules(max_rules=total).rules.count() == total
    with pytest.raises(sm.LimitError, match="`min_confidence`"):
        _ = model.with_rules(max_rules=total - 1).rules
