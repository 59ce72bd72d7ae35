import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyspark
import pytest

from tests.deployment.algorithms import ALGORITHMS, source

ROOT = Path(__file__).resolve().parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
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


@dataclass
class Cluster:
    master: str
    workers: list[int]
    folder: Path


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A standalone master and two workers, whose own Python has no packages at all."""
    folder = tmp_path_factory.mktemp("cluster")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kept = {name: os.environ[name] for name in ("JAVA_HOME", "HOME") if name in os.environ}
    environment = {
        **BASE,
        **kept,
        "PATH": f"{folder / 'bare' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "SPARK_LOCAL_DIRS": str(folder),
    }

    def start(role, host, *arguments):
        command = [
            SPARK_HOME / "bin" / "spark-class",
            f"org.apache.spark.deploy.{role}",
            "--host",
            host,
            "--webui-port",
            "0",
        ]
        with (folder / f"{role}-{host}.log").open("w") as log:
            return subprocess.Popen([*command, *arguments], env=environment, stdout=log, stderr=log)

    master = f"spark://127.0.0.1:{port}"
    processes = [start("master.Master", "127.0.0.1", "--port", str(port))]
    try:
        # Two names for one address, since Spark speculates only on another host.
        for host in ("127.0.0.1", "localhost"):
            processes.append(
                start("worker.Worker", host, "--cores", "1", "--memory", "2g", "--work-dir", str(folder / host), master)
            )
        deadline = time.monotonic() + 120
        while (folder / "master.Master-127.0.0.1.log").read_text().count("Registering worker") < 2:
            assert time.monotonic() < deadline, "the workers did not register"
            time.sleep(0.5)
        yield Cluster(master, [process.pid for process in processes[1:]], folder)
    finally:
        for process in processes:
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.Error):
                    each.kill()
            process.wait()
        subprocess.run(["chmod", "-R", "u+w", folder], check=False)
        shutil.rmtree(folder, ignore_errors=True)
