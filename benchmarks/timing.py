"""Time contenders in turn, each with the same warm-up and the same number of runs."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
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
    worker_mb: int = 0
    """The peak resident memory of the largest Python worker of Spark."""


class Runner:
    """Runs contenders in a process of its own, which is replaced when one of them crashes."""

    def __init__(self) -> None:
        self._pool = _new_process()

    def race(
        self, contenders: Mapping[str, Contender], runs: int, prepare: Callable[[], object] | None = None
    ) -> dict[str, Timing]:
        """Take turns, so that neither a warming JVM nor a busy moment favours one side. `prepare` is not timed."""
        timings = {name: Timing() for name in contenders}
        for run in range(1 + runs):
            for name, timing in timings.items():
                if timing.crash:
                    continue
                if prepare:
                    self._pool.submit(prepare).result()
                self._run(contenders[name], timing, with_answer=run == runs)
        return timings

    def _run(self, contender: Contender, timing: Timing, with_answer: bool) -> None:
        running = self._pool.submit(_timed, contender, with_answer)
        while wait([running], 0.25).not_done:
            timing.worker_mb = max(timing.worker_mb, _largest_worker_mb())
        if error := running.exception():
            timing.crash = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            self.close()
            self._pool = _new_process()
        else:
            seconds, timing.answer = running.result()
            timing.seconds.append(seconds)

    def close(self) -> None:
        """Spark's JVM ends with the process that started it."""
        self._pool.shutdown()


def _new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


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
