"""What a user calls. A call does its untimed set-up on an input's path, and returns the work to time."""

import io
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

from pyspark import RDD
from pyspark.ml import evaluation
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import DataFrame

import sparkmine as sm
from benchmarks.runner import Work, spark
from benchmarks.sweep.inputs import BASKETS, cached_rdd, read
from sparkmine.cli.main import main

Call = Callable[[str], Work]
Fit = Callable[[Any], Any]
Use = Callable[[Any, Any, Path], Any]
"""Takes a model, the data and the output's path."""

_rdds: dict[str, RDD[Any]] = {}


def rdd_of(path: str) -> RDD[Any]:
    if path not in _rdds:
        _rdds.clear()
        _rdds[path] = cached_rdd(path)
    return _rdds[path]


def assembled(path: str) -> DataFrame:
    """Give a table as a pipeline hands it to an estimator."""
    rows = read(path)
    inputs = [name for name in rows.columns if name != "label"]
    return rows if inputs == ["items"] else VectorAssembler(inputCols=inputs, outputCol="features").transform(rows)


def consume(data: Any) -> None:
    if isinstance(data, RDD):
        data.count()
    else:
        data.write.format("noop").mode("append").save()


def doing(work: Callable[[Any], Any], source: Callable[[str], Any] = read) -> Call:
    def call(path: str) -> Work:
        source(path)
        return lambda output: work(source(path))

    return call


def using(fit: Fit, use: Use, source: Callable[[str], Any] = read) -> Call:
    """Time the use of a model that is already fitted."""

    def call(path: str) -> Work:
        model = fit(source(path))
        return lambda output: use(model, source(path), output)

    return call


def once(fit: Fit) -> Fit:
    """Keep each input's model for the next feature that uses it."""
    models: dict[Any, Any] = {}

    def fitted(data: Any) -> Any:
        key = data.id() if isinstance(data, RDD) else min(data.inputFiles())
        if key not in models:
            models[key] = fit(data)
        return models[key]

    return fitted


def on_few_baskets(miner: Any) -> Fit:
    """Fit on the small input: MLlib would not finish the large one. Left to itself, it mines again on every use."""

    @cache
    def mined_once() -> Any:
        model = miner.fit(BASKETS.make(BASKETS.small))
        model.freqItemsets.persist().count()
        return model

    # Ours is fitted anew, so that both sides derive their rules in the timed run.
    return lambda _: mined_once() if isinstance(miner, FPGrowth) else miner.fit(BASKETS.make(BASKETS.small))


def warm_up_mllib() -> None:
    baskets = BASKETS.make(2000)
    consume(FPGrowth(minSupport=0.02).fit(baskets).freqItemsets)


def mining(miner: Any, table: str = "itemsets") -> Callable[[Any], None]:
    return lambda baskets: consume(getattr(miner.fit(baskets), table))


def transforming(model: Any, data: Any, output: Path) -> None:
    consume(model.transform(data))


def saving(model: Any, data: Any, output: Path) -> None:
    model.save(str(output))
    sm.load(spark(), output) if hasattr(model, "report") else type(model).load(str(output))


def mllib_rules(estimator: Any, baskets: DataFrame) -> None:
    model = estimator.fit(baskets)
    # Otherwise MLlib would mine once for each side of its join.
    itemsets = model.freqItemsets.persist()
    itemsets.count()
    consume(model.associationRules)
    itemsets.unpersist()


def mllib_accuracy(model: Any, rows: DataFrame, output: Path) -> None:
    evaluation.MulticlassClassificationEvaluator(metricName="accuracy").evaluate(model.transform(rows))


def mllib_best_k(estimator: Any, ks: range, points: DataFrame) -> None:
    points = points.select("features").persist()
    max(ks, key=lambda k: evaluation.ClusteringEvaluator().evaluate(estimator(k=k).fit(points).transform(points)))
    points.unpersist()


@cache
def as_csv(path: str) -> str:
    read(path).write.csv(f"{path}-csv", "ignore", header=True)
    return f"{path}-csv"


def job(command: str, source: Callable[[str], str] = str) -> Call:
    """Run a job on the warm session, so that its time is the job's own."""

    def call(path: str) -> Work:
        arguments = [*command.split(), "--input", source(path)]
        return lambda output: _run([*arguments, "--output", str(output)])

    return call


def predict_job(fit: Fit) -> Call:
    def call(path: str) -> Work:
        model = Path(tempfile.mkdtemp(dir=spark().conf.get("spark.local.dir")), "model")
        fit(read(path)).save(model)
        return lambda output: _run(["predict", "--model", str(model), "--input", path, "--output", str(output)])

    return call


def _run(arguments: list[str]) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if main(arguments):
            raise RuntimeError(errors.getvalue())
