"""Run contenders in processes of their own, so that one that takes too long can be stopped."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession

Work = Callable[[Path], Any]
"""Does the timed work, writes its answer to the path, and may return figures. It must be picklable."""

LOCAL = {"spark.master": "local[2]", "spark.driver.memory": "10g"}
ONE_CORE = {**LOCAL, "spark.master": "local[1]"}
SMALL_CLUSTER = {"spark.master": "local-cluster[2,1,4096]", "spark.driver.memory": "2g", "spark.executor.memory": "4g"}

_settings = LOCAL


@cache
def spark() -> SparkSession:
    """The session of this process. Every contender gets the same settings."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    os.environ.setdefault("SPARK_HOME", _find_spark_home())
    quiet = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    sockets = {"spark.python.unix.domain.socket.enabled": "true"}
    return SparkSession.builder.config(map={**quiet, **sockets, **_settings}).getOrCreate()


@dataclass(frozen=True)
class Timing:
    seconds: float
    finished: bool = True
    figures: Any = None
    driver_mb: int = 0
    """The peak memory of the Python driver."""
    worker_mb: int = 0
    """The peak memory of the largest Python worker."""
    jobs: int = 0


class Runner:
    def __init__(self, settings: dict[str, str] = LOCAL, cores: int | None = None) -> None:
        self._settings, self._cores = settings, cores
        self._process: Any = None

    def call(self, function: Callable[[], Any]) -> Any:
        """Run something that is not timed."""
        self._send(function)
        return self._pipe.recv().figures

    def time(self, work: Callable[[], Any], limit: float | None = None) -> Timing:
        self._send(work)
        started = time.perf_counter()
        try:
            if self._pipe.poll(limit):
                return self._pipe.recv()
        except EOFError:
            # A peer may run out of memory before its time is up. Its own process has printed why.
            if limit is None:
                raise
        seconds = time.perf_counter() - started
        self.stop()
        return Timing(seconds, finished=False)

    def stop(self) -> None:
        if self._process is not None:
            with suppress(psutil.Error):
                for process in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        process.send_signal(signal.SIGKILL)
            self._process.kill()
            self._process.join()
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._process = None

    @property
    def running(self) -> bool:
        return self._process is not None

    def _send(self, function: Callable[[], Any]) -> None:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._scratch = tempfile.mkdtemp(prefix="sparkmine-benchmark-")
            settings = {**self._settings, "spark.local.dir": self._scratch}
            self._process = context.Process(target=_serve, args=(theirs, settings, self._cores))
            self._process.start()
            theirs.close()
        self._pipe.send(function)


def _serve(pipe: Connection, settings: dict[str, str], cores: int | None) -> None:
    global _settings
    _settings = settings
    if cores:
        # As taskset does. The JVM and the workers inherit it.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    while True:
        function, peaks, done = pipe.recv(), [0, 0], threading.Event()
        watcher = threading.Thread(target=_watch_memory, args=(peaks, done), daemon=True)
        watcher.start()
        jobs, started = _jobs_run(), time.perf_counter()
        figures = function()
        seconds = time.perf_counter() - started
        done.set()
        watcher.join()
        pipe.send(Timing(seconds, True, figures, peaks[0], peaks[1], _jobs_run() - jobs))


def _jobs_run() -> int:
    return spark()._jsc.sc().dagScheduler().numTotalJobs() if SparkSession.getActiveSession() else 0


def _watch_memory(peaks: list[int], done: threading.Event) -> None:
    me, ended = psutil.Process(), False
    while not ended:
        ended = done.wait(0.25)
        with suppress(psutil.Error):
            workers = [each for each in me.children(recursive=True) if each.name().startswith("python")]
            sizes = me.memory_info().rss, max((each.memory_info().rss for each in workers), default=0)
            peaks[:] = (max(peak, size >> 20) for peak, size in zip(peaks, sizes, strict=True))
