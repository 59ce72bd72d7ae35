"""The documented submit line and DAG, on YARN, from HDFS to HDFS, with the packed environment."""

import json
import re
import shlex
from contextlib import closing
from pathlib import Path

import pytest

import sparkmine as sm
from sparkmine.storage.paths.locating import locate
from testbed.hadoop import hdfs, yarn
from testbed.installing import SPARK_HOME, python_environment
from tests.deployment.conftest import ROOT
from tests.deployment.separate import SeparateSpark
from tests.deployment.test_launching import DEPLOYING, SUBMIT_LINES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory, bare_path):
    """Give the URL of HDFS, the cluster's own Spark settings, and the variables that point at both."""
    folder = tmp_path_factory.mktemp("hadoop")
    with hdfs(folder) as url, yarn(folder, bare_path):
        settings = {
            "spark.executor.instances": "1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "4",
            "spark.driver.host": "127.0.0.1",
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "spark.sql.warehouse.dir": f"{url}/warehouse",
            "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{folder}/metastore;create=true",
            "spark.driver.extraJavaOptions": f"-Dderby.stream.error.file={folder}/derby.log",
        }
        (folder / "conf" / "spark-defaults.conf").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
        yield url, settings, dict.fromkeys(("HADOOP_CONF_DIR", "SPARK_CONF_DIR"), str(folder / "conf"))


@pytest.fixture(autouse=True)
def no_driver_python(monkeypatch):
    for name in ("PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"):
        monkeypatch.delenv(name, raising=False)


def logs(site):
    files = (Path(site[2]["HADOOP_CONF_DIR"]).parent / "logs").rglob("std*")
    return "\n".join(file.read_text()[-2000:] for file in sorted(files)[-6:])


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_the_submit_line_mines_from_hdfs_to_hdfs(spark, launch, site, archive, tmp_path, mode):
    url, _, variables = site
    baskets = spark.range(0, 300_000, 1, 2).selectExpr("array(id % 7, 10 + id % 5, 100 + abs(xxhash64(id))) as items")
    baskets = baskets.selectExpr("items", "rand(0) as noise")
    baskets.write.mode("ignore").parquet(f"{url}/baskets")
    options = f'input = "hdfs:///baskets"\noutput = "hdfs:///rules/{mode}"\nmin_count = 99\nwhere = "noise < 0.9"'
    (tmp_path / "nightly.toml").write_text(options)
    (tmp_path / "dist").symlink_to(archive.parent)
    for name in ("conf", "jobs"):
        (tmp_path / name).symlink_to(ROOT / name)
    [line] = (line for line in SUBMIT_LINES if "yarn" in line and ("client" in line) == (mode == "client"))
    done = launch(*shlex.split(line), cwd=tmp_path, **variables)
    assert done.returncode == 0, done.stderr[-3000:] + logs(site)
    with sm.FPGrowth(min_count=99).fit(baskets.where("noise < 0.9")) as local:
        assert sorted(sm.load(spark, f"{url}/rules/{mode}").rules.collect()) == sorted(local.rules.collect()) != []


def make_sales_table(spark):
    spark.sql("CREATE DATABASE shop")
    days = spark.range(0, 90_000, 1, 1).selectExpr(
        "id div 2 as receipt", "string(date '2026-03-01' + int(id div 30000)) day"
    )
    sales = days.selectExpr("*", "concat(day, ' item ', receipt % 3 + monotonically_increasing_id() % 2) as product")
    sales.write.partitionBy("day").saveAsTable("shop.sales")


def test_the_dag_mines_the_day_that_has_ended_and_a_retry_changes_nothing(spark, launch, site, archive, tmp_path):
    url, settings, variables = site
    with closing(SeparateSpark(settings | {"spark.sql.catalogImplementation": "hive"})) as hive:
        hive.run(make_sales_table)
    dag = re.search(r"```python\n(from datetime.*?)```", DEPLOYING, re.DOTALL)[1]
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "rules.py").write_text(
        dag.replace("/opt/sparkmine/dist", str(archive.parent)).replace("/opt/sparkmine", str(ROOT))
    )
    airflow = python_environment("airflow", "apache-airflow>=3.3", "apache-airflow-providers-apache-spark") / "airflow"
    variables = variables | {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW__CORE__LOAD_EXAMPLES": "false", "PYTHONPATH": ""}
    variables["AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY"] = "0"
    variables["AIRFLOW_CONN_SPARK_DEFAULT"] = json.dumps({"conn_type": "spark", "host": "yarn"})
    assert launch(airflow, "db", "migrate", **variables).returncode == 0
    runs = []
    for _ in range(2):
        done = launch(airflow, "dags", "test", "basket_rules", "2026-03-03T00:05:00", **variables)
        assert done.returncode == 0, done.stdout[-3000:] + logs(site)
        results = locate(spark, f"{url}/results/rules")
        runs.append((list(results.entries()), (results / "2026-03-02/run.json").content()))
    assert runs[0] == runs[1]
    assert (runs[0][0], json.loads(runs[0][1])["counts"]["baskets"]) == (["2026-03-02"], 15_000)
    assert {row.items[0][:10] for row in sm.load(spark, results / "2026-03-02").itemsets.collect()} == {"2026-03-02"}
