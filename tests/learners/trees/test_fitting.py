import datetime
import decimal
import random
from dataclasses import asdict

import numpy as np
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import sparkmine as sm
from tests.learners.trees.cases import CATEGORICAL, frame_of, random_rows, shape_of
from tests.naive import tree as naive

ROWS = random_rows(2, 600)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio", "chi2"])
def test_any_partitioning_and_budget_give_the_naive_tree(spark, criterion):
    expected, tied = naive.grow(ROWS, CATEGORICAL, criterion, criterion != "gini", 3)
    assert not tied
    tables = []
    for partitions, memory_mb in ((1, 128), (17, 0.003)):
        miner = sm.DecisionTree(criterion=criterion, max_depth=3, pruning="none", memory_mb=memory_mb)
        model = miner.fit(frame_of(spark, ROWS).repartition(partitions))
        assert shape_of(model) == expected
        tables.append(model.nodes.collect())
    assert tables[0] == tables[1]


def test_features_are_counted_a_few_at_a_time_when_memory_is_short(spark):
    model = sm.DecisionTree(max_depth=2, pruning="none", memory_mb=0.0005).fit(frame_of(spark, ROWS))
    assert shape_of(model) == naive.grow(ROWS, CATEGORICAL, "gini", False, 2)[0]


def test_a_row_of_weight_three_equals_three_rows(spark):
    rng = random.Random(0)
    rows = [(rng.gauss(0, 1) + (label == "a"), colour, label, rng.randint(0, 3)) for (_, _, colour, _), label in ROWS]
    weighted = spark.createDataFrame(rows, "x double, colour string, label string, w int")
    repeated = weighted.withColumn("copy", F.explode(F.array_repeat(F.lit(0), "w"))).drop("w", "copy")
    assert (
        sm.DecisionTree(weight="w").fit(weighted).nodes.collect()
        == sm.DecisionTree().fit(repeated.repartition(5)).nodes.collect()
    )


@pytest.mark.parametrize("options", [{}, {"alpha": 0.004}, {"class_weight": "balanced"}])
def test_numbers_split_as_in_scikit_learn(spark, options):
    x, y = make_classification(3000, 5, flip_y=0.2, n_informative=3, n_classes=3, random_state=0)
    x = (x * 16).round() / 16
    theirs = DecisionTreeClassifier(
        max_depth=4, min_samples_leaf=40, ccp_alpha=options.get("alpha", 0), class_weight=options.get("class_weight")
    ).fit(x, y)
    frame = spark.createDataFrame(
        [(*row.tolist(), int(label)) for row, label in zip(x, y, strict=True)], [*"abcde", "label"]
    )
    model = sm.DecisionTree(max_depth=4, min_leaf=40, smoothing=0, **{"alpha": 0, **options}).fit(frame)
    found = np.array([[row.probabilities[name] for name in "012"] for row in model.transform(frame).collect()])
    assert found == pytest.approx(theirs.predict_proba(x))
    assert sorted(row.threshold for row in model.nodes.collect() if row.feature) == sorted(
        theirs.tree_.threshold[theirs.tree_.feature >= 0]
    )
    assert [model.importances[name] for name in "abcde"] == pytest.approx(theirs.feature_importances_)


def awkward_table(spark):
    rng = random.Random(3)

    def gappy(value):
        return None if rng.random() < 0.1 else value

    names = ["it's", "back\\slash", "${env:HOME}", "'); DROP TABLE x; --", "二", "new\nline"]
    rows = [
        (
            gappy(rng.choice([rng.random(), rng.random(), float("nan"), float("inf")])),
            gappy(decimal.Decimal(rng.randrange(1000)) / 100),
            gappy(rng.choice(names)),
            gappy(rng.random() < 0.5),
            gappy(datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(60))),
            gappy(datetime.datetime(2024, 1, 1) + datetime.timedelta(seconds=rng.randrange(9999))),
            gappy(rng.choice([10, 200, 3000])),
            gappy(rng.choice([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1), datetime.date(2022, 1, 1)])),
        )
        for _ in range(700)
    ]
    schema = (
        "`a.b` float, `pri``ce` decimal(6,2), `select` string, flag boolean, "
        "day date, at timestamp, code int, label date"
    )
    return spark.createDataFrame(rows, schema)


