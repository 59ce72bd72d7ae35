"""Broadcast a value, and delete its file once no plan can use it. pyspark keeps it until the session ends."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pyspark import SparkContext

_SECONDS_BETWEEN_SWEEPS = 1.0
_files_by_context: WeakKeyDictionary[SparkContext, _Files] = WeakKeyDictionary()


def broadcast(context: SparkContext, value: object) -> Any:
    sent = context.broadcast(value)
    if context not in _files_by_context:
        _files_by_context[context] = _Files(context)
    _files_by_context[context].watch(sent)
    return sent


class _Files:
    """Only the JVM knows whether a DataFrame derived from a result still lives, so its collector must say."""

    def __init__(self, context: SparkContext) -> None:
        self._weak_reference = getattr(context._jvm, "java.lang.ref.WeakReference")
        self._collected = getattr(context._jvm, "java.lang.ref.ReferenceQueue")()
        self._watched: dict[int, list[tuple[Any, str]]] = {}
        threading.Thread(target=self._sweep, args=(context,), name="sparkmine-broadcasts", daemon=True).start()

    def watch(self, sent: Any) -> None:
        reference = self._weak_reference(sent._jbroadcast, self._collected)
        self._watched.setdefault(reference.hashCode(), []).append((reference, sent._path))

    def _sweep(self, context: SparkContext) -> None:
        # A session that stops deletes its own files.
        with suppress(Exception):
            while context._jsc is not None:
                while self._watched and (gone := self._collected.poll()) is not None:
                    self._delete(gone)
                time.sleep(_SECONDS_BETWEEN_SWEEPS)

    def _delete(self, gone: Any) -> None:
        code = gone.hashCode()
        for entry in [entry for entry in self._watched.get(code, ()) if entry[0].equals(gone)]:
            Path(entry[1]).unlink(missing_ok=True)
            self._watched[code] = [other for other in self._watched[code] if other is not entry]
        if not self._watched.get(code):
            self._watched.pop(code, None)
