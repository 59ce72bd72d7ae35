"""Result folders that a release wrote, which every later one must open. Never write them again."""

from pathlib import Path

import pytest
from pyspark.sql import functions as F

import sparkmine as sm

RELEASED = sorted((Path(__file__).parent / "released").glob("format-*"))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_old_results_open_and_predict(spark, tmp_path, folder):
    rows = spark.createDataFrame(
        [("s", ["a"], 1.0, "red"), ("s", ["c"], 9.0, "blue")], ["shop", "items", "x", "colour"]
    )
    baskets, tree, kmeans = (sm.load(spark, folder / kind) for kind in ("baskets", "tree", "kmeans"))
    assert baskets.with_rules(min_confidence=1, consequent="b", antecedent="a").rules.first()["count"] == 10
    assert baskets.transform(rows, top=1).select(F.col("recommendations")[0].item).first()[0] == "b"
    assert [row.prediction for row in tree.transform(rows).collect()] == ["low", "high"]
    assert [(row.cluster, row.distance) for row in kmeans.transform(rows).collect()] == [(0, 0), (1, 0)]
    for model in (baskets, tree, kmeans):
        model.save(tmp_path / model.kind)
        assert sm.load(spark, tmp_path / model.kind).summary["counts"] == model.summary["counts"]
