"""The contenders on baskets. Each reads Parquet, and is timed until its answer is in Parquet."""

import math
import os
import subprocess
import sys
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.util import hash_array
from pyspark.ml import fpm

from benchmarks.timing import ENVIRONMENT, SETTINGS, Answer, spark
from benchmarks.warehouse import Place


def checksum(folder: Path, *columns: str) -> str:
    """Count and hash the rows, whatever their order and the order within their lists."""
    table = pq.read_table(folder, columns=list(columns))
    rows = np.zeros(len(table), np.uint64)
    for column in table.combine_chunks().columns:
        if pa.types.is_list(column.type):
            lists, hashes = column.combine_chunks(), np.zeros(len(table), np.uint64)
            np.add.at(hashes, lists.value_parent_indices().to_numpy(), hash_array(np.asarray(lists.flatten())))
        else:
            hashes = hash_array(column.to_numpy().astype(float))
        rows = hash_array(rows + hashes)
    return f"{len(table):,} rows, hash {int(rows.sum()) >> 32:08x}"


def mine(miner: Any, place: Place, output: Path) -> Answer:
    with miner.fit(place.frame()) as model:
        model.itemsets.write.parquet(str(output))
    return partial(checksum, output, "items", "count")


def mllib_mine(support: float, partitions: int, path: str, output: Path) -> Answer:
    baskets = spark().read.parquet(path).persist()
    fpm.FPGrowth(minSupport=support, numPartitions=partitions).fit(baskets).freqItemsets.write.parquet(str(output))
    baskets.unpersist()
    return partial(checksum, output, "items", "freq")


def pyfim_mine(support: float, algorithm: str, path: str, output: Path) -> Answer:
    import fim

    column = pq.read_table(path)["items"]
    # pyfim leaves out an itemset that is in every basket, unless one basket is empty.
    baskets: list[Any] = [*column.to_pylist(), []]
    found = getattr(fim, algorithm)(baskets, supp=-math.ceil(Fraction(str(support)) * len(column)), report="a")
    items = pa.array([each[0] for each in found], column.type)
    pq.write_table(pa.table({"items": items, "count": [each[1] for each in found]}), output)
    return partial(checksum, output, "items", "count")


def recommend(estimator: type, support: float, path: str, output: Path) -> Answer:
    """The same program, with MLlib's class or the one of `sparkmine.ml`."""
    baskets = spark().read.parquet(path).persist()
    model = estimator(minSupport=support, minConfidence=0.5).fit(baskets)
    model.transform(baskets).write.parquet(str(output))
    baskets.unpersist()
    return partial(checksum, output, "items", "prediction")


def submit(arguments: list[str], kernel_cache: str, output: Path) -> Answer:
    """Run a whole job, from the start of Spark to its rules on disk."""
    settings = [f"--conf={key}={value}" for key, value in SETTINGS.items()]
    command = [str(Path(sys.executable).with_name("spark-submit")), *settings, *arguments, str(output)]
    environment = os.environ | ENVIRONMENT | {"NUMBA_CACHE_DIR": kernel_cache}
    subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, check=True, capture_output=True)
    return partial(checksum, output / "rules", "antecedent", "consequent", "confidence")
