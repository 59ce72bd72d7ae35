"""Start Spark for a job: as spark-submit set it up, through Spark Connect, or locally with all cores."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import resources
from pathlib import Path
from threading import Thread

from pyspark import SparkConf
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession
from pyspark.util import is_remote_only
lazy from pyspark import SparkContext

from sparkmine.errors import OptionError

_JVM_MEMORY_SHARE = 0.4
"""The Python workers, which do the mining, need the rest."""
_JVM_NOTICES = re.compile(rb"WARNING: (Using incubator modules: \S+|package sun\.security\.action not in java\.base)\n")
"""Java prints these about flags that Spark always gives it. No flag turns them off."""


def under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(command: str | None, master: str | None, remote: str | None, *, verbose: bool) -> SparkSession:
    # Every pyspark program imports this module, which warns about pandas 3 whether or not pandas is used.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", module="pyspark")
    if not verbose:
        # A failure still reaches the user as an exception.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
    if not remote and (running := SparkSession.getActiveSession()):
        return running
    if remote := remote or (None if master else os.environ.get("SPARK_REMOTE")):
        return _connect(remote)
    if is_remote_only():
        raise OptionError("This Python has pyspark-client, which cannot start Spark. Name a server with `remote`.")
    launch = SparkConf() if under_spark_submit() else _launch_settings(master)
    with nullcontext() if verbose or under_spark_submit() else _quiet_launch(launch):
        # Only once the JVM runs does a SparkConf show the settings of spark-submit and spark-defaults.conf.
        SparkContext._ensure_initialized(conf=launch)
    conf = SparkConf().setIfMissing("spark.ui.showConsoleProgress", str(sys.stderr.isatty()))
    if master:
        conf.setMaster(master)
    if command and conf.get("spark.app.name", "pyspark-shell") in ("pyspark-shell", f"{command}.py"):
        conf.setAppName(f"sparkmine {command}")
    if conf.get("spark.master", "local").startswith("local"):
        # Unix sockets would save 30 ms a task, but then Spark prints a traceback for each idle worker that it ends.
        conf.setIfMissing("spark.driver.bindAddress", "127.0.0.1").setIfMissing("spark.driver.host", "127.0.0.1")
        conf.setIfMissing("spark.ui.enabled", "false")
        conf.setIfMissing("spark.sql.shuffle.partitions", str(8 * (os.process_cpu_count() or 1)))
    if not verbose:
        # Spark would log a failure once for each task.
        conf.setIfMissing("spark.log.level", "OFF")
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _connect(url: str) -> SparkSession:
    # The parameters of the URL may hold a token, which pyspark's own errors repeat.
    server = url.partition(";")[0].removesuffix("/")
    if not url.startswith("sc://"):
        raise OptionError(f"`remote` must be like sc://host:15002, not {server!r}.")
    try:
        spark = SparkSession.builder.remote(url).getOrCreate()
        # The client would otherwise keep trying a wrong address for ten minutes.
        policies = spark.client.get_retry_policies()
        spark.client.set_retry_policies([])
        spark.conf.get("spark.sql.ansi.enabled")
    except ImportError:
        raise OptionError("`remote` needs the client of Spark Connect: pip install 'pyspark[connect]'.") from None
    except PySparkException as error:
        cause = re.search(r'details = "(.*)"', str(error))
        raise OptionError(f"Cannot reach {server}: {cause[1] if cause else 'check its URL'}. (`remote`)") from None
    spark.client.set_retry_policies(policies)
    return spark


def _launch_settings(master: str | None) -> SparkConf:
    """Settle what must be known before the JVM starts."""
    if (master or "local").startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    memory = os.environ.get("SPARK_DRIVER_MEMORY") or f"{max(1024, int(_memory_bytes() * _JVM_MEMORY_SHARE) >> 20)}m"
    conf = SparkConf().setMaster(master or "local[*]").set("spark.driver.memory", memory)
    return conf.set("spark.ui.showConsoleProgress", str(sys.stderr.isatty()))


def _memory_bytes() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


@contextmanager
def _quiet_launch(conf: SparkConf) -> Iterator[None]:
    """A JVM that starts in this block logs nothing, and the rest of its stderr is passed on without Java's notices."""
    stderr, (reading, writing) = os.dup(2), os.pipe()

    def pass_on() -> None:
        while printed := os.read(reading, 1 << 16):
            os.write(stderr, _JVM_NOTICES.sub(b"", printed))

    Thread(target=pass_on, daemon=True).start()
    os.dup2(writing, 2)
    try:
        with resources.path(__name__, "quiet-log4j2.properties") as settings:
            conf.set("spark.driver.defaultJavaOptions", f"-Dlog4j2.configurationFile={settings.as_uri()}")
            yield
    finally:
        os.dup2(stderr, 2)
