"""What every task does around its work."""

import gc
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zipimport import zipimporter

from sparkmine.engine.failures import HOW_TO_SHIP, marking_errors
from sparkmine.errors import InputError

In = TypeVar("In")
Out = TypeVar("Out")

_modules_frozen = 0


def task[In, Out](work: Callable[[Iterator[In]], Iterator[Out]]) -> Callable[[Iterable[In]], Iterator[Out]]:
    # The check is unpickled, and so run, before the work, which may name things that another version lacks.
    checked = _SameCode(), work

    def run(inputs: Iterable[In]) -> Iterator[Out]:
        unread = iter(inputs)
        with marking_errors():
            yield from checked[1](unread)
        # Work that stops early, at a limit, must not leave the JVM writing to a closed socket.
        for _ in unread:
            pass
        _shorten_next_start()

    return run


class _SameCode:
    def __reduce__(self) -> tuple[Any, ...]:
        return check_version, (code_digest(),)


@cache
def code_digest() -> str:
    """Tasks call the package's functions by name, so even two commits of one version may not agree."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def check_version(drivers: str) -> None:
    if drivers != code_digest():
        with marking_errors():
            raise InputError(f"The executors have another version of sparkmine than the driver. {HOW_TO_SHIP}")


def _shorten_next_start() -> None:
    """Cut two costs that a reused worker pays between tasks, together more than a small task's work."""
    global _modules_frozen
    # Spark has each cached zip importer, one for every pyspark subpackage, read its archive's index again.
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]
    # Spark also runs a full garbage collection, which would walk all of numba's and pandas' objects.
    if len(sys.modules) > _modules_frozen:
        _modules_frozen = len(sys.modules)
        gc.freeze()
