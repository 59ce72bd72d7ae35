"""Spark Connect, from a Python that has pyspark-client and no Java."""

import json
import os
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

import sparkmine as sm
from testbed.installing import SPARK_HOME, python_environment
from testbed.processes import HOST, free_ports, is_listening, serving
from testbed.s3 import BUCKET
from tests.deployment.conftest import BASE, ROOT
from tests.deployment.separate import SeparateSpark

pytestmark = pytest.mark.slow

LIBRARY = """
import json, sys
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
import sparkmine as sm
from sparkmine import ml
from tests.deployment.algorithms import ALGORITHMS, source

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
rows, answers = source(spark), {name: run(source(spark)) for name, run in ALGORITHMS.items()}
model, kept = sm.KMeans(k=2, features=["x", "y"]).fit(rows), []
for path in sys.argv[2:]:
    model.save(path, csv=True)
    kept.append(sm.load(spark, path).transform(rows).collect() == model.transform(rows).collect())
    try:
        model.save(path, overwrite=True)
    except sm.InputError as error:
        kept.append("cannot replace" in str(error) and "refused")
points = VectorAssembler(inputCols=["x", "y"], outputCol="features").transform(rows)
points = points.selectExpr("features", "int(label) as label")
tree = ml.DecisionTreeClassifier().fit(points)
tree.save(sys.argv[2] + "-ml")
right = type(tree).load(sys.argv[2] + "-ml").transform(points).where("prediction = label").count()
print(json.dumps([answers, kept, right]))
"""


@pytest.fixture(scope="module")
def server(store, tmp_path_factory):
    [port], folder = free_ports(1), tmp_path_factory.mktemp("server")
    settings = store.spark_settings | {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "4"}
    settings |= {"spark.connect.grpc.binding.address": HOST, "spark.connect.grpc.binding.port": port}
    command = [
        SPARK_HOME / "bin" / "spark-submit",
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
    ]
    command += ["--master", "local[2]", *(f"--conf={key}={value}" for key, value in settings.items())]
    environment = os.environ | BASE | {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    with serving(command, folder / "server.log", partial(is_listening, port), environment):
        yield f"sc://{HOST}:{port}", folder


@pytest.fixture(scope="module")
def client():
    tools = python_environment("connect", "-c", str(ROOT / "constraints.txt"), f"{ROOT}[connect]")

    def run(program, *arguments):
        environment = {"PATH": str(tools), "PYTHONPATH": str(ROOT), "HOME": os.environ["HOME"]}
        command = [tools / program, *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, env=environment, text=True, capture_output=True, check=False)

    return run


def test_installing_brings_no_pyspark_of_its_own(client):
    installed = {each["name"] for each in json.loads(client("pip", "list", "--format", "json").stdout)}
    assert installed & {"sparkmine", "pyspark-client", "pyspark", "py4j"} == {"sparkmine", "pyspark-client"}


def centers(spark, path):
    return sorted(row.center for row in sm.load(spark, path).centers.collect())


def test_the_library_fits_saves_and_loads(spark, store, server, client, local_answers, tmp_path):
    (tmp_path / "program.py").write_text(LIBRARY)
    done = client("python", tmp_path / "program.py", server[0], tmp_path / "model", f"s3a://{BUCKET}/model")
    assert done.returncode == 0, done.stderr[-3000:]
    answers, kept, right = json.loads(done.stdout.splitlines()[-1])
    assert (answers, kept, right > 19_000) == (local_answers, [True, True, "refused"], True)
    with closing(SeparateSpark(store.spark_settings)) as classic:
        assert classic.run(centers, f"s3a://{BUCKET}/model") == centers(spark, tmp_path / "model")


def test_the_jobs_run_on_the_servers_paths(spark, job, server, client, tmp_path):
    url, folder = server
    (folder / "examples").symlink_to(ROOT / "examples")
    for command in (
        "baskets --input examples/sales.csv --basket receipt --item product --csv --output OUT/rules",
        "tree --input examples/cust*.csv --label churned --output OUT/churn",
        "predict --model OUT/churn --input examples/current.csv --output OUT/scores",
    ):
        done = client("sparkmine", *command.replace("OUT", "out").split(), "--remote", url)
        assert done.returncode == 0, done.stderr[-3000:]
        status, printed, _ = job(*command.replace("OUT", str(tmp_path)).split())
        assert (status, printed.replace(str(tmp_path), "out").split()) == (0, done.stdout.split())
    assert (folder / "out" / "rules" / "rules.csv").read_bytes() == (tmp_path / "rules" / "rules.csv").read_bytes()
    assert (folder / "out" / "churn" / "report.html").is_file()


@pytest.mark.parametrize("remote", [True, False])
def test_a_missing_server_is_named_without_its_token(client, remote):
    flags = ["--remote", f"sc://{HOST}:{free_ports(1)[0]}/;token=s3cr3t"] * remote
    done = client("sparkmine", "describe", "--input", "a.csv", "--output", "out", *flags)
    assert (done.returncode, "--remote" in done.stderr, "s3cr3t" in done.stderr) == (2, True, False), done.stderr
