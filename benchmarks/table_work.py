"""Generated tables, and what each contender does with them in the tree and k-means benchmarks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml import Pipeline, classification, clustering
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkmine as sm
from benchmarks.runner import spark
from sparkmine.engine.direct import SETTING

_CHUNK = 50_000
_fitted: dict[str, Any] = {}


def _generated(rows: int, schema: str, make: Any, seed: int) -> DataFrame:
    def generate(chunks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for chunk in (number for batch in chunks for number in batch["id"].to_pylist()):
            yield pa.record_batch(make(np.random.default_rng([seed, chunk]), min(_CHUNK, rows - chunk * _CHUNK)))

    chunks = -(-rows // _CHUNK)
    return spark().range(0, chunks, 1, max(4, chunks // 12)).mapInArrow(generate, schema)


def labelled(rows: int, texts: int = 0, seed: int = 0, width: int = 20, classes: int = 2) -> DataFrame:
    """Normal columns, of which `texts` are cut into 30 shuffled categories, and a noisy label with interactions."""
    names = np.random.default_rng(0).permutation([f"kind-{n:02}" for n in range(30)])

    def make(rng: np.random.Generator, size: int) -> dict[str, Any]:
        x = rng.normal(size=(width, size))
        level = (
            x[0] * x[1]
            + np.sin(2 * x[2])
            + x[3] * (x[4] > 0)
            + 0.6 * x[5] ** 2
            + 0.3 * x[6:12].sum(axis=0)
            + 0.5 * rng.normal(size=size)
        )
        columns: dict[str, Any] = {f"x{n}": values for n, values in enumerate(x)}
        for n in range(0, 2 * texts, 2):
            columns[f"x{n}"] = pa.array(names).take((x[n] * 5 + 15).astype(int).clip(0, 29))
        return {**columns, "label": np.digitize(level, np.linspace(-4, 5.2, classes + 1)[1:-1]).astype(np.int32)}

    schema = ", ".join(f"x{n} {'string' if n % 2 == 0 and n < 2 * texts else 'double'}" for n in range(width))
    return _generated(rows, f"{schema}, label int", make, seed)


def blobs(rows: int, width: int, k: int, spread: float) -> DataFrame:
    """Normal clusters of uneven sizes about centers that lie about 1 apart in each column."""
    rng = np.random.default_rng(1)
    centers, shares = rng.normal(size=(k, width)) / np.sqrt(2), rng.dirichlet(np.full(k, 4.0))

    def make(rng: np.random.Generator, size: int) -> dict[str, Any]:
        points = centers[rng.choice(k, size, p=shares)] + spread * rng.normal(size=(size, width))
        return {f"x{n}": values for n, values in enumerate(points.T)}

    return _generated(rows, ", ".join(f"x{n} double" for n in range(width)), make, 0)


def fit(miner: Any, path: str, output: Path, *, direct: bool = True) -> Any:
    spark().conf.set(SETTING, str(direct).lower())
    _fitted["ours"] = miner.fit(spark().read.parquet(path))
    spark().conf.unset(SETTING)
    return _fitted["ours"].summary


def accuracy(path: str) -> float:
    return float(_fitted["ours"].evaluate(spark().read.parquet(path)).accuracy)


def score(path: str, output: Path) -> None:
    _fitted["ours"].transform(spark().read.parquet(path)).write.parquet(str(output))


def mllib_tree(path: str, depth: int, output: Path) -> None:
    rows = spark().read.parquet(path)
    texts = [name for name, kind in rows.dtypes if kind == "string"]
    inputs = [f"{name}_index" if name in texts else name for name in rows.columns[:-1]]
    stages: list[Any] = (
        [StringIndexer(inputCols=texts, outputCols=[f"{name}_index" for name in texts])] if texts else []
    )
    stages += [
        VectorAssembler(inputCols=inputs, outputCol="features"),
        classification.DecisionTreeClassifier(maxDepth=depth, maxBins=255),
    ]
    _fitted["mllib"] = Pipeline(stages=stages).fit(rows)


def mllib_accuracy(path: str) -> float:
    scored = _fitted["mllib"].transform(spark().read.parquet(path))
    return float(scored.agg(F.avg((F.col("prediction") == F.col("label")).cast("int"))).collect()[0][0])


def mllib_score(path: str, output: Path) -> None:
    _fitted["mllib"].transform(spark().read.parquet(path)).drop("features", "rawPrediction").write.parquet(str(output))


def lightgbm_tree(path: str, depth: int, output: Path) -> None:
    import lightgbm

    rows = pq.read_table(path).to_pandas(strings_to_categorical=True)
    options = {
        "objective": "binary",
        "max_depth": depth,
        "num_leaves": min(2**depth, 131_072),
        "max_bin": 255,
        "learning_rate": 1,
        "verbose": -1,
    }
    _fitted["lightgbm"] = lightgbm.train(options, lightgbm.Dataset(rows.drop(columns="label"), rows["label"]), 1)


def lightgbm_accuracy(path: str) -> float:
    rows = pq.read_table(path).to_pandas(strings_to_categorical=True)
    return float(((_fitted["lightgbm"].predict(rows.drop(columns="label")) > 0.5) == rows["label"]).mean())


def mllib_kmeans(path: str, options: dict[str, Any], output: Path) -> float:
    rows = spark().read.parquet(path)
    points = VectorAssembler(inputCols=rows.columns, outputCol="features").transform(rows).select("features")
    return float(clustering.KMeans(seed=0, **options).fit(points).summary.trainingCost)


def matrix(path: str) -> np.ndarray:
    return pq.read_table(path).to_pandas().to_numpy()


def sklearn_kmeans(path: str, k: int, output: Path) -> float:
    from sklearn.cluster import KMeans

    return float(KMeans(k, random_state=0).fit(matrix(path)).inertia_)


def faiss_kmeans(path: str, k: int, output: Path) -> float:
    """By default faiss trains on a sample, so the SSE of all rows takes one more pass."""
    import faiss

    points = np.ascontiguousarray(matrix(path), np.float32)
    model = faiss.Kmeans(points.shape[1], k)
    model.train(points)
    return float(model.index.search(points, 1)[0].sum(dtype=np.float64))


def write_sales(path: str, rows: int) -> None:
    columns = (
        "id div 9 as receipt",
        "concat('item ', hash(id) % 5000) as product",
        "id % 7 as quantity",
        "id % 999 / 100 as price",
    )
    spark().range(0, rows, 1, 4).selectExpr(*columns, "date_add('2026-01-01', int(id % 300)) as day").write.csv(
        path, "ignore", header=True
    )


def open_sales(path: str, output: Path) -> None:
    _fitted["sales"] = sm.read_table(spark(), path)


def scan_sales(path: str | None, output: Path) -> None:
    """Scan our opened table, or with a path Spark's own reading of it."""
    rows = _fitted["sales"] if path is None else spark().read.csv(path, _fitted["sales"].schema, header=True)
    rows.write.format("noop").mode("append").save()
