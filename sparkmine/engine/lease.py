"""Free persisted data when its owner is closed or dropped."""

import threading
import weakref
from contextlib import suppress
from functools import cache
from queue import SimpleQueue

from pyspark.sql import DataFrame


class Lease:
    """Keeps a frame persisted until `release`, or until nothing refers to the lease."""

    def __init__(self, frame: DataFrame) -> None:
        self._frame = frame.persist()
        self._on_drop = weakref.finalize(self, _dropped_frames().put, frame)
        self._on_drop.atexit = False

    def release(self) -> None:
        if self._on_drop.detach():
            _unpersist(self._frame)


def holding(frame: DataFrame, *owners: object) -> DataFrame:
    """Keep the owners, and so their leases, alive for as long as the frame is."""
    frame.__dict__["_sparkmine_owners"] = owners
    return frame


@cache
def _dropped_frames() -> SimpleQueue[DataFrame]:
    """Garbage collection can interrupt a call to the JVM, so another thread must make this one."""
    frames: SimpleQueue[DataFrame] = SimpleQueue()

    def sweep() -> None:
        while True:
            _unpersist(frames.get())

    threading.Thread(target=sweep, name="sparkmine-sweeper", daemon=True).start()
    return frames


def _unpersist(frame: DataFrame) -> None:
    # A stopped session has freed the data already.
    with suppress(Exception):
        frame.unpersist()
