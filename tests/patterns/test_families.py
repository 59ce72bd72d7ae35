"""Families of rules, and the descriptions and values beside items."""

import csv
import json
import random

import pytest

import sparkmine as sm
from tests.naive import rules as naive
from tests.patterns.cases import frame_of, itemsets_of, random_baskets

HERBS = ["basil", "chives", "mint", "sage", "thyme"]


def shop():
    """Herbs come as a set, and tea with cups. Most baskets of either kind, or of none, hold a bag."""
    rng = random.Random(0)
    herbs = [[herb for herb in HERBS if rng.random() < 0.93] for _ in range(60)]
    baskets = [*herbs, *[["cup", "tea"]] * 150, *[["tea"]] * 50, *[["milk"]] * 740]
    return [[*basket, "bag"] if n % 5 < 3 else basket for n, basket in enumerate(baskets)]


SHOP = shop()


@pytest.mark.parametrize("options", [{}, {"max_length": 2}, {"kind": "closed"}])
def test_permutations_of_one_story_are_one_family(spark, options):
    model = sm.FPGrowth(never_recommend="bag", **options).fit(frame_of(spark, SHOP))
    tea, herbs = model.families.collect()
    assert (tea.family_rank, tea.antecedent, tea.consequent, tea["count"], tea.n_rules) == (1, ["cup"], ["tea"], 150, 2)
    assert tea.excess_baskets == pytest.approx(150 - 150 * 200 / 1000)
    rules = naive.rules(SHOP, itemsets_of(model))
    assert model.rules.count() == len(rules)
    assert (sorted(herbs["items"]), herbs.n_rules) == (
        HERBS,
        sum({*left, *right} <= set(HERBS) for left, right in rules),
    )


def test_each_rule_beyond_chance_is_in_one_family_whatever_the_partitioning(spark):
    baskets = random_baskets(7, n=400)
    model = sm.FPGrowth(min_count=12).fit(frame_of(spark, baskets))
    families = model.families.collect()
    assert sm.FPGrowth(min_count=12).fit(frame_of(spark, baskets[::-1], 5)).families.collect() == families
    excess = [both - a * c / 400 for both, a, c in naive.rules(baskets, itemsets_of(model)).values()]
    assert sum(row.n_rules for row in families) == sum(each > 1e-9 for each in excess) > 3 * len(families)
    assert families[0].excess_baskets == pytest.approx(max(excess))
    assert [row.excess_baskets for row in families] == sorted((row.excess_baskets for row in families), reverse=True)


def test_names_and_values_reach_every_result_and_are_saved(spark, tmp_path):
    names = spark.createDataFrame([("tea", "Earl Grey "), ("tea", "damaged"), ("tea", "Earl Grey"), ("cup", None)])
    prices = spark.createDataFrame([(item, 10.0) for item in HERBS] + [(i, 1.5) for i in ("tea", "cup", "milk", "bag")])
    model = sm.FPGrowth(item_names=names, item_values=prices, never_recommend="bag").fit(frame_of(spark, SHOP))
    model.save(tmp_path / "m", csv=True)
    for each in (model, sm.load(spark, tmp_path / "m")):
        for families in (each.families, each.with_rules(min_lift=2).families):
            herbs, tea = families.collect()
            assert (herbs.excess_value, tea.excess_value) == pytest.approx(
                (10 * (len(herbs.antecedent) + 1) * herbs.excess_baskets, 3 * 120)
            )
            assert (tea.antecedent_names, tea.consequent_names) == ([None], ["Earl Grey"])
        assert each.itemsets.where("items = array('cup', 'tea')").first().item_names == [None, "Earl Grey"]
        assert each.rules.where("consequent = array('tea')").first().consequent_names == ["Earl Grey"]
        offered = each.transform(frame_of(spark, [["cup"]]), top=20).first().recommendations
        assert (offered[0].item, offered[0].name) == ("tea", "Earl Grey")
        assert "bag" not in [entry.item for entry in offered]
    assert "Earl Grey (tea)" in (tmp_path / "m" / "report.html").read_text()
    with (tmp_path / "m" / "families.csv").open(encoding="utf-8-sig") as file:
        assert [row["consequent_names"] for row in csv.DictReader(file)][1] == "{Earl Grey}"


def test_the_job_leads_with_families_and_points_out_returns(job, spark, tmp_path):
    rows = [(n, item, item.upper(), 1, 2.5) for n, basket in enumerate(SHOP) for item in basket]
    rows += [(f"C{n}", item, "", -1, 2.5) for n in range(30) for item in ("milk", "tea")]
    with (tmp_path / "sales.csv").open("w") as file:
        csv.writer(file).writerows([("Invoice", "Code", "Description", "Qty", "Price"), *rows])
    common = "baskets", "--input", tmp_path / "sales.csv", "--basket", "invoice", "--item", "code"
    status, out, err = job(*common, "--output", tmp_path / "raw")
    assert status == 0, err
    assert "Qty is negative in 60 rows, which were mined as sales. Set --quantity to leave them out." in out
    assert "Qty is negative in 60 rows" in (tmp_path / "raw" / "report.html").read_text()

    flags = "--quantity", "qty", "--item-names", "description", "--item-values", "price", "--never-recommend", "bag"
    status, out, err = job(*common, *flags, "--output", tmp_path / "clean")
    assert status == 0, err
    assert all(text in out for text in ("1,000 baskets", "60 rows were left out", "2 families", "CUP (cup)", " 600 "))
    run = json.loads((tmp_path / "clean" / "run.json").read_text())
    assert (run["options"]["item_names"], run["input"]["quantity"], run["counts"]["families"]) == (
        "description",
        "qty",
        2,
    )
    assert (
        "Did you mean 'Description'? (--item-names)"
        in job(*common, "--item-names", "descripton", "--output", tmp_path / "x")[2]
    )
