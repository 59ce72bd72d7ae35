"""How many tasks to run, and how to send a row to a chosen one."""

from functools import cache

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

_BYTES_A_TASK = 128 << 20
_MOST_WAVES = 8
_UNKNOWN_SIZE = 1 << 60


def is_classic(spark: SparkSession) -> bool:
    """Tell a session with a JVM beside it from a Spark Connect client."""
    return not type(spark).__module__.startswith("pyspark.sql.connect")


def task_slots(spark: SparkSession) -> int:
    """Count the tasks that can run at once."""
    if not is_classic(spark):
        # A range is cut into one partition a core.
        return int(spark.range(1 << 16).select(F.spark_partition_id()).distinct().count())
    cores = spark.sparkContext.defaultParallelism
    if spark.conf.get("spark.dynamicAllocation.enabled", "false") == "true":
        # The cluster grows with the tasks that wait, so the cores it has now say little.
        return max(cores, int(spark.conf.get("spark.sql.shuffle.partitions") or 0))
    return cores


def reading_tasks(frame: DataFrame, slots: int) -> int:
    """Choose the most tasks to read a frame with. Each Python task has a fixed cost, so few are best."""
    size = _UNKNOWN_SIZE
    if is_classic(frame.sparkSession):
        size = int(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes())
    return 2 * slots if size >= _UNKNOWN_SIZE else tasks_for(size, slots)


def tasks_for(size: int, slots: int) -> int:
    """Take the size in bytes."""
    return slots * min(_MOST_WAVES, 1 + size // (slots * _BYTES_A_TASK))


@cache
def lanes(tasks: int) -> list[int]:
    """For each task, find an int that `repartition(tasks, column)` sends there.

    Consecutive keys would collide and leave cores idle. Only the balance rests on this copy of Spark's
    Murmur3 hash: equal keys meet in one task whatever it returns.
    """

    def rotate(word: np.ndarray, bits: int) -> np.ndarray:
        return (word << bits) | (word >> (32 - bits))

    word = np.arange(64 * tasks, dtype=np.uint32)
    word = rotate(word * 0xCC9E2D51, 15) * 0x1B873593
    word = (rotate(word ^ 42, 13) * 5 + 0xE6546B64) ^ 4
    word = (word ^ (word >> 16)) * 0x85EBCA6B
    word = (word ^ (word >> 13)) * 0xC2B2AE35
    task = (word ^ (word >> 16)).view(np.int32) % tasks
    return [int(key) for key in np.unique(task, return_index=True)[1]]