def test_raw_columns_predict_alike_in_transform_in_sql_and_after_saving(spark, tmp_path):
    frame = awkward_table(spark)
    model = sm.DecisionTree(categorical="code", pruning="none", max_depth=9).fit(frame)
    assert len(model.tree.features) == 7
    assert model.summary["counts"]["unlabelled_rows"] == frame.where("label is null").count()
    new = frame.union(frame.withColumn("select", F.lit("unseen")).withColumn("code", F.lit(7)))
    scored = model.transform(new)
    assert scored.columns == [*new.columns, "prediction", "probabilities", "rule"]
    rows = scored.collect()
    new.createOrReplaceTempView("awkward")
    assert [row[0] for row in spark.sql(f"SELECT {model.to_sql()} FROM awkward").collect()] == [
        row.prediction for row in rows
    ]
    covered = model.transform(frame.where("label is not null")).groupBy("rule").count()
    assert dict(map(tuple, covered.collect())) == {row.rule: row.rows for row in model.rules.collect()}

    model.save(tmp_path / "tree")
    loaded = sm.load(spark, tmp_path / "tree")
    assert [row[-3:] for row in loaded.transform(new).collect()] == [row[-3:] for row in rows]
    assert (loaded.to_sql(), loaded.to_text(), loaded.importances) == (
        model.to_sql(),
        model.to_text(),
        model.importances,
    )


def test_rules_merge_their_conditions(spark):
    rows = [(x, "mid" if x is None or 3 <= x <= 5 else "out") for x in [*range(9), None]] * 20
    model = sm.DecisionTree(label="band").fit(spark.createDataFrame(rows, "x int, band string"))
    assert sorted(row.rule for row in model.rules.collect()) == [
        "IF (2.5 < x <= 5.5 or missing) THEN band = mid",
        "IF x <= 2.5 THEN band = out",
        "IF x > 5.5 THEN band = out",
    ]


@pytest.mark.parametrize("pruning", ["cost_complexity", "pessimistic", "reduced_error"])
def test_pruning_drops_noise_and_keeps_the_signal(spark, pruning):
    rng = random.Random(0)
    rows = [(x, rng.random(), (x > 0.5) != (rng.random() < 0.05)) for x in (rng.random() for _ in range(2000))]
    frame = spark.createDataFrame(rows, ["x", "noise", "label"])
    # Held-out rows judge a split by chance too, so the middle of three seeds counts.
    models = [sm.DecisionTree(pruning=pruning, seed=seed).fit(frame) for seed in range(3)]
    model = sorted(models, key=lambda each: each.summary["counts"]["leaves"])[1]
    assert 2 <= model.rules.count() <= 12 < sm.DecisionTree(pruning="none").fit(frame).rules.count() / 10
    assert model.nodes.first().threshold == pytest.approx(0.5, abs=0.01)


def test_a_clean_table_of_many_classes_gets_a_deep_tree(spark):
    frame = spark.range(5200).selectExpr(
        "id % 26 as a", "id % 7 as b", "chr(65 + (id % 26 + id % 7 div 4) % 26) as label"
    )
    assert sm.DecisionTree().fit(frame).evaluate(frame).accuracy == 1


def test_many_categories_work_and_ids_are_left_out(spark):
    frame = spark.range(600_000).selectExpr(
        "id as customer_id", "concat('c', id) as key", "concat('z', id % 20000) as zip", "hash(id % 20000) > 0 as label"
    )
    model = sm.DecisionTree().fit(frame)
    assert model.summary["identifiers"] == ["customer_id", "key"]
    assert model.evaluate(frame).accuracy == 1
    assert model.summary["counts"]["leaves"] == 2


def test_an_rdd_gives_an_rdd(spark):
    rdd = spark.sparkContext.parallelize([Row(x=None, y=0)] * 5 + [Row(x=n / 2, y=int(n > 20)) for n in range(40)], 9)
    scored = sm.DecisionTree(label="y").fit(rdd).transform(rdd).collect()
    assert [row.prediction for row in scored] == [row.y for row in scored] == [0] * 26 + [1] * 19


def test_an_rdd_is_scored_as_its_dataframe_is(spark):
    frame = spark.range(300).selectExpr(
        "nullif(id % 7, 0) as n",
        "chr(97 + id % 3) as kind",
        "decimal(id % 5) as price",
        "id % 7 + id % 3 + id % 5 > 6 as y",
    )
    model = sm.DecisionTree(label="y").fit(frame)
    assert model.transform(frame.rdd).collect() == model.transform(frame).collect()
    assert model.transform(frame.rdd.map(Row.asDict)).collect() == model.transform(frame).collect()
    with pytest.raises(sm.InputError, match="needs the column 'kind'"):
        model.transform(frame.drop("kind").rdd)
    assert model.transform(frame.rdd).map(lambda row: row.probabilities.pop("true")).count() == 300


