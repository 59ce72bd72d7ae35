"""Start Spark for a job: as spark-submit set it up, or locally with all cores."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

_MEMORY_SHARE = 0.4
"""For the JVM. The Python workers, which do the mining, need the rest."""
_QUIET_LOGGING = Path(__file__).with_name("quiet-log4j2.properties")


def under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(command: str | None, master: str | None, verbose: bool) -> SparkSession:
    if running := SparkSession.getActiveSession():
        return running
    conf = SparkConf() if under_spark_submit() else _own_launch(master, verbose)
    SparkContext._ensure_initialized(conf=conf)
    if not verbose:
        _silence()
    conf = (
        SparkConf().setAll(conf.getAll()).setIfMissing("spark.ui.showConsoleProgress", str(sys.stderr.isatty()).lower())
    )
    if master:
        conf.setMaster(master)
    if command and conf.get("spark.app.name", "pyspark-shell") in ("pyspark-shell", f"{command}.py"):
        conf.setAppName(f"sparkmine {command}")
    if conf.get("spark.master", "local").startswith("local"):
        for key, value in local_settings().items():
            conf.setIfMissing(key, value)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def local_settings() -> dict[str, str]:
    # Unix sockets would save 30 ms a task, but then Spark prints a traceback for each idle worker that it ends.
    return {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(8 * (os.cpu_count() or 1)),
    }


def _own_launch(master: str | None, verbose: bool) -> SparkConf:
    """Settle what must be known before the JVM starts."""
    conf = SparkConf().setMaster(master or "local[*]").set("spark.ui.showConsoleProgress", str(sys.stderr.isatty()))
    if (master or "local").startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    memory = os.environ.get("SPARK_DRIVER_MEMORY") or f"{max(1024, int(_memory_bytes() * _MEMORY_SHARE) >> 20)}m"
    conf.set("spark.driver.memory", memory)
    if not verbose:
        conf.set("spark.driver.defaultJavaOptions", f"-Dlog4j2.configurationFile={_QUIET_LOGGING.as_uri()}")
    return conf


def _memory_bytes() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


def _silence() -> None:
    """A failure still reaches the user, as an exception; Spark would first log it once for each task."""
    jvm: Any = SparkContext._jvm
    # Spark would otherwise load its default logging at its next message, over this level.
    getattr(getattr(jvm, "org.apache.spark.util.Utils$"), "MODULE$").initializeLogIfNecessary(False, True)
    off = getattr(jvm, "org.apache.logging.log4j.Level").OFF
    getattr(jvm, "org.apache.spark.util.Utils").setLogLevel(off)
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
