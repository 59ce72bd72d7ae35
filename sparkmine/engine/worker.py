"""What every task does around its work."""

import gc
import hashlib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkmine.engine.failures import HOW_TO_SHIP, marking_errors
from sparkmine.errors import InputError

_modules_frozen = 0


def map_in_arrow(
    frame: DataFrame, work: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]], schema: StructType | str
) -> DataFrame:
    """Call this in place of `frame.mapInArrow`, which warns about pandas 3 although no row passes through pandas."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        return frame.mapInArrow(task(work), schema)


def task[In, Out](work: Callable[[Iterator[In]], Iterator[Out]]) -> Callable[[Iterable[In]], Iterator[Out]]:
    # The check comes first in the pickle, since another version may lack names that the work needs to unpickle.
    checked = _VersionCheck(), work

    def run(inputs: Iterable[In]) -> Iterator[Out]:
        unread = iter(inputs)
        with marking_errors():
            yield from checked[1](unread)
        # Work that stops early, at a limit, must not leave the JVM writing to a closed socket.
        for _ in unread:
            pass
        _freeze_imports()

    return run


class _VersionCheck:
    """When an executor unpickles this, it compares its code with the driver's."""

    def __reduce__(self) -> tuple[Any, ...]:
        return check_version, (code_digest(),)


def check_version(drivers: str) -> None:
    if drivers != code_digest():
        with marking_errors():
            raise InputError(f"The executors have another version of sparkmine than the driver. {HOW_TO_SHIP}")


@cache
def code_digest() -> str:
    """Hash the sources, in a folder or a zip. Tasks call functions by name, so a version number is not enough."""

    def sources(entry: Traversable) -> list[bytes]:
        if entry.name.endswith(".py"):
            return [entry.read_bytes()]
        return [source for each in entry.iterdir() for source in sources(each)] if entry.is_dir() else []

    return hashlib.sha256(b"".join(sorted(sources(resources.files("sparkmine"))))).hexdigest()


def _freeze_imports() -> None:
    """Spark collects garbage after each task. Walking numba's and pandas' objects takes longer than a small task."""
    global _modules_frozen
    if len(sys.modules) > _modules_frozen:
        _modules_frozen = len(sys.modules)
        gc.freeze()
