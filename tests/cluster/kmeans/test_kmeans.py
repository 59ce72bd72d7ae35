import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F
from sklearn import cluster, datasets, metrics, preprocessing

import sparkmine as sm
from sparkmine.cluster.kmeans import fitting, passes
from tests.naive import kmeans as naive

BLOBS = datasets.make_blobs(900, 3, centers=4, cluster_std=1.3, random_state=1)[0] * [1, 10, 100]


def frame_of(spark, points):
    return spark.createDataFrame(pa.table({f"x{n}": values for n, values in enumerate(points.T)}))


def centers_of(model):
    return np.array(sorted(row.center for row in model.centers.collect()))


@pytest.mark.parametrize(("updates", "expected"), [(1, [2.5, 16]), (2, [3, 18]), (3, [4.75, 19.6]), (100, [7, 25])])
def test_the_textbook_example(spark, updates, expected):
    points = spark.sparkContext.parallelize([[x] for x in (2, 4, 10, 12, 3, 20, 30, 11, 25)])
    model = sm.KMeans(initial_centers=[[3], [4]], max_iter=updates).fit(points)
    assert centers_of(model).ravel() == pytest.approx(expected)
    assert (model.n_iter, model.converged) == (min(updates, 4), updates > 3)


@pytest.mark.parametrize(("updates", "offset", "partitions"), [(0, 0, 1), (1, 0, 17), (4, 1e9, 2)])
def test_each_pass_equals_the_naive_one(spark, updates, offset, partitions):
    points = BLOBS + offset
    centers, sizes, sse = naive.lloyd(points, points[:7], updates)
    model = sm.KMeans(initial_centers=points[:7], max_iter=updates, tolerance=0).fit(
        frame_of(spark, points).repartition(partitions)
    )
    assert centers_of(model) == pytest.approx(np.array(sorted(centers.tolist())), rel=1e-13)
    assert [row.size for row in model.centers.collect()] == sorted(sizes, reverse=True)
    assert model.sse == pytest.approx(sse, rel=1e-8)


def test_every_form_of_input_gives_the_same_clusters(spark):
    columns = frame_of(spark, BLOBS)
    vectors = [(Vectors.dense(p) if n % 2 else Vectors.sparse(3, dict(enumerate(p))),) for n, p in enumerate(BLOBS)]
    expected = centers_of(sm.KMeans(k=4, scale="none").fit(columns))
    for data in (
        columns.repartition(17).select("*", F.lit("text"), F.monotonically_increasing_id().alias("CustomerID")),
        spark.createDataFrame([(n, *p) for n, p in enumerate(BLOBS.tolist())]),
        columns.select(F.array(*columns.columns).alias("embedding")),
        spark.createDataFrame(vectors, ["features"]),
        spark.sparkContext.parallelize(list(BLOBS), 3),
    ):
        assert centers_of(sm.KMeans(k=4, scale="none").fit(data)) == pytest.approx(expected)


def test_a_row_of_weight_three_equals_three_rows(spark):
    weights = np.arange(len(BLOBS)) % 4
    weighted = sm.KMeans(k=5, weight="x3", scale="zscore").fit(frame_of(spark, np.column_stack([BLOBS, weights])))
    repeated = sm.KMeans(k=5, scale="zscore").fit(frame_of(spark, np.repeat(BLOBS, weights, axis=0)))
    assert centers_of(weighted) == pytest.approx(centers_of(repeated))
    assert weighted.sse == pytest.approx(repeated.sse)


@pytest.mark.parametrize(
    ("scale", "scaled"),
    [
        ("zscore", preprocessing.scale(BLOBS)),
        ("minmax", preprocessing.minmax_scale(BLOBS)),
        ("decimal", BLOBS / [100, 1000, 10_000]),
    ],
)
def test_scaling_is_saved_and_centers_keep_the_inputs_units(spark, tmp_path, scale, scaled):
    frame = frame_of(spark, BLOBS)
    sm.KMeans(k=4, scale=scale, tolerance=0).fit(frame).save(tmp_path / "m")
    model = sm.load(spark, tmp_path / "m")
    rows = model.transform(frame).collect()
    labels = np.array([row.cluster for row in rows])
    assert [row.center for row in model.centers.collect()] == pytest.approx(
        np.array([BLOBS[labels == n].mean(axis=0) for n in range(4)])
    )
    means = np.array([scaled[labels == n].mean(axis=0) for n in range(4)])
    assert [row.distance**2 for row in rows] == pytest.approx(naive.squares(scaled, means).min(axis=1))
    assert model.sse <= cluster.KMeans(4, n_init=10, random_state=0).fit(scaled).inertia_ * (1 + 1e-9)


