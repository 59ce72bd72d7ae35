"""Reading Parquet in the tasks gives Spark's own rows, or is not done."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import sparkmine as sm
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.direct import SETTING, bare_scan


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "sales 100% #1" / "day=1"
    folder.mkdir(parents=True)
    first = {
        "id": range(1000),
        "items": [None if n % 9 == 0 else ["é", None, str(n)][: n % 4] for n in range(1000)],
        "x": [0.5] * 1000,
    }
    pq.write_table(pa.table(first), folder / "a.parquet", row_group_size=70)
    pq.write_table(
        pa.table({"ID": pa.array([7], pa.int32()), "items": pa.array([["b"]], pa.large_list(pa.large_string()))}),
        folder / "b.parquet",
    )
    pq.write_table(pa.table(first).slice(0, 0), folder / "c.parquet")
    return folder.parent


def read(spark, folder):
    return spark.read.schema("id long, items array<string>, x double, day int").parquet(str(folder))


@pytest.mark.parametrize("tasks", [1, 2, 17])
def test_tasks_together_read_sparks_rows(spark, folder, tasks):
    frame = read(spark, folder).select("x", F.col("id").alias("key"), "items", "id")
    scan = bare_scan(frame)
    rows = [row for task in range(tasks) for batch in scan.read(task, tasks) for row in batch.to_pylist()]
    assert sorted(rows, key=str) == sorted((row.asDict() for row in frame.collect()), key=str)


def test_anything_but_a_bare_scan_goes_through_spark(spark, folder):
    frame = read(spark, folder)
    for other in (
        frame.select("day"),
        frame.select("id").where("id > 3"),
        frame.select(F.col("id") + 1),
        frame.select("id").limit(3),
        frame.select("_metadata.file_size"),
    ):
        assert bare_scan(other) is None
    cached = frame.select("id").persist()
    assert bare_scan(cached.select("id")) is None
    cached.unpersist()
    spark.conf.set(SETTING, "false")
    assert bare_scan(frame.select("x")) is None
    spark.conf.unset(SETTING)


def test_the_jobs_own_reader_gives_a_bare_scan(spark, folder):
    assert bare_scan(sm.read_table(spark, folder / "day=1" / "a.parquet")) is not None
    lenient = spark.read.option("ignoreCorruptFiles", True).parquet(str(folder / "day=1" / "a.parquet"))
    assert bare_scan(lenient) is None


def test_a_file_that_changes_is_noticed(spark, folder):
    blocks = Blocks.of_frame(read(spark, folder).select("id")).map(len)
    assert sum(blocks.collect()) == 1001
    pq.write_table(pa.table({"id": [1]}), folder / "day=1" / "a.parquet")
    with pytest.raises(Exception, match="changed while"):
        blocks.collect()


def test_both_ways_in_give_one_answer(spark, folder):
    frame = read(spark, folder)
    direct, crossing = (sm.FPGrowth(min_count=1).fit(each) for each in (frame, frame.where("id >= 0")))
    assert direct.summary["counts"] == crossing.summary["counts"]
    assert sorted(direct.itemsets.collect()) == sorted(crossing.itemsets.collect())
