"""A sample stands for the rows, and not for the distinct rows."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn import cluster, metrics

import sparkmine as sm
from sparkmine.cluster.kmeans import fitting
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.sampling import Sample, draw_sample


def with_copies(rows, share, width, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(30, width))[rng.integers(30, size=rows)] * 3 + rng.normal(size=(rows, width))
    copied = rng.random(rows) < share
    points[copied] = rng.normal(size=(6, width))[rng.integers(6, size=copied.sum())] * 3
    return points


def test_the_copies_of_a_few_rows_get_their_share_in_any_order(spark):
    points = with_copies(200_000, 0.8, 2)

    def draw(rows, tasks):
        parts = np.array_split(rows, tasks)
        blocks = Blocks.of_frame(spark.range(1)).numbered_tasks(tasks).map(lambda n: (parts[n], np.ones(len(parts[n]))))
        return draw_sample(blocks, Sample.empty(2000, 2, np.float64))

    sample = draw(points, 1)
    assert np.sort(sample.represented)[-6:].sum() == pytest.approx(160_000, rel=0.01)
    assert sample.represented.sum() == pytest.approx(200_000, rel=0.02)
    assert np.array_equal(sample.rows, draw(points[::-1], 3).rows)


@pytest.mark.parametrize("share", [0.8, 0.95])
def test_kmeans_and_its_silhouette_count_every_copy(spark, monkeypatch, share):
    monkeypatch.setattr(fitting, "SAMPLE_WORK", 0)
    points = with_copies(200_000, share, 8)
    model = sm.KMeans(k=20).fit(spark.createDataFrame(pa.table({f"x{n}": each for n, each in enumerate(points.T)})))
    assert model.sse <= 1.02 * cluster.KMeans(20, n_init=3, random_state=0).fit(points).inertia_
    labels = metrics.pairwise_distances_argmin(points[:4000], model.clusters.centers)
    assert model.summary["metrics"]["silhouette"] == pytest.approx(
        metrics.silhouette_score(points[:4000], labels), abs=0.02
    )


def test_pruning_keeps_a_pattern_that_only_copies_show(spark):
    frame = spark.range(12_000).selectExpr("id % 40 as a", "id div 40 % 30 as b", "hash(id % 1200) > 0 as label")
    assert sm.DecisionTree().fit(frame).evaluate(frame).accuracy > 0.99
