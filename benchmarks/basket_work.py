"""What each contender does in the basket benchmarks: Parquet in, Parquet out."""

import math
import time
from fractions import Fraction
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.fpm import FPGrowth, FPGrowthModel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkmine as sm
from benchmarks.quest import quest_baskets
from benchmarks.runner import spark

_fitted: dict[str, Any] = {}


def from_text(path: str) -> DataFrame:
    return sm.read_baskets(spark(), path).select(F.col("items").cast("array<int>")).repartition(2)


def generated(baskets: int) -> DataFrame:
    return quest_baskets(spark(), baskets)


def sorted_copy(path: str) -> DataFrame:
    return spark().read.parquet(path).orderBy("items")


def in_segments(path: str, segments: int) -> DataFrame:
    return spark().read.parquet(path).withColumn("store", F.pmod(F.xxhash64("items"), F.lit(segments)))


def mine(miner: Any, path: str, output: Path, *, partitions: int | None = None, keep: str | None = None) -> Any:
    baskets = spark().read.parquet(path)
    with miner.fit(baskets.repartition(partitions) if partitions else baskets) as model:
        (model.itemsets.where(keep) if keep else model.itemsets).write.parquet(str(output))
        return model.summary


def mllib_mine(path: str, support: float, partitions: int, output: Path) -> None:
    baskets = spark().read.parquet(path).persist()
    itemsets = FPGrowth(minSupport=support, numPartitions=partitions).fit(baskets).freqItemsets
    itemsets.withColumnRenamed("freq", "count").write.parquet(str(output))
    baskets.unpersist()


def pyfim_mine(algorithm: str, target: str, path: str, support: float, output: Path) -> float:
    """Give the seconds of the mining alone."""
    import fim

    table = pq.read_table(path)
    baskets = table["items"].to_pylist()
    min_count = math.ceil(Fraction(str(support)) * len(baskets))
    # pyfim leaves out an itemset that is in every basket, unless one basket is empty.
    baskets.append([])
    started = time.perf_counter()
    found = getattr(fim, algorithm)(baskets, target=target, supp=-min_count, report="a")
    seconds = time.perf_counter() - started
    items = pa.array([each[0] for each in found], table["items"].type)
    output.mkdir(parents=True)
    pq.write_table(pa.table({"items": items, "count": [each[1] for each in found]}), output / "part.parquet")
    return seconds


def mine_rules(path: str, support: float, output: Path) -> None:
    with sm.FPGrowth(min_support=support, min_confidence=0.5).fit(spark().read.parquet(path)) as model:
        model.rules.write.parquet(str(output))


def mllib_mine_rules(path: str, support: float, partitions: int, output: Path) -> None:
    baskets = spark().read.parquet(path)
    model = FPGrowth(minSupport=support, minConfidence=0.5, numPartitions=partitions).fit(baskets)
    # Otherwise it would mine once for each side of its join.
    model.freqItemsets.persist().count()
    model.associationRules.write.parquet(str(output))
    spark().catalog.clearCache()


def fit_once(path: str, support: float) -> None:
    _fitted["ours"] = sm.FPGrowth(min_support=support, min_confidence=0.5).fit(spark().read.parquet(path))


def rules(options: dict[str, Any], output: Path) -> None:
    with _fitted["ours"].with_rules(**options) as model:
        model.rules.write.parquet(str(output))


def recommend(path: str, output: Path) -> None:
    """Making and indexing the rules is part of the time."""
    with _fitted["ours"].with_rules() as model:
        model.transform(spark().read.parquet(path)).write.parquet(str(output))


def mllib_fit_once(path: str, support: float, saved: Path) -> None:
    """Save and load, so that the rules are timed from stored itemsets and not from mining again."""
    if "mllib" not in _fitted:
        baskets = spark().read.parquet(path)
        FPGrowth(minSupport=support, minConfidence=0.5, numPartitions=16).fit(baskets).save(str(saved))
        _fitted["mllib"] = FPGrowthModel.load(str(saved))
        _fitted["mllib"].freqItemsets.persist().count()


def mllib_rules(output: Path) -> None:
    _fitted["mllib"].associationRules.write.parquet(str(output))


def mllib_recommend(path: str, baskets: int, output: Path) -> None:
    _fitted["mllib"].transform(spark().read.parquet(path).limit(baskets).repartition(2)).write.parquet(str(output))
