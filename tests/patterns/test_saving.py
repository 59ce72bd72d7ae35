import csv
import datetime
import json

import pytest
from chispa import assert_df_equality

import sparkmine as sm
from tests.naive import rules as naive
from tests.naive.itemsets import frequent_itemsets
from tests.patterns.cases import frame_of, hierarchy_of, random_baskets, rules_of

BASKETS = random_baskets(31, letters="abcdefg")


def same(left, right):
    assert_df_equality(left, right, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.parametrize("kind", ["all", "maximal"])
def test_a_loaded_model_makes_other_rules_without_the_data(spark, tmp_path, kind):
    sm.FPGrowth(min_count=5, kind=kind, min_confidence=0.9).fit(frame_of(spark, BASKETS)).save(tmp_path / "m [1]")
    loaded, itemsets = sm.load(spark, tmp_path / "m [1]"), frequent_itemsets(BASKETS, 5, kind)
    assert rules_of(loaded) == naive.rules(BASKETS, itemsets, 0.9)
    assert rules_of(loaded.with_rules(min_confidence=0.2)) == naive.rules(BASKETS, itemsets, 0.2)
    if kind == "maximal":
        with pytest.raises(sm.OptionError, match="Mine again"):
            _ = loaded.with_rules(max_consequent_length=2).rules
    with pytest.raises(sm.InputError, match="holds this run's input or model"):
        loaded.save(tmp_path / "m [1]", overwrite=True)


def test_segments_bins_and_hierarchy_survive_saving(spark, tmp_path):
    days = [datetime.date(2024, 1, 1), None]
    rows = [(days[n % 2], n, basket) for n, basket in enumerate(BASKETS)]
    frame = spark.createDataFrame(rows, "day date, age int, items array<string>")
    model = sm.Apriori(min_support=0.2, by="day", attributes="age", hierarchy=hierarchy_of(spark), max_length=3).fit(
        frame
    )
    model.save(tmp_path / "m")
    loaded = sm.load(spark, tmp_path / "m")
    same(loaded.itemsets, model.itemsets)
    same(loaded.segments, model.segments)
    same(loaded.with_rules(min_interest=1.1).rules, model.with_rules(min_interest=1.1).rules)
    assert loaded.transform(frame).collect() == model.transform(frame).collect()
    run = json.loads((tmp_path / "m" / "run.json").read_text())
    assert (run["format_version"], run["kind"], run["counts"]["baskets"]) == (2, "baskets", 60)


def test_an_empty_answer_saves_and_loads(spark, tmp_path):
    sm.FPGrowth(min_count=2).fit(frame_of(spark, [[]], kind="int")).save(tmp_path / "m", csv=True)
    loaded = sm.load(spark, tmp_path / "m")
    assert loaded.with_rules(min_lift=1).rules.count() == 0
    assert loaded.transform(frame_of(spark, [[1]], kind="int")).first().recommendations == []


def test_spreadsheet_files_keep_accents_and_formulas_as_text(spark, tmp_path):
    frame = spark.createDataFrame([("=1+1", ["=SUM(A1)", 'crème "brûlée"'])], ["@shop", "items"])
    sm.FPGrowth(min_count=1, by="@shop").fit(frame).save(tmp_path / "m", csv=True)
    assert (tmp_path / "m" / "rules.csv").read_bytes().startswith(b"\xef\xbb\xbfantecedent,")
    with (tmp_path / "m" / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
        header, first, _ = csv.reader(file)
    assert header[-1] == "'@shop"
    assert first == ["{=SUM(A1)}", '{crème "brûlée"}', "1", "1.0", "1.0", "1.0", "'=1+1"]
