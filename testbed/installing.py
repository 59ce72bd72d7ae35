"""Fetch jars and programs on first use, into the project's .cache folder."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
CACHE = Path(__file__).resolve().parents[1] / ".cache" / "testbed"
HADOOP = next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]

MINICLUSTER = [
    f"org.apache.hadoop:hadoop-client-minicluster:{HADOOP}",
    *(f"org.bouncycastle:bc{part}-jdk18on:1.82" for part in ("prov", "pkix", "util")),
]
S3A = [
    f"org.apache.hadoop:hadoop-aws:{HADOOP}",
    "software.amazon.awssdk:bundle:2.35.4",
    "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1",
]
DELTA = [
    *(f"io.delta:delta-{part}:4.5.0" for part in ("spark_4.3_2.13", "storage", "kernel-api", "kernel-defaults")),
    "io.delta:delta-kernel-unitycatalog:4.5.0",
    *(f"io.unitycatalog:unitycatalog-{part}:0.8.0" for part in ("client", "hadoop")),
]
DELTA_SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}


def jars(coordinates: list[str]) -> list[str]:
    """Give the jar of each Maven artifact. Spark's own Ivy downloads them."""

    def fetch(parts: list[str]) -> Path:
        ivy: list[str | Path] = [
            "java",
            "-jar",
            next(SPARK_HOME.glob("jars/ivy-*.jar")),
            "-notransitive",
            "-confs",
            "master",
        ]

        def retrieve(folder: Path) -> None:
            _run(*ivy, "-cache", folder / "ivy", "-dependency", *parts, "-retrieve", folder / "[artifact].[ext]")
            shutil.rmtree(folder / "ivy")

        return _once("-".join(parts[1:]), retrieve) / f"{parts[1]}.jar"

    return [str(fetch(each.split(":"))) for each in coordinates]


def conda_program(package: str, program: str) -> Path | None:
    """Find the program on PATH, or install it from conda-forge. Give None if there is no installer."""
    if found := shutil.which(program):
        return Path(found)
    if not (conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)):
        return None
    create = [conda, "create", "-qy", "--override-channels", "-c", "conda-forge", package, "-p"]
    return _once(package, lambda folder: _run(*create, folder)) / "bin" / program


def python_environment(name: str, *requirements: str) -> Path:
    """Give the bin folder of a virtual environment that holds only these."""

    def install(folder: Path) -> None:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin" / "pip", "install", "-q", *requirements)

    return _once(name, install) / "bin"


def _once(name: str, make: Callable[[Path], None]) -> Path:
    folder, done = CACHE / name, CACHE / f"{name}.done"
    if not done.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        make(folder)
        done.touch()
    return folder


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name} failed: {(done.stdout + done.stderr)[-2000:]}")
