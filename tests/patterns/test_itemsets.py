"""Both miners on Spark against brute force."""

import random
from fractions import Fraction

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

import sparkmine as sm
from sparkmine.engine import limiting, summing
from sparkmine.patterns.fpgrowth import sharding
from sparkmine.patterns.input import item_counts
from sparkmine.patterns.search import slices
from sparkmine.patterns.son import mining as son
from tests.naive import itemsets as naive
from tests.patterns.cases import ANCESTORS, LETTERS, MINERS, frame_of, hierarchy_of, itemsets_of, random_baskets

both_miners = pytest.mark.parametrize("miner", MINERS)
every_kind = pytest.mark.parametrize("kind", ["all", "closed", "maximal"])


@pytest.mark.parametrize("partitions", [1, 2, 17])
def test_frames_and_rdds_give_the_brute_force_answer(spark, partitions):
    baskets = random_baskets(partitions)
    for data in (frame_of(spark, baskets, partitions), spark.sparkContext.parallelize(baskets, partitions)):
        assert itemsets_of(sm.FPGrowth(min_count=4).fit(data)) == naive.frequent_itemsets(baskets, 4)


@both_miners
def test_support_is_exact_and_the_schema_is_the_users(spark, miner):
    model = miner(min_support=0.28).fit(frame_of(spark, [[10, 9]] * 7 + [[-3]] * 18, kind="smallint"))
    rows = [([9], 7, 0.28), ([10], 7, 0.28), ([9, 10], 7, 0.28), ([-3], 18, 0.72)]
    expected = spark.createDataFrame(rows, "items array<smallint>, count long, support double")
    assert_df_equality(model.itemsets, expected, ignore_row_order=True, ignore_nullable=True)


def test_repeats_nulls_and_empty_baskets(spark):
    baskets = [["é", "é", None, "Z"], [None], [], None, ["é", ""], None]
    for data in (frame_of(spark, baskets), spark.sparkContext.parallelize(baskets, 6)):
        model = sm.FPGrowth(min_count=1).fit(data)
        assert itemsets_of(model) == {("é",): 2, ("Z",): 1, ("",): 1, ("Z", "é"): 1, ("", "é"): 1}
        assert (model.summary["counts"]["baskets"], model.summary["counts"]["null_baskets"]) == (4, 2)


@both_miners
@pytest.mark.parametrize("baskets", [[[], []], [["a"], ["b"]]])
def test_nothing_frequent_is_an_empty_answer(spark, miner, baskets):
    model = miner(min_count=2, kind="closed").fit(frame_of(spark, baskets))
    assert model.itemsets.count() == model.rules.count() == 0


def random_mix(spark, seed):
    """Draw options, and the same for the naive twin."""
    rng = random.Random(seed)
    options = {"min_count": rng.randint(2, 8), "kind": ["all", "closed", "maximal"][seed % 3]}
    extras = {
        "min_length": rng.randint(2, 3),
        "max_length": rng.randint(3, 4),
        "top_k": rng.choice([1, 7, 30]),
        "must_include": rng.sample(LETTERS[:5], rng.randint(1, 2)),
        "exclude": rng.sample(LETTERS[5:], 2),
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.4}
    twin = dict(options)
    if rng.random() < 0.4:
        tenths = {item: rng.randint(0, 5) for item in LETTERS}
        bounds = rng.choice([{"max_value": 7}, {"min_value": 4}, {"min_value": 3, "max_value": 9}])
        table = spark.createDataFrame([(item, value / 10) for item, value in tenths.items()], ["item", "price"])
        options |= {"item_values": table} | {name: bound / 10 for name, bound in bounds.items()}
        twin |= {"values": tenths} | bounds
    if rng.random() < 0.3:
        options |= {"hierarchy": hierarchy_of(spark), "level_support": {"category": 0.2, "department": 0.3}}
        twin |= {"ancestors": ANCESTORS, "count_of_item": {"AB": 12, "CD": 12, "E": 12, "TOP": 18}}
    return options, twin


@both_miners
@pytest.mark.parametrize("seed", range(12))
def test_every_mix_of_options_equals_brute_force(spark, miner, seed):
    baskets = random_baskets(seed)
    options, twin = random_mix(spark, seed)
    if miner is sm.Apriori:
        options["chunks"] = [1, 3][seed % 2]
    model = miner(**options).fit(frame_of(spark, baskets, [2, 1, 2, 17][seed % 4]))
    assert itemsets_of(model) == naive.frequent_itemsets(baskets, **twin)


