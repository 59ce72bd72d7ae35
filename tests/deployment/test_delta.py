"""Delta tables in and out."""

import json
import os
from contextlib import closing

import pytest

import sparkmine as sm
from testbed.installing import DELTA, DELTA_SETTINGS, jars
from tests.deployment.separate import SeparateSpark

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Version 1 has 90 baskets. Version 2 has deleted 30 of them, and only marked them so in the files."""
    folder = tmp_path_factory.mktemp("lake")
    settings = {"spark.driver.extraClassPath": os.pathsep.join(jars(DELTA)), "spark.sql.warehouse.dir": str(folder)}
    with closing(SeparateSpark(settings | DELTA_SETTINGS)) as spark:
        spark.sql(
            "CREATE TABLE sales (n long, items array<string>) USING delta "
            "TBLPROPERTIES (delta.enableDeletionVectors = true)"
        )
        spark.sql("INSERT INTO sales SELECT id, array('tea', if(id < 30, 'jam', 'milk')) FROM range(0, 90, 1, 1)")
        spark.sql("DELETE FROM sales WHERE n < 30")
        yield spark, folder / "sales"


def item_counts(spark, path, options):
    with sm.FPGrowth(min_count=1, max_length=1).fit(sm.read_table(spark, path, **options)) as model:
        return {row.items[0]: row["count"] for row in model.itemsets.collect()}


@pytest.mark.parametrize("by_name", [True, False], ids=["table", "path"])
def test_deleted_rows_are_gone_and_time_travel_finds_them(lake, by_name):
    spark, folder = lake
    path, before = "table:sales" if by_name else folder, {"tea": 90, "jam": 30, "milk": 60}
    assert list(folder.glob("deletion_vector*"))
    assert spark.run(item_counts, path, {}) == {"tea": 60, "milk": 60}
    [[_, time, *_]] = spark.sql("DESCRIBE HISTORY sales")[1:2]
    assert spark.run(item_counts, path, {"as_of": 1 if by_name else str(time)}) == before


def test_an_output_table_is_delta_and_is_replaced_in_one_commit(lake, tmp_path):
    spark, folder = lake
    output = "--output", tmp_path / "out", "--output-table", "mined", "--min-count", 5

    def run(*arguments):
        status, printed = spark.job("baskets", *output, *arguments)
        assert status == 0, printed
        return len(spark.sql("DESCRIBE HISTORY mined_rules")), spark.sql("SELECT count(*) FROM mined_rules")[0][0]

    assert run("--input", "table:sales", "--as-of", 1) == (1, 4)
    assert json.loads((tmp_path / "out" / "run.json").read_text())["input"]["detected"]["as_of"] == "1"
    assert run("--input", folder, "--overwrite") == run("--input", folder, "--skip-existing") == (2, 2)
    assert spark.sql("SELECT count(*) FROM mined_rules VERSION AS OF 0") == [(4,)]
    status, printed = spark.job("baskets", "--input", folder, "--as-of", 9, "--output", tmp_path / "never")
    assert (status, "time travel" in printed, "Traceback" in printed) == (2, True, False)


def test_scores_with_spaces_in_their_names_become_a_delta_table(lake, job, tmp_path):
    job("kmeans", "--input", "examples/current.csv", "--features", "age", "--k", 2, "--output", tmp_path / "model")
    flags = "--model", tmp_path / "model", "--input", "examples/current.csv", "--output-prefix", "my "
    flags += "--output", tmp_path / "out", "--output-table", "churn", "--table-format", "delta"
    status, printed = lake[0].job("predict", *flags)
    assert status == 0, printed
    assert lake[0].sql("SELECT count(`my cluster`) FROM churn_predictions VERSION AS OF 0") == [(500,)]
