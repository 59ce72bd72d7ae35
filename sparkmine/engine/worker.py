"""What every task does around its work."""

import gc
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar
from zipimport import zipimporter

from sparkmine.engine.failures import marking_errors

In = TypeVar("In")
Out = TypeVar("Out")

_modules_frozen = 0


def task(work: Callable[[Iterator[In]], Iterator[Out]]) -> Callable[[Iterator[In]], Iterator[Out]]:
    def run(inputs: Iterator[In]) -> Iterator[Out]:
        with marking_errors():
            yield from work(inputs)
        _shorten_next_start()

    return run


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
