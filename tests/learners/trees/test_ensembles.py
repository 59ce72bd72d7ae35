import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import ensemble, metrics

import sparkmine as sm
from sparkmine.learners.trees.boosting import stages
from sparkmine.learners.trees.boosting import training as boosting
from sparkmine.learners.trees.forest import training as forest


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({name: rng.integers(30, size=n) + 0.0 for name in "abc"})
    level = (rows.a - 15) * np.sin(rows.b / 5) / 5 + rows.c / 15 - 1
    return rows.assign(c=rows.c.where(rng.random(n) > 0.1)), level.to_numpy(), rng


def positives(model, rows):
    return np.array([each["true"] for each in model.transform(rows).probabilities])


@pytest.mark.parametrize("loss", ["squared", "poisson", "log"])
def test_boosting_takes_the_steps_of_scikit_learns(spark, loss):
    rows, level, rng = table(3000)
    label = {"squared": level + rng.normal(size=3000), "poisson": rng.poisson(20 * np.exp(level / 6))}.get(loss)
    label = level + rng.logistic(size=3000) > 0 if label is None else label
    ours = sm.GradientBoosting(loss=loss, trees=8, leaves=6, l2=0, min_leaf=1, feature_share=1).fit(
        rows.assign(label=label)
    )
    options = {"max_iter": 8, "max_leaf_nodes": 6, "min_samples_leaf": 1}
    if loss == "log":
        found = positives(ours, rows)
        expected = ensemble.HistGradientBoostingClassifier(**options).fit(rows, label).predict_proba(rows)[:, 1]
    else:
        theirs = ensemble.HistGradientBoostingRegressor(loss.replace("squared", "squared_error"), **options)
        found, expected = ours.transform(rows).prediction.to_numpy(), theirs.fit(rows, label).predict(rows)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("options", "share"), [({"loss": "absolute"}, 0.5), ({"quantile": 0.9}, 0.9)])
def test_a_quantile_has_its_share_of_new_rows_below_it(spark, options, share):
    rows, level, rng = table(6000)
    rows["label"] = level + rng.exponential(size=6000)
    scored = sm.GradientBoosting(**options).fit(rows[:4000]).transform(rows[4000:])
    assert (scored.label < scored.prediction).mean() == pytest.approx(share, abs=0.04)
    assert np.abs(scored.prediction - level[4000:] + np.log(1 - share)).mean() < 0.45


@pytest.mark.parametrize(
    "learner",
    [
        sm.GradientBoosting(loss="exponential"),
        sm.GradientBoosting(resample=0.5, row_share=0.7),
        sm.RandomForest(min_leaf=40, feature_share=0.6),
    ],
    ids=["AdaBoost", "resampled", "forest"],
)
def test_probabilities_come_near_the_true_ones(spark, learner):
    rows, level, rng = table(12_000)
    chances = 1 / (1 + np.exp(1.5 - level))
    model = learner.fit(rows.assign(label=rng.random(12_000) < chances)[:10_000])
    assert np.abs(positives(model, rows[10_000:]) - chances[10_000:]).mean() < 0.05


def test_text_of_thousands_of_values_helps_and_its_noise_does_not_mislead(spark):
    rng = np.random.default_rng(0)
    shop, noise = rng.integers(2000, size=(2, 24_000))
    level = 1.5 * rng.normal(size=2000)[shop]
    rows = pd.DataFrame(
        {"shop": shop.astype(str), "noise": noise.astype(str), "label": level + rng.logistic(size=24_000) > 0}
    )
    model, (train, test) = sm.GradientBoosting().fit(rows[:18_000]), (rows[:18_000], rows[18_000:])
    means = train.groupby("shop").label.agg(lambda own: (own.sum() + 1) / (len(own) + 2))
    assert model.evaluate(test).auc > metrics.roc_auc_score(test.label, test.shop.map(means).fillna(0.5)) - 0.01


@pytest.mark.parametrize(
    "learner", [sm.GradientBoosting(), sm.RandomForest(trees=20, min_leaf=20)], ids=["boosting", "forest"]
)
def test_a_large_table_is_sampled_alike_whatever_its_partitions(spark, monkeypatch, learner):
    monkeypatch.setattr(boosting, "WHOLE_ROWS", 0)
    monkeypatch.setattr(stages, "SAMPLE_ROWS", (8000, 8000))
    monkeypatch.setattr(forest, "TASK_BYTES", 400_000)
    rows, level, rng = table(60_000)
    chances = 1 / (1 + np.exp(3.5 - level))
    frame = spark.createDataFrame(pa.table(rows.assign(label=rng.random(60_000) < chances)))
    one, other = (positives(learner.fit(each), rows[:3000]) for each in (frame, frame.repartition(5)))
    assert list(one) == list(other)
    assert np.abs(one - chances[:3000]).mean() < 0.02


