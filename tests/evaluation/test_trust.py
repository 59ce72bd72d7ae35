"""What lets a reader trust a score: baselines, a validation, and a word on columns that give the label away."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import dummy, metrics

import sparkmine as sm
from sparkmine.evaluation import giveaways


@pytest.fixture
def bookings():
    rng = np.random.default_rng(0)
    lead = rng.normal(size=4000)
    cancelled = (lead + rng.normal(size=4000) > 1).astype(int)
    return pd.DataFrame(
        {
            "lead": lead,
            "guest": [f"guest {n}" for n in rng.integers(3500, size=4000)],
            "status": np.where(cancelled, rng.choice(["cancelled", "no show"], 4000), "checked out"),
            "refund": cancelled * 100 + rng.random(4000) * 100,
            "reason": np.where(cancelled, rng.random(4000), np.nan),
            "cancelled": cancelled,
        }
    )


def test_baselines_equal_those_of_guessing(spark, bookings):
    table = bookings[["lead", "cancelled"]]
    model = sm.DecisionTree(label="cancelled").fit(table)
    truth, predicted = table.cancelled, model.transform(table).prediction
    # Each prediction beside each truth is what guessing gives on average.
    every_truth, every_guess = np.repeat(truth, 2), np.tile([0, 1], len(truth))
    weights = np.where(every_guess, predicted.mean(), 1 - predicted.mean())
    expected = metrics.precision_recall_fscore_support(every_truth, every_guess, average=None, sample_weight=weights)
    assert model.evaluate(table).baseline == pytest.approx(
        {
            "accuracy": dummy.DummyClassifier().fit(table, truth).score(table, truth),
            "precision": expected[0][1],
            "recall": expected[1][1],
            "specificity": expected[1][0],
            "f_beta": expected[2][1],
            "auc": 0.5,
        }
    )


@pytest.mark.parametrize("driver_bytes", [giveaways.DRIVER_BYTES, 0])
def test_the_fit_and_describe_name_each_column_that_gives_the_label_away(spark, bookings, monkeypatch, driver_bytes):
    monkeypatch.setattr(giveaways, "DRIVER_BYTES", driver_bytes)
    for result in sm.DecisionTree(label="cancelled").fit(bookings), sm.describe(bookings, label="cancelled"):
        assert result.summary["giveaways"] == {
            "cancelled": pytest.approx({"status": 1, "refund": 1, "reason": 1}, abs=0.002)
        }
    assert sm.describe(bookings).summary["giveaways"] == {"cancelled": {"status": 1}}
    honest = sm.DecisionTree(label="cancelled", features=["lead", "guest"]).fit(bookings)
    assert (honest.summary["giveaways"], honest.page().warning) == ({}, "")


@pytest.mark.parametrize("arguments", [["tree", "--label", "is_canceled"], ["describe"]], ids=["tree", "describe"])
def test_the_jobs_lead_with_the_reservation_status(job, public_data, tmp_path, arguments):
    status, out, err = job(
        *arguments, "--input", public_data / "tables" / "hotel-bookings.csv.gz", "--output", tmp_path / "out"
    )
    assert status == 0, err
    assert out.startswith("reservation_status alone gives is_canceled away")
    assert "reservation_status alone gives" in (tmp_path / "out" / "report.html").read_text().split("</header>")[0]
    assert json.loads((tmp_path / "out" / "run.json").read_text())["giveaways"]["is_canceled"] == {
        "reservation_status": 1
    }


def test_a_saved_report_includes_the_validation(spark, bookings, tmp_path):
    tree = sm.DecisionTree(label="cancelled", features=["lead"])
    tree.fit(bookings).save(tmp_path / "m")
    expected, saved = tree.validate(bookings), json.loads((tmp_path / "m" / "run.json").read_text())["metrics"]
    assert (saved["evaluation"]["confusion"], saved["baseline"]) == (expected.confusion, expected.baseline)
    assert f"baseline {expected.baseline['accuracy']:.1%}" in (tmp_path / "m" / "report.html").read_text()


@pytest.mark.parametrize("rows_left", [0, 2000])
def test_a_model_is_saved_without_validation_if_its_rows_have_changed(spark, bookings, tmp_path, rows_left):
    bookings.to_parquet(file := tmp_path / "rows.parquet")
    model = sm.DecisionTree(label="cancelled").fit(spark.read.parquet(str(file)))
    bookings.head(rows_left).to_parquet(file) if rows_left else file.unlink()
    model.save(tmp_path / "m")
    assert sm.load(spark, tmp_path / "m").validation is None


def test_the_row_numbers_of_diamonds_are_no_feature(spark, public_data):
    frame = sm.read_table(spark, public_data / "tables" / "diamonds.csv.gz")
    assert sm.DecisionTree(label="cut", max_depth=3).fit(frame).summary["identifiers"] == frame.columns[:1]


@pytest.mark.parametrize(("method", "times"), [("none", 0), ("holdout", 1)])
def test_a_job_validates_only_as_it_is_told(job, tmp_path, method, times):
    arguments = "--input", "examples/customers.csv", "--label", "churned", "--method", method
    status, _, err = job("tree", *arguments, "--output", tmp_path / "out")
    assert (status, err.count("Reading rows"), err.count("Testing on held-out rows")) == (0, 1, times)
