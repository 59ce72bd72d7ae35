import pytest
from pyspark.sql import functions as F

import sparkmine as sm


def test_the_textbook_tree(spark, public_data):
    frame = sm.read_table(spark, public_data / "tables" / "buys-computer.csv")
    options = {"label": "class_buy_computer", "pruning": "none"}
    for name, figures in {
        "age": (0.2467, 0.1564),
        "income": (0.0292, 0.0188),
        "student": (0.1518, 0.1518),
        "credit_rating": (0.0481, 0.0488),
    }.items():
        root = sm.DecisionTree(features=name, criterion="gain_ratio", **options).fit(frame).nodes.first()
        assert (root.gain, root.score) == pytest.approx(figures, abs=1e-4)
    model = sm.DecisionTree(exclude="RID", criterion="entropy", **options).fit(frame)
    assert sorted(
        row.rule.removeprefix("IF ").replace(" THEN class_buy_computer =", ":") for row in model.rules.collect()
    ) == [
        "age = middle_aged: yes",
        "age = senior AND credit_rating = excellent: no",
        "age = senior AND credit_rating = fair: yes",
        "age = youth AND student = no: no",
        "age = youth AND student = yes: yes",
    ]
    assert model.evaluate(frame).accuracy == 1
    assert sum(row.gain * sum(row.counts) for row in model.nodes.collect() if row.feature) / 14 == pytest.approx(
        0.9403, abs=1e-4
    )


def train_and_test(spark, folder, name):
    frame = sm.read_table(spark, folder / name)
    if name == "adult.data":
        return frame, sm.read_table(spark, folder / "adult.test").withColumn("c15", F.rtrim("c15", F.lit(".")))
    rows = frame.collect()
    return (
        spark.createDataFrame([row for n, row in enumerate(rows) if (n % 4 == 3) == side], frame.schema)
        for side in (False, True)
    )


@pytest.mark.parametrize(
    ("name", "label", "accuracy", "auc"),
    [
        ("telco-churn.csv", "Churn", 0.79, 0.83),
        ("adult.data", "c15", 0.855, 0.9),
        ("amazon-access.csv", "ACTION", 0.945, 0.79),
        ("mushrooms.csv", "type", 0.999, 0.999),
    ],
)
def test_default_trees_are_as_good_as_tuned_ones(spark, public_data, name, label, accuracy, auc):
    train, test = train_and_test(spark, public_data / "tables", name)
    model = sm.DecisionTree(label=label, categorical=train.columns[1:] if label == "ACTION" else ()).fit(train)
    found = model.evaluate(test)
    print(name, found.accuracy, found.auc, model.summary["counts"], model.summary["metrics"])
    assert found.accuracy >= accuracy
    assert found.auc >= auc
    assert label != "Churn" or model.summary["counts"]["leaves"] < 100


def test_each_printed_rule_agrees_with_its_counts(spark, public_data):
    frame = sm.read_table(spark, public_data / "tables" / "hotel-bookings.csv.gz")
    model = sm.DecisionTree(label="is_canceled", exclude=["reservation_status", "reservation_status_date"]).fit(frame)
    assert [row.rule for row in model.rules.collect() if row.shares[str(row.prediction)] < 0.5] == []
