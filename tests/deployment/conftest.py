import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.installing import SPARK_HOME, conda_program
from testbed.s3 import s3
from testbed.standalone import standalone
from tests.deployment.algorithms import ALGORITHMS, source

ROOT = Path(__file__).resolve().parents[2]
BASE = {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    "LANG": "C.UTF-8",
}


@pytest.fixture(scope="session")
def local_answers(spark):
    return json.loads(json.dumps({name: run(source(spark)) for name, run in ALGORITHMS.items()}))


@pytest.fixture(scope="session")
def launch():
    """Run a program of this environment from the project's root."""

    def run(*arguments, cwd=ROOT, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, **BASE, "PATH": path, "PYTHONPATH": str(ROOT), **variables}
        return subprocess.run(
            list(map(str, arguments)),
            cwd=cwd,
            env=environment,
            text=True,
            capture_output=True,
            timeout=900,
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def archive(launch, tmp_path_factory):
    """The packed environment."""
    built = launch("scripts/package", file := tmp_path_factory.mktemp("dist") / "sparkmine.tar.gz")
    assert built.returncode == 0, built.stderr
    return file


@pytest.fixture(scope="session")
def bare_path(tmp_path_factory):
    """A PATH whose Python has no packages at all."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    if not conda_program("seaweedfs", "weed"):
        pytest.skip("the S3 service needs SeaweedFS, or micromamba to install it")
    with s3(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, bare_path):
    folder = tmp_path_factory.mktemp("cluster")
    try:
        with standalone(folder, bare_path) as running:
            yield running
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=False)
        shutil.rmtree(folder, ignore_errors=True)
