import pytest

import sparkmine as sm
from sparkmine.engine.settings import setting
from sparkmine.storage.small_tables import SmallTable


@pytest.fixture
def frame(spark):
    return spark.range(3).selectExpr(
        "timestamp_seconds(id * 1e9) as at",
        "timestamp_ntz '2026-03-04 05:06:07' as local",
        "date_add('1500-01-01', int(id)) as day",
        "decimal(id) as amount",
        "nullif(tinyint(id), 1) as `a b`",
        "map('é', array(id / 2)) as nested",
    )


def test_spark_reads_what_the_driver_wrote(spark, frame, tmp_path):
    (tmp_path / "part.parquet").write_bytes(SmallTable(frame.toArrow(), frame.schema).parquet())
    read = spark.read.parquet(str(tmp_path))
    assert (read.dtypes, read.collect()) == (frame.dtypes, frame.collect())


def test_the_driver_reads_what_spark_wrote(spark, frame, tmp_path):
    frame.write.parquet(str(tmp_path / "table"))
    read = SmallTable.of_parquet([file.read_bytes() for file in sorted(tmp_path.glob("table/*.parquet"))]).frame(spark)
    assert (read.dtypes, read.collect()) == (frame.dtypes, frame.collect())


def test_models_keep_timestamps_in_any_time_zone(spark, tmp_path):
    with setting(spark, "spark.sql.session.timeZone", "Asia/Tokyo"):
        rows = spark.range(40).selectExpr(
            "timestamp_seconds(id % 2 * 1e9) as at", "id % 2 as x", "array(id % 2) as items"
        )
        times = [row.at for row in rows.collect()]
        sm.FPGrowth(min_count=2, by="at").fit(rows).save(tmp_path / "baskets")
        found = sm.load(spark, tmp_path / "baskets").with_rules().segments.collect()
        assert sorted((row.at, row["count"]) for row in found) == [(times[0], 20), (times[1], 20)]
        sm.DecisionTree(label="at", features="x").fit(rows).save(tmp_path / "tree")
        assert [row.prediction for row in sm.load(spark, tmp_path / "tree").transform(rows).collect()] == times
