"""Jobs on an object store, through Hadoop's S3A connector."""

import os
import signal
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing

import pytest
from pyarrow.fs import FileSelector
from pyspark import SparkContext

import sparkmine as sm
from sparkmine.cli.main import main
from sparkmine.engine.direct.scanning import direct_scan
from sparkmine.storage.paths.hadoop import HadoopPath
from testbed.s3 import BUCKET
from tests.deployment.conftest import ROOT
from tests.deployment.separate import SeparateSpark

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def there(store):
    with store.files.open_output_stream(f"{BUCKET}/in/baskets.csv") as file:
        file.write((ROOT / "examples" / "baskets.csv").read_bytes())
    with closing(SeparateSpark(store.spark_settings)) as spark:
        yield spark


def command(folder, min_count, *flags):
    places = "--input", f"s3a://{BUCKET}/in", "--output", f"s3a://{BUCKET}/{folder}/out"
    return "baskets", *places, "--min-count", str(min_count), *flags


def loaded(spark, folder):
    model = sm.load(spark, f"s3a://{BUCKET}/{folder}/out")
    assert model.rules.count() == model.summary["counts"]["rules"] > 0
    return model.summary["thresholds"]["min_count"]


def names_in(store, folder):
    """SeaweedFS lists empty folders too, so go by the files."""
    found = store.files.get_file_info(FileSelector(root := f"{BUCKET}/{folder}", recursive=True))
    return sorted({each.path.removeprefix(root).split("/")[1] for each in found if each.is_file})


def test_a_result_is_published_kept_replaced_and_loaded(store, there):
    assert there.job(*command("plain", 30, "--csv"))[0] == 0
    assert "already exists" in there.job(*command("plain", 20))[1]
    assert there.job(*command("plain", 20, "--skip-existing"))[1].startswith("Skipped")
    assert there.run(loaded, "plain") == 30
    assert there.job(*command("plain", 20, "--overwrite"))[0] == 0
    assert (there.run(loaded, "plain"), names_in(store, "plain")) == (20, ["out"])


def trees_of_filtered_parquet(spark):
    rows = spark.range(0, 400_000, 1, 2).selectExpr("rand(1) as x", "rand(2) as y", "id % 2 as day")
    rows.selectExpr("*", "x * y > 0.3 as label").write.partitionBy("day").parquet(f"s3a://{BUCKET}/rows")
    chosen = spark.read.parquet(f"s3a://{BUCKET}/rows").where("x < 0.9 and day >= 0")
    frames = chosen, chosen.where("abs(x) >= 0")
    return [(bool(direct_scan(each)), sm.DecisionTree(max_depth=4).fit(each).to_text()) for each in frames]


def test_tasks_decode_parquet_that_the_connector_fetches(there):
    (direct, tree), (crossing, same_tree) = there.run(trees_of_filtered_parquet)
    assert (direct, crossing, tree) == (True, False, same_tree)


def killed_while_moving(spark, moving, arguments):
    move_to = HadoopPath.move_to

    def move_a_part_then_die(source, target):
        if ("previous" if moving == "old" else f"{moving}/out") in str(target):
            is_whole = "run.json" in source.entries() and source.name != "run.json"
            move_to(*((source / "rules", target / "rules") if is_whole else (source, target)))
            SparkContext._gateway.proc.kill()
            os.kill(os.getpid(), signal.SIGKILL)
        move_to(source, target)

    HadoopPath.move_to = move_a_part_then_die
    main(arguments)


@pytest.mark.parametrize(("moving", "left"), [("old", 20), ("new", 30)])
def test_a_job_killed_while_it_publishes_leaves_a_whole_result_and_the_next_mends_it(store, there, moving, left):
    assert there.job(*command(moving, 30))[0] == 0
    with pytest.raises(BrokenProcessPool):
        there.run(killed_while_moving, moving, command(moving, 20, "--overwrite"))
    assert "_SUCCESS" not in names_in(store, f"{moving}/out")
    assert there.run(loaded, moving) == left
    assert there.job(*command(moving, 10, "--skip-existing"))[1].startswith("Skipped")
    assert (there.run(loaded, moving), names_in(store, moving)) == (20, ["out"])
