"""What users hand to a miner, good and bad."""

import pytest

import sparkmine as sm
from tests.patterns.cases import frame_of, itemsets_of


def test_rows_become_baskets_and_keyless_rows_are_reported(spark):
    rows = [("x", 1, "b"), ("x", 1, "a"), ("x", 1, "a"), ("y", 1, "a"), ("y", 2, None), (None, 1, "a"), (None, 1, "b")]
    sales = spark.createDataFrame(rows, "store string, `No.` int, what string")
    baskets = sm.to_baskets(sales, basket=["Store", "no."], item="what")
    assert sorted(map(tuple, baskets.where("items is not null").collect())) == [
        ("x", 1, ["a", "b"]),
        ("y", 1, ["a"]),
        ("y", 2, []),
    ]
    counts = sm.FPGrowth(min_count=1).fit(baskets).summary["counts"]
    assert (counts["baskets"], counts["null_baskets"]) == (3, 2)


def test_a_kept_column_must_not_vary_within_a_basket(spark):
    sales = spark.createDataFrame([(1, "a", "FR"), (1, "b", "DE")], ["id", "what", "land"])
    with pytest.raises(sm.InputError, match="'land' has several values in one basket, such as DE and FR"):
        sm.FPGrowth(attributes="land").fit(sm.to_baskets(sales, basket="id", item="what", keep="land"))


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ([30, 40], {"age=(-inf, 30)": 4, "age=[30, 40)": 2, "age=[40, inf)": 2}),
        ("width:2", {"age=(-inf, 50)": 7, "age=[50, inf)": 1}),
        ("frequency:2", {"age=(-inf, 30)": 4, "age=[30, inf)": 4}),
        ("none", {"age=10": 2, "age=20.5": 1, "age=29": 1, "age=30": 1, "age=39": 1, "age=40": 1, "age=90": 1}),
    ],
)
def test_attributes_become_items(spark, method, expected):
    ages = [10.0, 10.0, 20.5, 29.0, 30.0, 39.0, 40.0, 90.0, None, float("nan")]
    people = spark.createDataFrame([(age, "France", n % 2) for n, age in enumerate(ages)], ["age", "Country", "member"])
    model = sm.FPGrowth(min_count=1, max_length=1, attributes=["age", "country", "member"], bins={"age": method}).fit(
        people
    )
    found = {items[0]: count for items, count in itemsets_of(model).items()}
    assert found == expected | {"Country=France": 10, "member=0": 5, "member=1": 5}


def test_attributes_stand_beside_items(spark):
    frame = spark.createDataFrame([([7], True), ([7, 8], None)], "items array<int>, churn boolean")
    model = sm.FPGrowth(min_count=1, attributes="churn", consequent="churn=true", max_basket_size=1).fit(frame)
    assert [(row.antecedent, row.consequent) for row in model.rules.collect()] == [(["7"], ["churn=true"])]


def test_an_item_named_like_its_category_stays_apart(spark):
    groups = spark.createDataFrame([("Coffee", "Coffee"), ("Mocha", "Coffee")], ["item", "category"])
    model = sm.FPGrowth(min_count=1, hierarchy=groups).fit(frame_of(spark, [["Coffee"], ["Mocha"]]))
    assert itemsets_of(model) == {("Coffee",): 1, ("Mocha",): 1, ("category=Coffee",): 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 0}, "`min_support` must be above 0"),
        ({"min_support": 5}, "5% is 0.05"),
        ({"min_count": 2.7}, "`min_count` must be a whole number"),
        ({"min_confidence": float("nan")}, "must be a number"),
        ({"kind": "open"}, "one of all, closed, maximal"),
        ({"measures": ["levrage"]}, "Did you mean 'leverage'"),
        ({"max_value": 3}, "need `item_values`"),
        ({"min_length": 3, "max_length": 2}, "at least `min_length`"),
        ({"bins": {"age": [3, 2]}}, "ascending edges"),
        ({"bins": {"age": 5}}, "`bins` must be"),
        ({"min_interest": 1.1}, "needs a `hierarchy`"),
    ],
)
def test_bad_options_are_refused_without_spark(options, message):
    with pytest.raises(sm.OptionError, match=message):
        sm.FPGrowth(**options)


def test_bad_input_gets_its_cause(spark):
    milk = frame_of(spark, [["whole milk", "tea"]])
    rdd, table = spark.sparkContext.parallelize, spark.createDataFrame
    for options, data, message in [
        ({"items": "itms"}, milk, "no column 'itms'. Did you mean 'items'"),
        ({}, frame_of(spark, [[1.5]], kind="double"), "arrays of text or integers"),
        ({}, frame_of(spark, []), "no baskets"),
        ({}, frame_of(spark, [None]), "no baskets: 1 are null"),
        ({}, rdd(["a b c"]), "one list for each basket"),
        ({}, rdd([["a"], [1]], 2), "mix text and integer"),
        ({}, [["a"]], "DataFrame, or an RDD"),
        ({"must_include": "whole mlk"}, milk, "`must_include` names 'whole mlk'.* Did you mean 'whole milk'"),
        ({"item_values": table([("tea", 1.0)]), "max_value": 2}, milk, "no value for 1 .* 'whole milk'"),
        ({"item_values": table([("tea", -1.0)]), "max_value": 2}, milk, "gives 'tea' a value"),
        ({"hierarchy": table([("a", "b"), ("b", "c"), ("c", "a")])}, milk, "cycle: each of 'a', 'b', 'c'"),
    ]:
        with pytest.raises(sm.InputError, match=message):
            sm.FPGrowth(**options).fit(data)


def test_quantity_leaves_out_returns(spark):
    rows = [(1, "a", 2), (1, "b", -1), (1, "c", None), (1, "d", 0), (2, "a", -2)]
    sales = spark.createDataFrame(rows, "id int, what string, Qty int")
    assert list(map(tuple, sm.to_baskets(sales, basket="id", item="what", quantity="qty").collect())) == [
        (1, ["a", "c"])
    ]
    with pytest.raises(sm.InputError, match="`quantity` must be a number, but 'what' is string"):
        sm.to_baskets(sales, basket="id", item="qty", quantity="what")
