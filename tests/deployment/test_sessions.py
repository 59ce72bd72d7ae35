"""Long-lived sessions."""

import pytest

import sparkmine as sm
from sparkmine.engine import worker
from tests.deployment.algorithms import source
from tests.engine.test_blocks import settled


@pytest.mark.slow
def test_fifty_fits_leave_no_stored_rows_or_settings(spark):
    before, settings = settled(spark, 0), spark.conf.getAll
    rows = source(spark).selectExpr("array(x, y + 1000, hash(x, y) % 2000) as items", "x", "y", "label")
    miners = [
        sm.FPGrowth(min_count=9),
        sm.Apriori(min_count=9),
        sm.DecisionTree(features="x", alpha=0.1),
        sm.KMeans(initial_centers=[[0, 0]]),
    ]
    for fit in range(50):
        model = miners[fit % 4].fit(rows)
        if fit % 3:
            model.close()
        del model
    assert settled(spark, before) <= before
    assert spark.conf.getAll == settings
    assert spark.sparkContext.getLocalProperty("spark.jobGroup.id") is None


def test_workers_with_another_version_are_named(spark, monkeypatch):
    monkeypatch.setattr(worker, "code_digest", lambda: "another")
    with pytest.raises(sm.InputError, match=r"another version .* scripts/package"):
        sm.FPGrowth().fit(source(spark))
