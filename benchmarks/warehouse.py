"""Inputs where a warehouse keeps them: on HDFS or S3, in a Delta table or behind a join."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.timing import spark
from testbed.hadoop import hdfs
from testbed.installing import DELTA, DELTA_SETTINGS, jars
from testbed.s3 import BUCKET, s3

_HOW = {
    "HDFS": "filtered Parquet on HDFS",
    "S3": "filtered Parquet on S3",
    "join": "a join on HDFS",
    "Delta": "a Delta table on HDFS",
}


@dataclass(frozen=True)
class Place:
    local: str
    """The Parquet folder that the rows come from."""
    kind: str = "local"
    url: str = ""
    condition: str = "true"

    def frame(self) -> DataFrame:
        if self.kind == "local":
            return spark().read.parquet(self.local)
        rows = spark().read.load(_copied(self), "delta" if self.kind == "Delta" else "parquet")
        if self.kind == "join":
            key = F.size("items") if "items" in rows.columns else F.abs(F.col("x0") * 1000).cast("long")
            return rows.join(spark().range(100), key % 100 == F.col("id")).drop("id")
        return rows if self.kind == "Delta" else rows.where(self.condition)


def make_ready(*places: Place) -> None:
    for place in places:
        place.frame()


@cache
def _copied(place: Place) -> str:
    if place.kind == "Delta":
        spark().read.parquet(place.local).write.mode("ignore").save(place.url, "delta")
    else:
        path = getattr(spark()._jvm, "org.apache.hadoop.fs.Path")
        system = path(place.url).getFileSystem(spark()._jsparkSession.sessionState().newHadoopConf())
        if not system.exists(path(place.url)):
            system.copyFromLocalFile(path(place.local), path(place.url))
    return place.url


class Warehouse(ExitStack):
    """Starts its servers when they are first needed."""

    def place(self, kind: str, path: str, condition: str) -> tuple[str, Place]:
        root = f"s3a://{BUCKET}" if kind == "S3" else self._servers[0]
        return _HOW[kind], Place(path, kind, f"{root}/{'delta-' * (kind == 'Delta')}{Path(path).name}", condition)

    @property
    def settings(self) -> dict[str, str]:
        own, classpath = self._servers[1] | DELTA_SETTINGS, "spark.driver.extraClassPath"
        return own | {classpath: os.pathsep.join([own[classpath], *jars(DELTA)]), "spark.hadoop.dfs.replication": "1"}

    @cached_property
    def _servers(self) -> tuple[str, dict[str, str]]:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        return self.enter_context(hdfs(folder / "hdfs")), self.enter_context(s3(folder / "s3")).spark_settings