@pytest.mark.parametrize(
    ("fill", "center"), [(None, [5, 18]), ("mean", [5, 18]), ("median", [4.6, 18.8]), (0, [4, 10.8])]
)
def test_incomplete_rows_count_by_the_values_that_they_have_or_are_filled(spark, fill, center):
    frame = spark.createDataFrame(
        [(1.0, 10.0), (3.0, 20.0), (None, 24.0), (3.0, float("nan")), (13.0, float("inf"))], ["a", "b"]
    )
    model = sm.KMeans(k=1, fill=fill, scale="none").fit(frame)
    assert centers_of(model)[0] == pytest.approx(center)
    assert model.summary["counts"]["incomplete_rows"] == 0
    assert [row.cluster for row in model.transform(frame).collect()] == [0] * 5


def test_cosine_ignores_length(spark):
    points = np.array([[1, 0.1], [100, -10], [0.1, 1], [-5, 50], [0, 7]])
    model = sm.KMeans(k=2, distance="cosine").fit(frame_of(spark, points))
    pairs = model.transform(spark.sparkContext.parallelize([*points.tolist(), [0, 0]])).collect()
    assert [each[1] for each in pairs] == [1, 1, 0, 0, 0, None]
    assert [each[2] for each in pairs[:5]] == pytest.approx(
        metrics.pairwise.cosine_distances(points, centers_of(model)).min(axis=1)
    )
    assert model.sse == pytest.approx(sum(each[2] for each in pairs[:5]))


