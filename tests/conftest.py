import os
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from pyspark.sql import SparkSession

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.memory", "3g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "4")
        .config("spark.python.unix.domain.socket.enabled", "true")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def public_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def bucket(spark, tmp_path):
    """Name a bucket of the scheme mock:, which has no AbstractFileSystem. Its folder /data is tmp_path."""
    name = f"b{uuid.uuid4().hex}"
    settings = {
        "fs.mock.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        f"fs.viewfs.mounttable.{name}.link./data": tmp_path.as_uri(),
        f"fs.viewfs.mounttable.me:s3cr3t@{name}.link./data": tmp_path.as_uri(),
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield name
    for key in settings:
        spark.conf.unset(key)


@pytest.fixture
def job(spark, capsys, monkeypatch):
    """Run a command line in this process, on the tests' Spark. Give its status, stdout and stderr."""
    from sparkmine.cli import main

    monkeypatch.chdir(Path(__file__).resolve().parents[1])

    def run(*arguments):
        capsys.readouterr()
        return main.main([str(each) for each in arguments]), *capsys.readouterr()

    return run


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Also run the slow tests.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