@every_kind
@pytest.mark.parametrize(("shard_items", "cells"), [(150, 1 << 24), (10_000, 16)])
def test_a_large_input_is_filtered_by_pairs_and_split(spark, monkeypatch, kind, shard_items, cells):
    monkeypatch.setattr(sharding, "SMALL_ITEMS", 0)
    monkeypatch.setattr(sharding, "SHARD_ITEMS", 60 if kind == "all" and cells > 16 else shard_items)
    monkeypatch.setattr(sharding, "TABLE_CELLS", cells)
    splits = []
    split = sharding._split
    monkeypatch.setattr(sharding, "_split", lambda *arguments: splits.append(1) or split(*arguments))
    baskets = random_baskets(5)
    model = sm.FPGrowth(min_count=5, kind=kind).fit(frame_of(spark, baskets))
    assert itemsets_of(model) == naive.frequent_itemsets(baskets, 5, kind)
    assert bool(splits) == (cells > 16)


@both_miners
def test_small_budgets_give_the_same_answer(spark, monkeypatch, miner):
    monkeypatch.setattr(item_counts, "DRIVER_TALLY_BYTES", 0)
    monkeypatch.setattr(summing, "DRIVER_BYTES", 0)
    monkeypatch.setattr(limiting, "TRIAL_ROWS", 3)
    monkeypatch.setattr(slices, "SLICE_BYTES", 2000)
    baskets = random_baskets(3)
    options = {"chunks": 2} if miner is sm.Apriori else {}
    model = miner(min_count=3, kind="closed", exclude=["j"], **options).fit(frame_of(spark, baskets))
    assert itemsets_of(model) == naive.frequent_itemsets(baskets, 3, "closed", exclude=["j"])


def test_millions_of_distinct_items(spark):
    rare = F.concat(F.lit("sku-"), F.col("id"))
    baskets = spark.range(1_500_000).select(
        F.array(rare, F.concat(rare, F.lit("b")), F.when(F.col("id") % 3 == 0, "milk")).alias("items")
    )
    assert itemsets_of(sm.FPGrowth(min_count=2).fit(baskets)) == {("milk",): 500_000}


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_equal_giant_baskets_give_one_condensed_set(spark, kind):
    model = sm.FPGrowth(min_count=2, kind=kind).fit(frame_of(spark, [list(range(200))] * 3, kind="int"))
    assert itemsets_of(model) == {tuple(range(200)): 3}
    assert model.rules.where("confidence = 1 and lift = 1 and size(antecedent) = 199").count() == 200


@both_miners
def test_top_k_needs_no_support_and_survives_countless_ties(spark, miner):
    model = miner(top_k=203).fit(frame_of(spark, [list(range(200))] * 3, kind="int"))
    assert set(itemsets_of(model)) == {(item,) for item in range(200)} | {(0, 1), (0, 2), (0, 3)}
    assert model.summary["thresholds"]["min_count"] == 3


def test_an_answer_past_the_limit_is_refused(spark):
    giants = frame_of(spark, [list(range(200))] * 3, kind="int")
    with pytest.raises(sm.LimitError, match=r"more than 100,000,000 .* `max_length`"):
        sm.FPGrowth(min_count=2).fit(giants)
    assert sm.FPGrowth(min_count=2, max_length=2, max_itemsets=20_100).fit(giants).itemsets.count() == 20_100
    for miner in MINERS:
        with pytest.raises(sm.LimitError, match="more than 20,099"):
            miner(min_count=2, max_length=2, max_itemsets=20_099).fit(giants)


def test_son_candidates_do_not_depend_on_order_or_partitioning(spark):
    baskets = random_baskets(8, n=300)
    miner = sm.Apriori(min_count=20, chunks=4)
    shuffled, ordered = miner.fit(frame_of(spark, baskets, 17)), miner.fit(frame_of(spark, sorted(baskets)))
    expected = naive.frequent_itemsets(baskets, 20)
    assert itemsets_of(shuffled) == itemsets_of(ordered) == expected
    metrics = ordered.summary["metrics"]
    assert metrics == shuffled.summary["metrics"]
    assert metrics["chunks"] == 4
    assert 0 < metrics["false_candidates"] == metrics["candidates"] - len(expected)


