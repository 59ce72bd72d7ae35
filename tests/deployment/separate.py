"""A Spark of its own, in another process, for settings that must be there before the JVM starts."""

import io
import multiprocessing
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout

from pyspark.sql import SparkSession

from sparkmine.cli.main import main
from tests.deployment.conftest import ROOT


class SeparateSpark:
    def __init__(self, settings):
        self._settings, self._pool = settings, None

    def run(self, function, *arguments):
        """Call a function of a module with the session first. If the process has died, another starts."""
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self._pool.submit(_call, self._settings, function, *arguments).result()
        except RuntimeError:
            self.close()
            raise

    def job(self, *arguments):
        """Give a command's status, and all that it printed."""
        return self.run(_job, list(map(str, arguments)))

    def sql(self, query):
        return self.run(_sql, query)

    def close(self):
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _call(settings, function, *arguments):
    os.chdir(ROOT)
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": str(ROOT)}
    small = {"spark.sql.shuffle.partitions": "2", "spark.ui.enabled": "false", "spark.log.level": "OFF"}
    small["spark.ui.showConsoleProgress"] = "false"
    spark = SparkSession.builder.master("local[2]").config(map=small | settings).getOrCreate()
    try:
        return function(spark, *arguments)
    except Exception:
        # Spark's own errors cannot be pickled.
        raise AssertionError(traceback.format_exc()) from None


def _job(spark, arguments):
    with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
        return main(arguments), printed.getvalue()


def _sql(spark, query):
    return list(map(tuple, spark.sql(query).collect()))
