"""The sweep's inputs, each in two sizes. None of them is an input of the headline cases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow.parquet as pq
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.quest import quest_baskets
from benchmarks.runner import spark
from benchmarks.table_work import blobs, labelled


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable[[int], DataFrame]
    small: int
    large: int
    """Rows."""


def read(path: str) -> DataFrame:
    return spark().read.parquet(path)


def cached_rdd(path: str) -> RDD[Any]:
    """Lists for a table of baskets, and otherwise tuples."""

    def rows(file: str) -> Iterator[Any]:
        for batch in pq.ParquetFile(file.removeprefix("file:")).iter_batches():
            columns = [values.to_pylist() for values in batch.columns]
            yield from columns[0] if len(columns) == 1 else zip(*columns, strict=True)

    for old in spark().sparkContext._jsc.getPersistentRDDs().values():
        if old.name() == __name__:
            old.unpersist()
    files = read(path).inputFiles()
    rdd = spark().sparkContext.parallelize(files, len(files)).flatMap(rows).setName(__name__).cache()
    rdd.count()
    return rdd


def _baskets(rows: int, **shape: int) -> DataFrame:
    return quest_baskets(spark(), rows, **{"items": 8000, "size": 13, "patterns": 1200, "seed": 7, **shape})


def _changed(expression: str, rows: int) -> DataFrame:
    return _baskets(rows).withColumn("id", F.monotonically_increasing_id()).selectExpr(f"{expression} AS items")


def _in_stores(rows: int) -> DataFrame:
    return _baskets(rows).withColumn("store", F.pmod(F.xxhash64("items"), F.lit(20)))


def _sales(rows: int) -> DataFrame:
    receipts = _baskets(rows // 13).withColumn("receipt", F.monotonically_increasing_id())
    lines = receipts.select("receipt", F.explode("items").alias("product"))
    return lines.selectExpr(
        "*", "pmod(hash(receipt, product), 999) / 100 AS price", "date_add('2026-01-01', int(receipt % 300)) AS day"
    )


def hierarchy() -> DataFrame:
    return spark().range(8000).selectExpr("format_string('item-%05d', id) AS item", "'shelf-' || id % 400 AS shelf")


def _dealt(make: Callable[[int], DataFrame], files: int, rows: int) -> DataFrame:
    return make(rows).repartition(files)


_table = partial(labelled, seed=7, width=16)
_points = partial(blobs, width=16, k=30, spread=0.7)

BASKETS = Input("baskets", _baskets, 20_000, 1_000_000)
STORES = Input("stores", _in_stores, 20_000, 1_000_000)
SALES = Input("sales", _sales, 50_000, 4_000_000)
TABLE = Input("table", _table, 20_000, 3_000_000)
POINTS = Input("points", _points, 20_000, 2_000_000)

LONG_BASKETS = Input("long-baskets", partial(_baskets, size=150, items=30_000, patterns=10_000), 2000, 100_000)
MANY_ITEMS = Input(
    "many-items", partial(_changed, "concat(items, array('a' || id, 'b' || id))"), BASKETS.small, BASKETS.large
)
ONE_IN_ALL = Input("one-in-all", partial(_changed, "array_append(items, 'bag')"), BASKETS.small, BASKETS.large)
LONG_NAMES = Input(
    "long-names", partial(_changed, "transform(items, name -> repeat(md5(name), 6))"), BASKETS.small, 500_000
)
WIDE_TABLE = Input("wide-table", partial(labelled, seed=7, width=500), 2000, 100_000)
WIDE_POINTS = Input("wide-points", partial(blobs, width=500, k=30, spread=0.7), 2000, 100_000)
MANY_CLASSES = Input("many-classes", partial(_table, classes=100), 20_000, 1_000_000)
MANY_CLUSTERS = Input("many-clusters", partial(blobs, width=8, k=2000, spread=0.1), 20_000, 500_000)


def in_files(source: Input, files: int) -> Input:
    return Input(f"{source.name}-in-{files}", partial(_dealt, source.make, files), source.small, source.large)