def test_son_retries_with_fewer_chunks_when_a_giant_basket_floods_one(spark, monkeypatch):
    monkeypatch.setattr(son, "TRIAL_CANDIDATES", 1000)
    baskets = [list(range(60))] + [[item] for item in range(60)] * 2
    model = sm.Apriori(min_count=3, chunks=4).fit(frame_of(spark, baskets, kind="int"))
    assert itemsets_of(model) == {(item,): 3 for item in range(60)}
    assert model.summary["metrics"]["chunks"] == 2


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        (sm.FPGrowth, {"min_support": 0.15}),
        (sm.Apriori, {"min_support": 0.15, "chunks": 2}),
        (sm.FPGrowth, {"top_k": 9}),
    ],
)
def test_each_segment_is_mined_as_if_alone(spark, miner, options):
    segments = {
        ("north", 1): random_baskets(1, 200),
        ("north", None): random_baskets(2, 20),
        (None, 1): [["a", "z"]],
        ("empty", 2): [[]],
    }
    rows = [(*key, basket) for key, baskets in segments.items() for basket in baskets]
    frame = spark.createDataFrame(rows, "`the.region` string, week int, items array<string>")
    model = miner(by=["THE.region", "week"], **options).fit(frame)
    expected = {
        (*key, items): (count, count / len(baskets))
        for key, baskets in segments.items()
        for items, count in naive.frequent_itemsets(
            baskets, Fraction(str(options.get("min_support", 0))) * len(baskets), top_k=options.get("top_k")
        ).items()
    }
    assert model.itemsets.columns == ["the.region", "week", "items", "count", "support"]
    assert {(r[0], r[1], tuple(r[2])): (r[3], r[4]) for r in model.itemsets.collect()} == expected


@pytest.mark.parametrize(
    "baskets",
    [
        [["a", "b"]],
        [["a", "b"], ["a", "b", "c"], ["c"]],
        [[f"{column}={(row >> column) % 5 > 0}" for column in range(30)] for row in range(0, 1 << 30, 3_000_017)],
        [[f"giant{i}" for i in range(80)]] * 12 + [["a", "b"]] * 30 + [[]] * 2000,
    ],
    ids=["one", "tiny", "dense", "wholesale"],
)
def test_the_chosen_support_gives_neither_nothing_nor_a_flood(spark, baskets):
    model = sm.FPGrowth().fit(frame_of(spark, baskets))
    assert model.summary["thresholds"]["chosen_from_data"]
    assert 1 <= model.itemsets.where("size(items) > 1").count() <= 2000


def test_large_baskets_are_left_out_and_counted(spark):
    model = sm.FPGrowth(min_support=0.5, max_basket_size=2).fit(
        frame_of(spark, [["a", "b", "b"], ["a"], ["a", "b", "c"]])
    )
    assert itemsets_of(model) == {("a",): 2, ("b",): 1, ("a", "b"): 1}
    assert model.summary["counts"]["large_baskets"] == 1


@pytest.mark.parametrize("huge", [0, 400])
def test_many_small_segments_with_or_without_a_huge_one(spark, monkeypatch, huge):
    monkeypatch.setattr(sharding, "SMALL_ITEMS", 200)
    monkeypatch.setattr(item_counts, "DRIVER_TALLY_BYTES", 0)
    segments = {store: random_baskets(store, 20) for store in range(30)} | {None: random_baskets(99, 10 + huge)}
    frame = spark.createDataFrame(
        [(store, b) for store, own in segments.items() for b in own], "store int, items array<string>"
    )
    found = sm.FPGrowth(by="store", min_support=0.2, kind="closed").fit(frame).itemsets.collect()
    assert {(row.store, tuple(row.items)): row["count"] for row in found} == {
        (store, items): count
        for store, own in segments.items()
        for items, count in naive.frequent_itemsets(own, len(own) // 5, "closed").items()
    }


@both_miners
def test_copies_of_a_few_baskets_count_in_full(spark, miner):
    baskets = [list("abcd")] * 1001 + [list("cdef")] * 702 + [list("ag")] * 203 + random_baskets(4)
    model = miner(**({"chunks": 4} if miner is sm.Apriori else {})).fit(frame_of(spark, baskets))
    assert model.summary["thresholds"]["min_count"] == 10
    assert itemsets_of(model) == naive.frequent_itemsets(baskets, 10)
