"""The contenders among forests and boosting. Each reads the same Parquet, and is judged on other rows by the same code.

`trees` is 100, or a few for a warm-up.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml import Pipeline, classification, regression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import sparkmine as sm
from benchmarks.timing import Answer, spark


def _auc(table: pa.Table) -> str:
    return f"AUC {roc_auc_score(table['label'], table['score']):.4f}"


def _spark_answer(model: Any, test: str, score: Callable[[], Column], more: str = "") -> Answer:
    return lambda: (
        _auc(model.transform(spark().read.parquet(test)).select("label", score().alias("score")).toArrow()) + more
    )


def _ours(learner: Any, path: str, test: str) -> Answer:
    model = learner.fit(spark().read.parquet(path))
    return _spark_answer(model, test, lambda: F.col("probabilities")["1"], f", {model.trees} trees")


def _fit_mllib(estimator: Any, rows: DataFrame) -> Any:
    return Pipeline(
        stages=[VectorAssembler(inputCols=rows.drop("label").columns, outputCol="features"), estimator]
    ).fit(rows)


def _mllib(estimator: Any, path: str, test: str) -> Answer:
    return _spark_answer(
        _fit_mllib(estimator, spark().read.parquet(path)), test, lambda: vector_to_array(F.col("probability"))[1]
    )


def _split(path: str) -> tuple[Any, Any]:
    rows = pq.read_table(path).to_pandas()
    return rows, rows.pop("label")


def _scored(model: Any, path: str) -> pa.Table:
    rows, label = _split(path)
    return pa.table({"label": label, "score": model.predict_proba(rows)[:, 1]})


def _single_machine(estimator: Any, path: str, test: str) -> Answer:
    model = estimator.fit(*_split(path))
    return lambda: _auc(_scored(model, test))


def _lightgbm(**options: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=2, verbose=-1, **options)


def boosting(path: str, test: str, trees: int, output: Path) -> Answer:
    return _ours(sm.GradientBoosting(trees=None if trees == 100 else trees), path, test)


def lightgbm(path: str, test: str, trees: int, output: Path) -> Answer:
    return _single_machine(_lightgbm(n_estimators=trees), path, test)


def mllib_boosting(path: str, test: str, trees: int, output: Path) -> Answer:
    return _mllib(classification.GBTClassifier(maxIter=trees, maxDepth=6), path, test)


def forest(path: str, test: str, trees: int, output: Path) -> Answer:
    return _ours(sm.RandomForest(trees=trees, max_depth=12), path, test)


def sklearn_forest(path: str, test: str, trees: int, output: Path) -> Answer:
    return _single_machine(RandomForestClassifier(trees, max_depth=12, n_jobs=2, random_state=0), path, test)


def mllib_forest(path: str, test: str, trees: int, output: Path) -> Answer:
    return _mllib(classification.RandomForestClassifier(numTrees=trees, maxDepth=12, seed=0), path, test)


@cache
def _scorers(path: str) -> dict[str, Any]:
    """MLlib's boosting takes minutes to fit. Its forest of regression trees scores in the same way."""
    rows = spark().read.parquet(path)
    return {
        "ours": sm.GradientBoosting(trees=300, max_depth=6, leaves=64).fit(rows),
        "mllib": _fit_mllib(regression.RandomForestRegressor(numTrees=300, maxDepth=6, seed=0), rows),
        "lightgbm": _lightgbm(n_estimators=300, max_depth=6, num_leaves=64).fit(*_split(path)),
    }


def fit_scorers(path: str) -> None:
    _scorers(path)


def _score_in_spark(model: Any, score: Column, path: str, output: Path) -> Answer:
    model.transform(spark().read.parquet(path)).select("label", score.alias("score")).write.parquet(str(output))
    return lambda: _auc(pq.read_table(output))


def score(fitted_on: str, path: str, output: Path) -> Answer:
    return _score_in_spark(_scorers(fitted_on)["ours"], F.col("probabilities")["1"], path, output)


def mllib_score(fitted_on: str, path: str, output: Path) -> Answer:
    return _score_in_spark(_scorers(fitted_on)["mllib"], F.col("prediction"), path, output)


def lightgbm_score(fitted_on: str, path: str, output: Path) -> Answer:
    pq.write_table(_scored(_scorers(fitted_on)["lightgbm"], path), output)
    return lambda: _auc(pq.read_table(output))


BOOSTERS = {"sparkmine": boosting, "LightGBM": lightgbm, "MLlib, 100 trees of depth 6": mllib_boosting}
FORESTS = {"sparkmine": forest, "scikit-learn": sklearn_forest, "MLlib": mllib_forest}
SCORERS = {"sparkmine": score, "LightGBM": lightgbm_score, "MLlib": mllib_score}