def test_out_of_bag_scores_tell_how_new_rows_will_do(spark, monkeypatch):
    monkeypatch.setattr(forest, "MOST_CELLS", 9 * 40 * 500)
    rows, level, rng = table(8000)
    rows["label"] = level + rng.normal(size=8000)
    model = sm.RandomForest(trees=40, feature_share=1).fit(rows[:4000])
    assert 40 * 200 < model.summary["counts"]["leaves"] <= 40 * 250
    assert model.out_of_bag["rmse"] == pytest.approx(model.evaluate(rows[4000:]).rmse, rel=0.05)
    assert model.out_of_bag["rmse"] > 1.1 * model.evaluate(rows[:4000]).rmse


def test_effects_follow_the_true_ones(spark):
    rows, _, rng = table(4000)
    rows = rows.assign(kind=rng.choice([*"xy"], 4000))
    model = sm.GradientBoosting().fit(rows.assign(label=rows.a + 8.5 * (rows.kind == "y")))
    effects = {(row.column, row.value): row.prediction for row in model.effects.collect()}
    assert list(model.importances)[:2] == ["a", "kind"]
    assert effects["kind", "y"] - effects["kind", "x"] == pytest.approx(8.5, abs=0.3)
    assert effects["a", "29"] - effects["a", "0"] == pytest.approx(29, abs=1)


@pytest.mark.parametrize("learner", [sm.GradientBoosting, sm.RandomForest])
@pytest.mark.parametrize(("rows", "x"), [(2, "id"), (60, "1")], ids=["two rows", "no use"])
def test_next_to_nothing_to_learn_from_still_gives_a_model(spark, tmp_path, learner, rows, x):
    frame = spark.range(rows).selectExpr(f"{x} as x", "id % 2 as label")
    learner().fit(frame).save(tmp_path / "model")
    scored = sm.load(spark, tmp_path / "model").transform(frame, reasons=2).collect()
    assert [sum(row.probabilities.values()) for row in scored] == pytest.approx([1] * rows)


PUBLIC = {
    "telco-churn.csv": ("Churn", ["customerID"], 0.850, 0.841),
    "amazon-access.csv": ("ACTION", [], 0.843, 0.836),
    "electricity.csv.gz": ("class", [], 0.886, 0.914),
    "magic.csv.gz": ("label", [], 0.938, 0.938),
    "hotel-bookings.csv.gz": ("is_canceled", ["reservation_status", "reservation_status_date"], 0.952, 0.962),
    "california.csv.gz": ("median_house_value", [], 48_335, 49_334),
    "diamonds.csv.gz": ("price", ["Unnamed: 0"], 536.9, 537.8),
    "bike-hour.csv.gz": ("cnt", ["instant", "dteday", "casual", "registered"], 49.3, 50.1),
}
"""The label, the columns to drop, and the score of LightGBM's and of scikit-learn's forest's defaults."""


@pytest.mark.slow
@pytest.mark.parametrize("file", PUBLIC)
def test_the_defaults_keep_up_with_the_peers_on_public_tables(spark, public_data, file):
    label, dropped, lightgbm, their_forest = PUBLIC[file]
    rows = pd.read_csv(public_data / "tables" / file, dtype=str if "amazon" in file else None, na_values=[" "])
    tested, task = rows.index % 4 == 3, "regression" if lightgbm > 1 else None
    boosted, bagged = (
        learner(label=label, exclude=dropped, task=task).fit(rows[~tested]).evaluate(rows[tested])
        for learner in (sm.GradientBoosting, sm.RandomForest)
    )
    print(file, *(each.rmse if task else each.auc for each in (boosted, bagged)))
    if task:
        assert (boosted.rmse < 1.01 * lightgbm, bagged.rmse < 1.02 * their_forest) == (True, True)
    else:
        assert (boosted.auc > lightgbm - 0.002, bagged.auc > their_forest - 0.005) == (True, True)
