"""The contenders on tables. Reading the input is part of each one's time."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from pyspark.ml import Pipeline, classification, clustering
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame
from sklearn.metrics import pairwise_distances_argmin_min

import sparkmine as sm
import sparkmine.ml
from benchmarks.timing import Answer, spark
from benchmarks.warehouse import Place

DEPTH, BINS = 10, 255


def _accuracy(scored: DataFrame) -> str:
    return f"accuracy {scored.where('prediction = label').count() / scored.count():.4f}"


def fit_tree(rows: DataFrame) -> Any:
    return sm.DecisionTree(label="label", max_depth=DEPTH).fit(rows)


def fit_mllib_tree(rows: DataFrame, estimator: type = classification.DecisionTreeClassifier) -> Any:
    assembler = VectorAssembler(inputCols=rows.drop("label").columns, outputCol="features")
    return Pipeline(stages=[assembler, estimator(maxDepth=DEPTH, maxBins=BINS)]).fit(rows)


def fit_drop_in_tree(rows: DataFrame) -> Any:
    return fit_mllib_tree(rows, sparkmine.ml.DecisionTreeClassifier)


def tree(fit: Callable[[DataFrame], Any], place: Place, test: str, output: Path) -> Answer:
    model = fit(place.frame())
    return lambda: _accuracy(model.transform(spark().read.parquet(test)))


def lightgbm_tree(path: str, test: str, output: Path) -> Answer:
    import lightgbm

    rows = pq.read_table(path).to_pandas()
    label = rows.pop("label")
    options = {"objective": "binary", "max_depth": DEPTH, "num_leaves": 2**DEPTH, "max_bin": BINS, "verbose": -1}
    model = lightgbm.train(options | {"learning_rate": 1}, lightgbm.Dataset(rows, label), num_boost_round=1)

    def accuracy() -> str:
        rows = pq.read_table(test).to_pandas()
        return f"accuracy {np.mean(rows.pop('label') == (np.asarray(model.predict(rows)) > 0.5)):.4f}"

    return accuracy


@cache
def trees_to_score_with(path: str) -> dict[Callable[[DataFrame], Any], Any]:
    return {fit: fit(spark().read.parquet(path)) for fit in (fit_tree, fit_drop_in_tree, fit_mllib_tree)}


def fit_trees(path: str) -> None:
    trees_to_score_with(path)


def score(fit: Callable[[DataFrame], Any], fitted_on: str, path: str, output: Path) -> Answer:
    rows = spark().read.parquet(path)
    trees_to_score_with(fitted_on)[fit].transform(rows).select(*rows.columns, "prediction").write.parquet(str(output))
    return lambda: _accuracy(spark().read.parquet(str(output)))


def _points(place: Place) -> np.ndarray:
    return pq.read_table(place.local).to_pandas().to_numpy()


def _sse(place: Place, centers: Any) -> str:
    """Judge every contender's centers by the same code, on all rows."""
    return f"SSE {np.square(pairwise_distances_argmin_min(_points(place), np.array(centers, float))[1]).sum():,.0f}"


def kmeans(k: int, place: Place, output: Path) -> Answer:
    with sm.KMeans(k=k).fit(place.frame()) as model:
        return partial(_sse, place, [row.center for row in model.centers.collect()])


def mllib_kmeans(k: int, place: Place, output: Path) -> Answer:
    rows = place.frame()
    points = VectorAssembler(inputCols=rows.columns, outputCol="features").transform(rows).select("features")
    return partial(_sse, place, clustering.KMeans(k=k, seed=0).fit(points).clusterCenters())


def sklearn_kmeans(k: int, place: Place, output: Path) -> Answer:
    from sklearn.cluster import KMeans

    return partial(_sse, place, KMeans(k, random_state=0).fit(_points(place)).cluster_centers_)


def faiss_kmeans(k: int, place: Place, output: Path) -> Answer:
    import faiss

    points = np.ascontiguousarray(_points(place), np.float32)
    model = faiss.Kmeans(points.shape[1], k)
    model.train(points)
    return partial(_sse, place, model.centroids)


def _scan(sales: DataFrame) -> Answer:
    sales.write.format("noop").mode("append").save()
    totals = sales.selectExpr("count(*)", "sum(quantity * price)", "max(day)")
    return lambda: "{:,} rows, worth {:,.0f}, until {}".format(*totals.collect()[0])


def read_csv(path: str, output: Path) -> Answer:
    return _scan(sm.read_table(spark(), path))


def spark_read_csv(schema: str | None, path: str, output: Path) -> Answer:
    return _scan(spark().read.csv(path, schema, header=True, inferSchema=schema is None))
