"""Spark's own cluster manager, with two workers of one core each."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from testbed.installing import SPARK_HOME
from testbed.processes import HOST, free_ports, has_logged, is_listening, serving


class Cluster(NamedTuple):
    master: str
    workers: list[int]
    """Their process ids."""
    folder: Path


@contextmanager
def standalone(folder: Path, path: str) -> Iterator[Cluster]:
    """`path` is the executors' PATH."""
    [port], log = free_ports(1), folder / "master.log"
    environment = {name: os.environ[name] for name in ("JAVA_HOME", "HOME") if name in os.environ} | {
        "PATH": path,
        "LANG": "C.UTF-8",
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_HOSTNAME": HOST,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }

    def daemon(role: str, host: str, *arguments: str) -> list[str]:
        program = [str(SPARK_HOME / "bin" / "spark-class"), f"org.apache.spark.deploy.{role}"]
        return [*program, "--host", host, "--webui-port", "0", *arguments]

    master, workers = f"spark://{HOST}:{port}", list[int]()
    with ExitStack() as running:
        command = daemon("master.Master", HOST, "--port", str(port))
        running.enter_context(serving(command, log, lambda: is_listening(port), environment))
        # Two names for one address, since Spark speculates only on another host.
        for host in (HOST, "localhost"):
            command = daemon("worker.Worker", host, "-c", "1", "-m", "2g", "-d", str(folder / host), master)
            registered = has_logged(log, "Registering worker", len(workers) + 1)
            workers.append(running.enter_context(serving(command, folder / f"{host}.log", registered, environment)).pid)
        yield Cluster(master, workers, folder)
