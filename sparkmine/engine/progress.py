"""Name the steps of a run, time them, and say how far a long one has come."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession
from pyspark.util import inheritable_thread_target

from sparkmine.engine.failures import plain_errors
from sparkmine.engine.tasks import is_classic

log = logging.getLogger("sparkmine")

_SECONDS_BETWEEN_REPORTS = 10.0
_GROUP, _DESCRIPTION = "spark.jobGroup.id", "spark.job.description"


@contextmanager
def step(spark: SparkSession, name: str, seconds: dict[str, float]) -> Iterator[None]:
    """Run a step under its name, in the log and in the Spark UI, and add its time to `seconds`."""
    log.info("%s", name.capitalize())
    started, done = time.perf_counter(), threading.Event()
    threading.Thread(target=_report, args=(spark, name, started, done), daemon=True).start()
    try:
        with _described(spark, f"sparkmine: {name}"), plain_errors():
            yield
    finally:
        done.set()
        seconds[name] = round(seconds.get(name, 0.0) + time.perf_counter() - started, 3)


def in_this_step[Function: Callable[..., Any]](spark: SparkSession, function: Function) -> Function:
    """Wrap a function for another thread, so that its jobs keep this thread's group, and are cancelled with it."""
    return inheritable_thread_target(spark)(function)


@contextmanager
def _described(spark: SparkSession, description: str) -> Iterator[None]:
    if not is_classic(spark):
        yield
        return
    context = spark.sparkContext
    theirs = {key: context.getLocalProperty(key) for key in (_GROUP, _DESCRIPTION)}
    # A group that the caller has set stays, since they may cancel by it.
    context.setLocalProperty(_GROUP, theirs[_GROUP] or description)
    context.setLocalProperty(_DESCRIPTION, description)
    try:
        yield
    finally:
        for key, value in theirs.items():
            context.setLocalProperty(key, value)  # type: ignore[arg-type]


def _report(spark: SparkSession, name: str, started: float, done: threading.Event) -> None:
    while not done.wait(_SECONDS_BETWEEN_REPORTS):
        if log.isEnabledFor(logging.INFO):
            log.info("%s: %.0f s%s", name.capitalize(), time.perf_counter() - started, _tasks_done(spark))


def _tasks_done(spark: SparkSession) -> str:
    if not is_classic(spark):
        return ""
    tracker = spark.sparkContext.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    finished, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
    return f", {finished} of {total} tasks of this stage done" if total else ""
