"""Time contenders in turn, each with the same warm-up and the same number of runs."""

import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil
from pyspark.sql import SparkSession

type Answer = Callable[[], str]
"""Sums up what a run found. It is called after the clock has stopped."""
type Contender = Callable[[Path], Answer]
"""Does the timed work, and may write at the path. It must be picklable."""

SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.memory": "10g",
    "spark.driver.host": "127.0.0.1",
    "spark.sql.shuffle.partitions": "16",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.python.unix.domain.socket.enabled": "true",
}
ENVIRONMENT = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}


@cache
def spark() -> SparkSession:
    """The one session that all contenders share."""
    os.environ |= ENVIRONMENT
    return SparkSession.builder.config(map=dict(SETTINGS)).getOrCreate()


def start_spark() -> None:
    spark().range(1).count()


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    """Of each run, the warm-up first."""
    answer: str = ""
    crash: str = ""
    stopped: bool = False
    """Whether its last run was ended at the race's `patience`."""
    worker_mb: int = 0
    """The peak resident memory of the largest Python worker of Spark."""


@dataclass(frozen=True)
class Race:
    work: str
    contenders: dict[str, Contender]
    """The first is the one that the others' times are divided by."""
    exact: bool = False
    """Whether all must give the same answer."""
    prepare: Callable[[], object] | None = start_spark
    """What must be there before the clock starts."""
    warm_ups: dict[str, Contender] | None = None
    """For a long race: each contender on a small input, in place of its first run."""
    once: Collection[str] = ()
    """Peers that take minutes. They are timed once, after the others."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """What Spark needs beside SETTINGS."""


class Runner:
    """Runs contenders in a process of its own, which is replaced when one of them crashes or is stopped."""

    def __init__(self, patience: float = math.inf) -> None:
        self._patience, self._settings = patience, dict[str, str]()
        self._pool = self._new_process()

    def race(self, race: Race, runs: int) -> dict[str, Timing]:
        """Take turns, so that neither a warming JVM nor a busy moment favours one side."""
        if race.settings != self._settings:
            self._settings = dict(race.settings)
            self._restart()
        timings = {name: Timing() for name in race.contenders}
        turns = [(name, run) for run in range(1 + runs) for name in timings if name not in race.once]
        for name, run in [*turns, *((name, run) for name in race.once for run in (0, runs))]:
            if not (timings[name].crash or timings[name].stopped):
                if race.prepare:
                    self._pool.submit(race.prepare).result()
                contenders = race.warm_ups if race.warm_ups and not run else race.contenders
                self._run(contenders[name], timings[name], with_answer=run == runs)
        return timings

    def _run(self, contender: Contender, timing: Timing, with_answer: bool) -> None:
        running, started = self._pool.submit(_timed, contender, with_answer), time.perf_counter()
        while wait([running], 0.25).not_done:
            timing.worker_mb = max(timing.worker_mb, _largest_worker_mb())
            if (seconds := time.perf_counter() - started) > self._patience:
                timing.seconds, timing.stopped = [*timing.seconds, seconds], True
                self._pool.kill_workers()
                self._restart()
                return
        if error := running.exception():
            timing.crash = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            self._restart()
        else:
            seconds, timing.answer = running.result()
            timing.seconds.append(seconds)

    def close(self) -> None:
        """Spark's JVM ends with the process that started it."""
        self._pool.shutdown()

    def _restart(self) -> None:
        self.close()
        self._pool = self._new_process()

    def _new_process(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _configure, (self._settings,))


def _configure(settings: dict[str, str]) -> None:
    SETTINGS.update(settings)


def _timed(contender: Contender, with_answer: bool) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        answer = contender(Path(folder, "out"))
        return time.perf_counter() - started, answer() if with_answer else ""


def _largest_worker_mb() -> int:
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "pyspark.daemon" in process.cmdline():
                sizes.append(process.memory_info().rss >> 20)
    return max(sizes)
