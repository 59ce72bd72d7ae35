import pytest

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
