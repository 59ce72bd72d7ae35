"""A new learner is its mathematics and one line in the registry."""

import pytest

import sparkmine as sm
from sparkmine import registry
from tests.learners.majority import Majority


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "METHODS", [*registry.METHODS, Majority])


def test_it_fits_validates_scores_saves_loads_and_reports(spark, tmp_path):
    frame = spark.range(400).selectExpr("id % 7 as x", "chr(97 + id % 3) as kind", "if(id % 4 = 0, 'go', 'stay') as y")
    assert Majority(label="y").validate(frame, "kfold").confusion == [[0, 100], [0, 300]]
    Majority(label="y", resample=0.5).fit(frame).save(tmp_path / "model")
    model = sm.load(spark, tmp_path / "model")
    for scored in (model.transform(frame), model.transform(frame.rdd)):
        assert tuple(scored.first())[3:] == ("stay", pytest.approx({"go": 0.25, "stay": 0.75}, abs=0.01))
    assert (model.evaluate(frame).accuracy, model.evaluate(frame).auc) == (0.75, 0.5)
    assert "What predicts y" in (tmp_path / "model" / "report.html").read_text()


def test_it_runs_as_a_job(spark, job, tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n" + "1,go\n2,stay\n3,stay\n4,stay\n" * 20)
    status, out, err = job("majority", "--input", tmp_path / "in.csv", "--label", "y", "--output", tmp_path / "m")
    assert (status, "75.0% right on unseen rows" in out) == (0, True), out + err
    assert job("predict", "--model", tmp_path / "m", "--input", tmp_path / "in.csv", "--output", tmp_path / "p")[0] == 0
    assert {row.prediction for row in spark.read.parquet(str(tmp_path / "p" / "predictions")).collect()} == {"stay"}
    assert "Predict the commonest class" in job("--help")[1]