def test_a_small_distant_cluster_outside_the_sample_is_found(spark, monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLE_WORK", 0)
    rng = np.random.default_rng(0)
    points = np.concatenate(
        [rng.normal(size=(300_000, 2)) + 20 * rng.integers(3, size=(300_000, 1)), rng.normal(size=(4, 2)) + 1000]
    )
    models = [sm.KMeans(k=4).fit(frame_of(spark, each)) for each in (points, points[::-1])]
    assert models[0].centers.collect()[-1].size == 4
    assert centers_of(models[0]) == pytest.approx(centers_of(models[1]))


def test_overlapping_clusters_end_no_worse_than_from_their_true_centers(spark, monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLE_WORK", 0)
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(40, 24)) / 2**0.5
    points = centers[rng.choice(40, 120_000, p=rng.dirichlet([4] * 40))] + rng.normal(size=(120_000, 24))
    one, other = (sm.KMeans(k=40).fit(frame_of(spark, each)) for each in (points, points[::-1]))
    assert one.sse <= cluster.KMeans(40, init=centers).fit(points).inertia_ * 1.0005
    assert centers_of(one) == pytest.approx(centers_of(other))


def test_an_empty_cluster_is_filled(spark):
    model = sm.KMeans(initial_centers=[[0, 0, 0], [0, 0, 0], [1e6, 0, 0]]).fit(frame_of(spark, BLOBS))
    assert [row.size > 0 for row in model.centers.collect()] == [True] * 3


def test_choosing_k_reports_scikit_learns_indices(spark):
    points = datasets.make_blobs(600, 2, centers=[[0, 0], [9, 0], [0, 9], [9, 9], [20, 20]], random_state=0)[0]
    frame = frame_of(spark, points)
    model = sm.KMeans(k=range(3, 9), tolerance=0).fit(frame)
    labels, found = [row.cluster for row in model.transform(frame).collect()], model.summary["metrics"]
    assert (model.k, [row.k for row in model.choices.collect()]) == (5, [3, 4, 5, 6, 7, 8])
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert found[name] == pytest.approx(getattr(metrics, f"{name}_score")(points, labels))
    even = sm.KMeans(k=2).fit(frame_of(spark, np.random.default_rng(1).random((2000, 2))))
    assert found["hopkins"] > 0.8
    assert even.summary["metrics"]["hopkins"] == pytest.approx(0.5, abs=0.05)


def test_profiles_and_outliers(spark):
    rows = (
        [(20.0 + n % 3, 5.0 + n % 2) for n in range(60)]
        + [(60.0 + n % 3, 5.0 + n % 2) for n in range(39)]
        + [(70.0, 5.0)]
    )
    frame = spark.createDataFrame(rows, ["age", "visits"])
    model = sm.KMeans(k=2, outlier_threshold=3, output_prefix="seg_", scale="none").fit(frame)
    assert [(row.share, row.traits) for row in model.profiles.collect()] == [
        (0.6, "low age (21)"),
        (0.4, "high age (61.2)"),
    ]
    assert model.profiles.first().spread == pytest.approx((2 / 3 + 1 / 4) ** 0.5)
    assert [row.age for row in model.transform(frame).where("seg_outlier").collect()] == [70]


def test_bad_input_gets_its_cause(spark):
    table = spark.createDataFrame
    for options, data, message in [
        ({"k": 3}, table([(1.0,), (1.0,), (2.0,)]), "only 2 distinct points"),
        ({"k": 1}, table([([1.0],), ([1.0, 2.0],)]), "arrays of 1 and of 2"),
        ({"features": "name"}, table([("a", 1.0)], ["name", "x"]), "'name' is string"),
        ({}, table([("a",)]), "no numeric column"),
        ({"k": 1, "distance": "cosine"}, table([(0.0, 0.0), (1.0, 1.0)]), "all zeros"),
        ({"features": ["a", "b"]}, table([(None, 1.0)], "a double, b double"), "'a' has no value at all"),
        ({"k": 1}, table([(None,)], "a double"), "None of the 1 rows has a value"),
        ({"k": 1}, spark.sparkContext.parallelize([["a"]]), "sequence of numbers"),
    ]:
        with pytest.raises(sm.InputError, match=message):
            sm.KMeans(**options).fit(data)


def test_high_dimensions_are_clustered_as_well_as_by_ten_restarts(spark):
    for points, k in (
        (datasets.load_digits().data, 10),
        (datasets.make_blobs(4000, 100, centers=40, cluster_std=12, random_state=0)[0], 30),
    ):
        frame = spark.createDataFrame(pa.table({"features": list(points)}))
        assert sm.KMeans(k=k).fit(frame).sse <= cluster.KMeans(k, n_init=10, random_state=0).fit(points).inertia_


@pytest.mark.parametrize(
    ("name", "k", "best"),
    [
        ("s1", 15, 8.91765e12),
        ("s2", 15, 1.32792e13),
        ("a1", 20, 1.21463e10),
        ("unbalance", 8, 2.14492e11),
        ("birch1", 100, 9.27729e13),
    ],
)
def test_the_best_known_clustering_is_found_on_every_seed(spark, public_data, name, k, best):
    frame = sm.read_table(spark, public_data / "points" / f"{name}.data.gz").persist()
    ratios = [sm.KMeans(k=k, seed=seed).fit(frame).sse / best for seed in range(5)]
    frame.unpersist()
    print(name, ratios)
    assert max(ratios) <= 1.005


def test_a_fit_whose_gains_shrink_fast_goes_on_to_the_optimum(spark, monkeypatch):
    rng = np.random.default_rng(0)
    planted = rng.normal(size=(8, 4))
    points = planted[rng.integers(8, size=60_000)] + 0.3 * rng.normal(size=(60_000, 4))
    frame = spark.createDataFrame(pa.table({f"x{n}": values for n, values in enumerate(points.T)}))
    monkeypatch.setattr(fitting, "SAMPLE_WORK", 1)
    monkeypatch.setattr(passes, "_WIDER_WORK", 1)
    model = sm.KMeans(k=8, tolerance=1e-3).fit(frame)
    assert model.sse == pytest.approx(naive.lloyd(points, planted, 15)[2], rel=1e-5)


def test_traits_keep_the_digits_that_tell_clusters_apart(spark):
    frame = spark.range(90).selectExpr(
        "-73.99 + id % 3 div 2 * 0.04 as lon",
        "date'2012-12-25' + int(id % 3 div 2 * 400) as day",
        "2016 + id % 3 div 2 as year",
    )
    model = sm.KMeans(k=2, features=frame.columns, scale="zscore").fit(frame)
    assert sorted(model.profiles.first().traits.split(", ")) == [
        "low day (2012-12-25)",
        "low lon (-73.99)",
        "low year (2016)",
    ]
