import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sparkmine as sm


def houses(n=3000, offset=0.0):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.integers(40, size=n) for name in "abc"} | {"w": rng.integers(1, 4, size=n)})
    return rows.assign(label=offset + rows.a * np.sin(rows.b / 4) + rng.normal(size=n))


@pytest.mark.parametrize(("memory_mb", "offset"), [(128, 0), (0.01, 1e9)], ids=["in a task", "in passes"])
def test_the_tree_equals_scikit_learns(spark, memory_mb, offset):
    rows = houses(offset=offset)
    model = sm.DecisionTree(weight="w", max_depth=5, alpha=0.3, memory_mb=memory_mb).fit(rows)
    theirs = DecisionTreeRegressor(max_depth=5, ccp_alpha=0.3).fit(rows[[*"abc"]], rows.label - offset, rows.w)
    scored = model.transform(rows)
    assert list(scored.columns[5:]) == ["prediction", "rule"]
    assert list(scored.prediction - offset) == pytest.approx(theirs.predict(rows[[*"abc"]]), abs=1e-5)
    assert list(model.importances.values())[:2] == pytest.approx(sorted(theirs.feature_importances_)[:0:-1], abs=1e-6)


def test_measures_sql_and_a_saved_model_agree(spark, tmp_path):
    rows = houses().assign(kind=lambda rows: rows.c.map(lambda c: "xyz"[c % 3]))
    frame = spark.createDataFrame(pa.table(rows.assign(label=rows.label + 9 * (rows.kind == "y"))))
    sm.DecisionTree(exclude=["w", "c"]).fit(frame).save(tmp_path / "model")
    model = sm.load(spark, tmp_path / "model")
    scored = model.transform(frame).selectExpr("label", "prediction", f"{model.to_sql()} as sql").toArrow().to_pandas()
    found, pair = model.evaluate(frame), (scored.label, scored.prediction)
    assert list(scored.sql) == list(scored.prediction)
    assert (found.rmse, found.mae, found.r2, found.baseline["rmse"]) == pytest.approx(
        (
            metrics.root_mean_squared_error(*pair),
            metrics.mean_absolute_error(*pair),
            metrics.r2_score(*pair),
            np.std(pair[0]),
        )
    )
    assert 0.85 < model.validation.r2 < found.r2
    assert "Residuals" in (tmp_path / "model" / "report.html").read_text()


def test_pruning_by_held_out_rows_cuts_noise_away(spark):
    rows = houses().assign(label=lambda rows: 10.0 * (rows.a > 20) + np.random.default_rng(1).normal(size=len(rows)))
    assert len(sm.DecisionTree().fit(rows).tree.leaves) == 2
    assert len(sm.DecisionTree(pruning="reduced_error").fit(rows).tree.leaves) < len(rows) / 6


@pytest.mark.parametrize(
    ("label", "options", "task"),
    [
        ("id % 20 / 3", {}, "classification"),
        ("id % 21 / 3", {}, "regression"),
        ("id % 1001", {}, "regression"),
        ("string(id % 30)", {}, "classification"),
        ("id % 3", {"task": "regression"}, "regression"),
        ("id % 30", {"task": "classification"}, "classification"),
        ("id % 30", {}, "Set `task`"),
        ("string(id % 3)", {"task": "regression"}, "needs a numeric"),
        ("id % 3", {"task": "regression", "criterion": "chi2"}, "`criterion` is for classes"),
        ("if(id = 0, double('inf'), id / 7)", {}, "infinite"),
    ],
)
def test_the_label_tells_the_task(spark, label, options, task):
    frame, learner = (
        spark.range(2200).selectExpr("id % 7 as x", f"{label} as label"),
        sm.DecisionTree(alpha=0, **options),
    )
    if task in ("classification", "regression"):
        assert learner.fit(frame).task == task
    else:
        with pytest.raises(sm.SparkmineError, match=task):
            learner.fit(frame)


def test_a_column_that_gives_an_amount_away_is_named(spark):
    model = sm.DecisionTree(alpha=1).fit(houses().assign(tax=lambda rows: rows.label / 5))
    assert list(model.summary["giveaways"]["label"]) == ["tax"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_the_default_pruning_keeps_up_with_a_tuned_tree_on_many_classes(spark, seed):
    x, y = make_classification(
        12_000, 12, n_informative=9, n_classes=26, n_clusters_per_class=1 + seed, class_sep=2, random_state=seed
    )
    rows = pd.DataFrame(x.round(1), columns=[*"abcdefghijkl"]).assign(label=y)
    tuned = GridSearchCV(DecisionTreeClassifier(random_state=0), {"min_samples_leaf": [1, 2, 4, 8, 16]}, cv=3)
    bar = tuned.fit(x[:9000].round(1), y[:9000]).score(x[9000:].round(1), y[9000:])
    assert sm.DecisionTree(task="classification").fit(rows[:9000]).evaluate(rows[9000:]).accuracy > bar - 0.01
