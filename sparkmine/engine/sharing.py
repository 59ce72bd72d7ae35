"""Ship read-only arrays from the driver to every task."""

import pickle
from typing import Any, TypeVar

from pyspark.sql import SparkSession

from sparkmine.engine.broadcasting import broadcast
from sparkmine.engine.tasks import is_classic
from sparkmine.errors import LimitError

T = TypeVar("T")

MOST_SHARED_BYTES = 1 << 30
# Spark hashes and compares a plan's closures many times, so only small values ride inside them.
_MOST_INLINE_BYTES = 16 << 10


class Shared[T]:
    """A value that a task's closure can hold cheaply. Spark frees it once no plan refers to it."""

    def __init__(self, spark: SparkSession, value: T, what: str) -> None:
        packed = pickle.dumps(value, protocol=5)
        if len(packed) > MOST_SHARED_BYTES:
            raise LimitError(
                f"The {what} take {len(packed) >> 20:,} MB, and a task holds at most "
                f"{MOST_SHARED_BYTES >> 20:,} MB. Raise `min_support` or `min_confidence`."
            )
        is_large = is_classic(spark) and len(packed) > _MOST_INLINE_BYTES
        self._carrier: Any = broadcast(spark.sparkContext, value) if is_large else packed
        self._value: T | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_carrier": self._carrier, "_value": None}

    @property
    def value(self) -> T:
        if self._value is None:
            carrier = self._carrier
            self._value = pickle.loads(carrier) if isinstance(carrier, bytes) else carrier.value
        return self._value
