"""HDFS and YARN, from the daemons in Hadoop's minicluster jar."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from testbed.installing import MINICLUSTER, SPARK_HOME, jars
from testbed.processes import HOST, free_ports, has_logged, is_listening, serving

_ANY_PORT = f"{HOST}:0"


@contextmanager
def hdfs(folder: Path) -> Iterator[str]:
    """Give the URL of a name node with one data node. `folder/conf` serves as HADOOP_CONF_DIR."""
    [port] = free_ports(1)
    listeners = ("namenode.http-address", "datanode.address", "datanode.ipc.address", "datanode.http.address")
    core = {"fs.defaultFS": f"hdfs://{HOST}:{port}", "hadoop.tmp.dir": str(folder / "data")}
    _configure(folder, "core-site", core)
    own = {"dfs.replication": "1", "dfs.datanode.hostname": HOST, "dfs.namenode.safemode.extension": "0"}
    _configure(folder, "hdfs-site", own | {f"dfs.{name}": _ANY_PORT for name in listeners})
    name_node = _daemon(folder, "hdfs.server.namenode.NameNode")
    subprocess.run([*name_node, "-format", "-force"], check=True, capture_output=True)
    with ExitStack() as running:
        log = folder / "namenode.log"
        running.enter_context(serving(name_node, log, lambda: is_listening(port)))
        data_node = _daemon(folder, "hdfs.server.datanode.DataNode")
        running.enter_context(serving(data_node, folder / "datanode.log", has_logged(log, "processReport")))
        yield core["fs.defaultFS"]


@contextmanager
def yarn(folder: Path, path: str) -> Iterator[None]:
    """Add a resource manager and a node manager to the `hdfs` of that folder. `path` is the containers' PATH."""
    roles = ("address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address")
    ports = free_ports(len(roles) + 1)
    node = {
        "hostname": HOST,
        "address": _ANY_PORT,
        "localizer.address": f"{HOST}:{ports[-1]}",
        "webapp.address": _ANY_PORT,
        "resource.memory-mb": "65536",
        "vmem-check-enabled": "false",
        "disk-health-checker.enable": "false",
        "log-dirs": str(folder / "logs"),
    }
    settings = {f"yarn.resourcemanager.{role}": f"{HOST}:{port}" for role, port in zip(roles, ports, strict=False)}
    settings |= {f"yarn.nodemanager.{name}": value for name, value in node.items()}
    _configure(folder, "yarn-site", settings | {"yarn.scheduler.maximum-allocation-mb": "65536"})
    queue = {"root.queues": "default", "root.default.capacity": "100", "maximum-am-resource-percent": "1"}
    _configure(folder, "capacity-scheduler", {f"yarn.scheduler.capacity.{name}": v for name, v in queue.items()})
    java = Path(os.environ.get("JAVA_HOME") or Path(shutil.which("java") or "").resolve().parents[1])
    environment = {"PATH": path, "JAVA_HOME": str(java), "LANG": "C.UTF-8"}
    with ExitStack() as running:
        log, manager = folder / "resourcemanager.log", _daemon(folder, "yarn.server.resourcemanager.ResourceManager")
        running.enter_context(serving(manager, log, lambda: is_listening(ports[0])))
        manager = _daemon(folder, "yarn.server.nodemanager.NodeManager")
        running.enter_context(serving(manager, folder / "nodemanager.log", has_logged(log, "Added node"), environment))
        yield


def _daemon(folder: Path, name: str) -> list[str]:
    (conf := folder / "conf").mkdir(parents=True, exist_ok=True)
    logging = "rootLogger.level=info\nrootLogger.appenderRef.a.ref=out\nappender.a.type=Console\nappender.a.name=out"
    (folder / "log4j2.properties").write_text(logging)
    classpath = os.pathsep.join([str(conf), *jars(MINICLUSTER), f"{SPARK_HOME}/jars/*"])
    flags = ["-Xmx512m", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.net.preferIPv4Stack=true"]
    flags.append(f"-Dlog4j2.configurationFile={folder}/log4j2.properties")
    return [shutil.which("java") or "java", *flags, "-cp", classpath, f"org.apache.hadoop.{name}"]


def _configure(folder: Path, name: str, settings: dict[str, str]) -> None:
    lines = (
        f"<property><name>{key}</name><value>{escape(value)}</value></property>" for key, value in settings.items()
    )
    (folder / "conf").mkdir(parents=True, exist_ok=True)
    (folder / "conf" / f"{name}.xml").write_text("\n".join(["<configuration>", *lines, "</configuration>"]))
