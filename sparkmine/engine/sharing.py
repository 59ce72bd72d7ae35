"""Ship read-only arrays from the driver to every task."""

import pickle
from functools import cached_property
from typing import Any

from pyspark.sql import SparkSession

from sparkmine.engine.tasks import is_classic
from sparkmine.errors import LimitError

MOST_SHARED_BYTES = 1 << 30
# Spark hashes and compares a plan's closures many times, so only small values ride inside them.
_MOST_INLINE_BYTES = 16 << 10


class Shared[T]:
    """A value that a task's closure can hold cheaply. `what` and `remedy` word the error for one that is too large."""

    def __init__(self, spark: SparkSession, value: T, what: str, remedy: str = "Ask for fewer of them.") -> None:
        packed = pickle.dumps(value)
        if len(packed) > MOST_SHARED_BYTES:
            sizes = f"{len(packed) >> 20:,} MB, and a task holds at most {MOST_SHARED_BYTES >> 20:,} MB"
            raise LimitError(f"The {what} take {sizes}. {remedy}")
        is_large = is_classic(spark) and len(packed) > _MOST_INLINE_BYTES
        self._carrier: Any = spark.sparkContext.broadcast(value) if is_large else packed

    def __getstate__(self) -> dict[str, Any]:
        return {"_carrier": self._carrier}

    @cached_property
    def value(self) -> T:
        return pickle.loads(self._carrier) if isinstance(self._carrier, bytes) else self._carrier.value
