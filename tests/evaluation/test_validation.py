import pytest
from sklearn.calibration import calibration_curve

import sparkmine as sm


@pytest.mark.parametrize(
    "month",
    ["id div 200", "add_months(date '2025-01-01', int(id div 200))", "format_string('2025-%02d', 1 + id div 200)"],
)
def test_the_latest_period_shows_a_pattern_that_has_turned(spark, month):
    frame = spark.range(2400).selectExpr(f"{month} as month", "id % 2 as x", "(id % 2 = 0) = (id < 1800) as label")
    learner = sm.DecisionTree(features="x")
    found = learner.validate(frame, "time", time="month")
    assert (found.method, found.rows, found.accuracy) == ("time", 600, 0)
    assert learner.validate(frame).accuracy > 0.7


@pytest.mark.parametrize("options", [{"method": "holdout"}, {"method": "kfold"}, {"time": "month"}], ids=str)
def test_a_group_stays_on_one_side(spark, options):
    frame = spark.range(4000).selectExpr("id div 10 as customer", "id % 10 as month")
    frame = frame.selectExpr(
        "*", "hash(customer) % 99 as x", "hash(customer, 1) % 99 as y", "hash(customer, 2) > 0 as label"
    )
    learner = sm.DecisionTree(features=["x", "y"])
    assert learner.validate(frame, **options).accuracy > 0.95
    assert learner.validate(frame, group="customer", **options).accuracy == pytest.approx(0.5, abs=0.13)


def test_a_time_that_cannot_be_ordered_is_refused(spark):
    frame = spark.range(99).selectExpr("if(id < 50, 'May', 'June') as month", "id % 3 as x", "id % 2 as label")
    with pytest.raises(sm.InputError, match="'May', which is no date"):
        sm.DecisionTree().validate(frame, time="month")
    with pytest.raises(sm.OptionError, match="go together"):
        sm.DecisionTree().validate(frame, "time")


@pytest.fixture(scope="module")
def tenths(spark):
    """At each x from 0 to 9, x + 0.5 of ten rows are positive."""
    return spark.range(2000).selectExpr("id % 10 as x", "id div 10 % 20 < 2 * (id % 10) + 1 as label")


@pytest.mark.parametrize("class_weight", [None, {True: 3}])
def test_costs_choose_the_cheapest_threshold_and_the_model_keeps_it(spark, tenths, tmp_path, class_weight):
    costs = {"miss": 4, "false_alarm": 1}
    options = {"positive": True, "pruning": "none", "smoothing": 0, "class_weight": class_weight}
    sm.DecisionTree(costs=costs, **options).fit(tenths, "none").save(tmp_path / "model")
    model = sm.load(spark, tmp_path / "model")
    cheapest = min(range(10), key=lambda cut: sum(4 * (x + 0.5) if x < cut else 9.5 - x for x in range(10)))
    assert {row.x for row in model.transform(tenths).where("prediction").collect()} == set(range(cheapest, 10))
    assert model.evaluate(tenths).confusion[1][0] == 20 * sum(x + 0.5 for x in range(cheapest))


def test_the_calibration_curve_is_scikit_learns(spark, tenths):
    model = sm.DecisionTree(positive=True, pruning="none", class_weight={True: 2}).fit(tenths)
    scored = model.transform(tenths).selectExpr("label", "probabilities['true'] as score").toArrow()
    seen, promised = calibration_curve(scored["label"], scored["score"], n_bins=10, strategy="quantile")
    assert model.evaluate(tenths).calibration == [
        pytest.approx([*pair], abs=1e-5) for pair in zip(promised, seen, strict=True)
    ]
