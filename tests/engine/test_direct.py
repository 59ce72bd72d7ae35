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
from sparkmine.engine.direct import ranges, scanning
from sparkmine.engine.direct.plans import plain_scan
from sparkmine.engine.direct.scanning import SETTING, direct_scan


def rows_read(frame):
    """Give the rows as text, or None if they would come through the JVM."""
    if not direct_scan(frame):
        return None
    return sorted(repr(row) for rows in Blocks.of_frame(frame).map(pa.RecordBatch.to_pylist).collect() for row in rows)


def sparks_rows(frame):
    return sorted(repr(row.asDict()) for row in frame.collect())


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


@pytest.fixture(params=["file", "mock"])
def place(request, bucket, tmp_path, monkeypatch):
    """Name a local folder as it is, or on a file system that only the JVM can open."""
    monkeypatch.setattr(scanning, "WORTH_FETCHING_BYTES", 1)
    monkeypatch.setattr(scanning, "_USUAL_FOOTER_BYTES", 2000)
    monkeypatch.setattr(ranges, "_PIECE_BYTES", 700)
    return lambda path: f"mock://{bucket}/data/{path.relative_to(tmp_path)}" if request.param == "mock" else path


@pytest.mark.parametrize("tasks", [1, 17])
def test_tasks_together_read_sparks_rows(spark, folder, place, monkeypatch, tasks):
    monkeypatch.setattr(scanning, "tasks_for", lambda size, slots: tasks)
    frame = read(spark, place(folder)).select("x", F.col("id").alias("key"), "items", "id", "day")
    assert rows_read(frame) == sparks_rows(frame)


CONDITIONS = [
    "x > 1", "x <= 0", "0 = x", "x != 1.5", "not x < 1", "f >= cast(0.1 as float)", "x in (0, 1.5)", "x is null",
    "n between 2 and 4", "n not in (1, 2)", "n not in (1, null) or n = 5", "n > 100",
    "n in (0, 1, 3, 9, 10, 11, 12, 13, 14, 15, 16)", "name >= 'é'", "name = '' or flag", "not flag",
    "d < date '2024-01-03'", "money > 1.25",
    "shop = 'a b' and n > 1", "shop is null", "upper(shop) like 'A%'", "shop = 'c' or x > 1",
]  # fmt: skip


def test_a_filter_keeps_the_rows_that_spark_keeps(spark, tmp_path, place):
    spark.range(0, 24, 1, 2).selectExpr(
        "nullif(id div 3, 6) as n",
        "get(array(double('nan'), -0d, 0d, 1.5d, null), id % 5) as x",
        "float(id % 3 / 10) as f",
        "get(array('', 'z', 'é', '二', null), id % 5) as name",
        "get(array(true, false, null), id % 3) as flag",
        "date '2024-01-01' + int(id % 4) as d",
        "cast(id / 4 as decimal(6, 2)) as money",
        "get(array('a b', 'c', null), id div 9) as shop",
    ).write.partitionBy("shop").parquet(str(tmp_path / "in"))
    table = spark.read.parquet(str(place(tmp_path / "in")))
    for condition in CONDITIONS[:: 1 if place(tmp_path) == tmp_path else 4]:
        frame = table.where(condition).drop("flag")
        assert rows_read(frame) == sparks_rows(frame), condition


def test_row_groups_that_a_filter_rules_out_are_not_read(spark, folder):
    selection, files = plain_scan(read(spark, folder).where("id between 100 and 150"))
    footer = (folder / "day=1" / "a.parquet").read_bytes()
    assert (len(files), [group.number for group in selection.contents(footer).groups]) == (3, [1, 2])


def test_any_other_plan_goes_through_spark(spark, folder):
    frame = read(spark, folder)
    for other in (
        frame.select("day"),
        frame.select("id").where("id % 2 = 1"),
        frame.where("day > rand()"),
        frame.where("day = (select max(id) from range(2))"),
        frame.select(F.col("id") + 1),
        frame.select("id").limit(3),
        frame.select("_metadata.file_size"),
    ):
        assert direct_scan(other) is None
    cached = frame.select("id").persist()
    assert direct_scan(cached.select("id")) is None
    cached.unpersist()
    spark.conf.set(SETTING, "false")
    assert direct_scan(frame.select("x")) is None
    spark.conf.unset(SETTING)


def test_columns_of_one_type_cross_from_the_jvm_unchanged(spark):
    kinds = ("double", "string", "boolean", "decimal(5, 1)", "date")
    values = [f"cast(if(id % 5 = {n}, null, (id + {n}) % 3) as {kind})" for n in range(4) for kind in kinds[:-1]]
    frame = spark.range(30).selectExpr(*values, "current_date()").toDF(*(f"a.{n}" for n in range(17)))
    batches = Blocks.of_frame(frame).map(pa.RecordBatch.to_pylist).collect()
    assert sorted(repr(row) for rows in batches for row in rows) == sparks_rows(frame)


def test_the_jobs_own_reader_gives_a_plain_scan(spark, folder):
    assert direct_scan(sm.read_table(spark, folder / "day=1" / "a.parquet")) is not None
    lenient = spark.read.option("ignoreCorruptFiles", True).parquet(str(folder / "day=1" / "a.parquet"))
    assert direct_scan(lenient) is None


def test_a_file_that_changes_is_noticed(spark, folder, place):
    blocks = Blocks.of_frame(read(spark, place(folder)).select("id")).map(len)
    assert sum(blocks.collect()) == 1001
    pq.write_table(pa.table({"id": [1]}), folder / "day=1" / "a.parquet")
    with pytest.raises(Exception, match=r"changed while|EOF|seek"):
        blocks.collect()


def test_both_ways_in_give_one_answer(spark, folder):
    frame = read(spark, folder)
    direct, crossing = (sm.FPGrowth(min_count=1).fit(each) for each in (frame, frame.where("abs(id) >= 0")))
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
    scan = direct_scan(frame)
    if kind in ("int", "category") and "a.parquet" in places and (names, schema, options) == (["x"], None, set()):
        assert scan or frame.isEmpty()
    if scan:
        rows = [row["x"] for batch in scan.read(scan.frame.toArrow().to_batches()) for row in batch.to_pylist()]
        assert sorted(map(repr, rows)) == sorted(repr(row.x) for row in frame.collect())
