"""Change a setting of the session for a moment, and leave it as it was found."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

_lock = threading.Lock()
_users: Counter[tuple[int, str]] = Counter()
_found: dict[tuple[int, str], str | None] = {}


@contextmanager
def setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    """Threads may overlap, as in a parallel CrossValidator. The last to leave puts the old value back."""
    key = id(spark), name
    with _lock:
        if not _users[key]:
            _found[key] = spark.conf.get(name, None)
            spark.conf.set(name, value)
        _users[key] += 1
    try:
        yield
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                before = _found.pop(key)
                spark.conf.unset(name) if before is None else spark.conf.set(name, before)