def test_an_rdd_is_judged_as_its_dataframe_is(spark):
    model = sm.DecisionTree(label="y").fit(spark.range(300).selectExpr("id % 10 as x", "int(id % 10 > 4) as y"))
    # The first task sees no label at all, and the class 2 is new.
    rows = [Row(Y=None, x=None)] * 10 + [Row(Y=n % 3, x=n % 10) for n in range(30)]
    rdd = spark.sparkContext.parallelize(rows, 4)
    judged = model.evaluate(rdd)
    assert judged.accuracy == pytest.approx(sum(n % 3 == (n % 10 > 4) for n in range(30)) / 30)
    assert repr(asdict(judged)) == repr(asdict(model.evaluate(spark.createDataFrame(rows, "Y int, x long"))))
    with pytest.raises(sm.InputError, match="held numbers in training, but here it has 'no'"):
        model.evaluate(rdd.map(lambda row: Row(y="no", x=row.x)))


def test_resampling_is_corrected_back_to_the_true_share(spark):
    frame = spark.range(20_000).selectExpr("id % 2 as x", "id % 100 in (0, 1, 3, 5, 7) as label")
    assert sm.resample(frame, "label", 0.5).frame.groupBy("label").count().collect()[0]["count"] in (999, 1000, 1001)
    model = sm.DecisionTree(resample=0.5).fit(frame)
    assert model.summary["counts"]["rows"] == pytest.approx(2000, abs=1)
    assert sorted(row.probabilities["true"] for row in model.rules.collect()) == pytest.approx([0.02, 0.08], abs=0.003)


def test_trends_are_features_of_the_saved_model(spark):
    months = [f"m{n}" for n in range(6)]
    one = spark.createDataFrame(
        [(100, 100, 100, 90, 60, 20), (None, 5, None, None, 11, None), (None,) * 5 + (1,)], months
    )
    assert [row[-2:] for row in sm.add_trends(one, {"use": months}).collect()] == [
        pytest.approx((78.3333, -15.1429), abs=1e-4),
        (8, 2),
        (1, None),
    ]
    assert sm.add_trends(one, {"use": months}, [1, 1, 1, 2, 3, 4]).first().use_slope == pytest.approx(
        -18.3827, abs=1e-4
    )

    frame = spark.range(300).selectExpr("id % 31 as a", "id % 17 as b", "id % 31 > id % 17 as label")
    model = sm.DecisionTree(trends={"use": ["a", "b"]}).fit(frame)
    assert model.importances["use_slope"] == 1
    scored = model.transform(frame)
    assert scored.columns[:4] == ["a", "b", "label", "prediction"]
    assert scored.where(f"prediction = label and label = {model.to_sql()}").count() == 300


def test_a_table_with_nothing_to_split_on_gives_one_leaf(spark, tmp_path):
    frame = spark.createDataFrame([(1, "a"), (1, "a"), (1, "b")], ["x", "label"])
    sm.DecisionTree().fit(frame).save(tmp_path / "tree")
    assert {row.prediction for row in sm.load(spark, tmp_path / "tree").transform(frame).collect()} == {"a"}


def test_bad_input_gets_its_cause(spark):
    frame = frame_of(spark, ROWS)
    for options, data, message in [
        ({"label": "labl"}, frame, "Did you mean 'label'"),
        ({}, frame.where("label = 'a'"), "Every row has the `label` 'a'"),
        ({}, frame.limit(0), "no rows"),
        (
            {"label": "id", "task": "classification"},
            spark.range(5000).selectExpr("id", "id % 3 as x"),
            "more than 1,000 distinct",
        ),
        ({}, frame.withColumn("tags", F.array("n")), "'tags', which is array<int>"),
        ({"weight": "x"}, frame, "`weight` must be from 0"),
        ({"class_weight": {"c": 2}}, frame, "names the class 'c'"),
    ]:
        with pytest.raises(sm.InputError, match=message):
            sm.DecisionTree(**options).fit(data)
    model = sm.DecisionTree(features=["x", "colour"], pruning="none").fit(frame)
    with pytest.raises(sm.InputError, match="needs the column 'x'"):
        model.transform(frame.drop("x"))
    with pytest.raises(sm.InputError, match="'x' held number values in training, but here it is string"):
        model.transform(frame.withColumn("x", F.col("x").cast("string")))


def test_no_leaf_predicts_against_its_own_rows(spark):
    model = sm.DecisionTree(pruning="none", smoothing=25).fit(frame_of(spark, random_rows(1, 600, "abc")))
    for row in model.rules.collect():
        assert row.shares[row.prediction] == max(row.shares.values())
        assert row.probabilities[row.prediction] == max(row.probabilities.values())


def test_trees_that_share_passes_equal_one_grown_alone(spark):
    miner, frame = sm.DecisionTree(max_depth=3, pruning="none", memory_mb=0.003), frame_of(spark, ROWS)
    together = miner.fit(frame, "kfold", folds=3)
    assert shape_of(together) == naive.grow(ROWS, CATEGORICAL, "gini", False, 3)[0]
    assert together.validation == sm.DecisionTree(max_depth=3, pruning="none").validate(frame, "kfold", folds=3)
