"""Turn what a user has typed into a path."""

import re

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sparkmine.engine.classic import Py4JJavaError
from sparkmine.engine.progress import log
from sparkmine.engine.tasks import is_classic
from sparkmine.errors import InputError, without_secrets
from sparkmine.storage.paths.connect import connect_path
from sparkmine.storage.paths.hadoop import HadoopPath
from sparkmine.storage.paths.location import Location


def locate(spark: SparkSession, path: str) -> Location:
    if "://" in path and without_secrets(path) != path:
        _protect_password(spark, path)
    try:
        return HadoopPath(spark, path) if is_classic(spark) else connect_path(spark, path)
    except (Py4JJavaError, PySparkException) as error:
        if "No FileSystem for scheme" not in str(error) and "ClassNotFoundException" not in str(error):
            raise
        scheme = path.partition(":")[0]
        raise InputError(f"Spark has no connector for {scheme}: paths. Add its jars with --packages.") from None


def _protect_password(spark: SparkSession, url: str) -> None:
    """Hadoop takes a query string, or an odd password, for part of the host's or the file's name, and shows it."""
    is_odd = without_secrets(url) != re.sub(r"(?<=://)[^\s/:@]*:[^\s/@?#]*@", "", url, count=1)
    # A client of Spark Connect cannot keep a password out of the server's log.
    if is_odd or not is_classic(spark):
        raise InputError(
            f"Spark cannot use the query string or password in the URL of {without_secrets(url)}. "
            "Take it out, and set the connector's credentials with --conf spark.hadoop.fs.*."
        )
    log.warning("Spark's own log is turned off, since it would show the password in a URL.")
    spark.sparkContext.setLogLevel("OFF")
