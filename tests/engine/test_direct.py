"""Reading Parquet in the tasks gives Spark's own rows, or is not done."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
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


PLACES = [
    "a.parquet",
    "sub/b.parquet",
    "day=1/c.parquet",
    "day=1/sub/d.parquet",
    "day=2/e",
    "_f",
    "g._COPYING_",
    "_metadata",
]
COLUMNS = {
    "int": pa.array([1, None, -3], pa.int32()),
    "long": pa.array([2**53 + 1, 2, None]),
    "small long": pa.array([1, 2, 3]),
    "unsigned": pa.array([2**32 - 1, 0, 1], pa.uint32()),
    "float": pa.array([0.1, float("inf"), None], pa.float32()),
    "text": pa.array(["1", "2", None]),
    "category": pa.array(["é", "", "é"]).dictionary_encode(),
    "bytes": pa.array([b"1", b"", None]),
    "flag": pa.array([True, None, False]),
    "time": pa.array([1, 2, 3], pa.timestamp("ms")),
    "list": pa.array([[1, None], [], None], pa.large_list(pa.int32())),
}
OPTIONS = {
    "recursiveFileLookup": "true",
    "pathGlobFilter": "*.parquet",
    "mergeSchema": "true",
    "modifiedBefore": "2001-01-01T00:00:00",
}


@settings(max_examples=60)
@given(
    places=st.lists(st.sampled_from(PLACES), min_size=1, max_size=4, unique=True),
    kind=st.sampled_from(list(COLUMNS)),
    names=st.sampled_from([["x"], ["x"], ["x"], ["X"], ["y"], ["x", "X"]]),
    schema=st.sampled_from([None, None, None, "x long", "x int", "x double", "x string", "x array<long>"]),
    options=st.sets(st.sampled_from(list(OPTIONS)), max_size=1),
    paths=st.sampled_from([[""], [""], ["/*"], ["", ""]]),
)
@example(["a.parquet", "day=1/c.parquet"], "int", ["x"], None, set(), [""])
@example(["sub/b.parquet", "day=1/c.parquet"], "int", ["x"], None, set(), [""])
@example(["a.parquet", "sub/b.parquet"], "int", ["x"], None, set(), [""])
@example(["a.parquet", "_metadata"], "category", ["x"], None, set(), [""])
@example(["a.parquet"], "small long", ["x"], "x string", set(), [""])
@example(["a.parquet"], "int", ["x", "X"], "x int", set(), [""])
def test_a_direct_read_gives_sparks_rows_or_is_not_made(
    spark, tmp_path_factory, places, kind, names, schema, options, paths
):
    folder = tmp_path_factory.mktemp("layout")
    for place in places:
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table([COLUMNS[kind]] * len(names), names), folder / place, row_group_size=2)
    reader = spark.read.options(**{name: OPTIONS[name] for name in options})
    try:
        frame = (
            (reader.schema(schema) if schema else reader).parquet(*(f"{folder}{path}" for path in paths)).select("x")
        )
    except PySparkException, Py4JJavaError:
        return
    scan = bare_scan(frame)
    if kind in ("int", "category") and "a.parquet" in places and (names, schema, options) == (["x"], None, set()):
        assert scan or frame.isEmpty()
    if scan:
        rows = [row["x"] for task in range(3) for batch in scan.read(task, 3) for row in batch.to_pylist()]
        assert sorted(map(repr, rows)) == sorted(repr(row.x) for row in frame.collect())
