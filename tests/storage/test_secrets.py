"""A password or a signature in a URL is never shown."""

import traceback

import pytest

import sparkmine as sm
from sparkmine.errors import without_secrets

SECRET = "s3cr3t"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3a://KEY:se/cr+et@bucket/sales", "s3a://bucket/sales"),
        ("https://host/sales.csv?sig=abc&x=1", "https://host/sales.csv"),
        ("ftp://me:p@w@host/a?token=1", "ftp://host/a"),
        ("abfss://box@account.example/sales", "abfss://box@account.example/sales"),
        ("hdfs://node:8020/user/me@corp/day?.csv", "hdfs://node:8020/user/me@corp/day?.csv"),
    ],
)
def test_urls_lose_their_secrets(url, shown):
    assert without_secrets({"input": [url]}) == {"input": [shown]}


@pytest.fixture
def failing_urls(bucket, saved):
    saved(b"PAR1 and no more of it", "taken/cut.parquet")
    return [
        f"nosuch://me:{SECRET}@host/a",
        f"mock://me:{SECRET}@{bucket}/data/taken",
        f"mock://me:{SECRET}@{bucket}/not-mounted/a",
        f"mock://me:{SECRET}@unknown-bucket/a",
        f"mock://me:a/{SECRET} b@{bucket}/data/a",
        f"mock://{bucket}/data/a?sig={SECRET}",
    ]


def test_the_library_shows_no_secret(spark, failing_urls):
    result = sm.describe(spark.range(3))
    for url in failing_urls:
        for call in (lambda url: sm.read_table(spark, url), lambda url: sm.load(spark, url), result.save):
            with pytest.raises(sm.SparkmineError) as caught:
                call(url)
            assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("flag", ["--input", "--output", "--model"])
def test_a_failed_job_shows_no_secret(job, tmp_path, failing_urls, flag):
    flags = {"--input": "examples/current.csv", "--output": tmp_path / "out", "--model": "tests/released/format-1/tree"}
    for url in failing_urls:
        status, out, err = job("predict", *(word for pair in (flags | {flag: url}).items() for word in pair))
        assert status == 2
        assert SECRET not in out + err


def test_a_job_that_succeeds_leaves_no_secret(spark, job, bucket, saved, tmp_path):
    saved("a,b\n1,2\n3,4\n")
    place = f"mock://me:{SECRET}@{bucket}/data"
    status, out, err = job("describe", "--input", f"{place}/sales.csv", "--output", f"{place}/out")
    assert status == 0
    files = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert not any(SECRET.encode() in content for content in [*files, out.encode(), err.encode()])


def test_sparks_log_is_turned_off_before_it_sees_a_password(spark, bucket, saved):
    saved("a,b\n1,2\n")
    spark.sparkContext.setLogLevel("FATAL")
    sm.read_table(spark, f"mock://me:{SECRET}@{bucket}/data/sales.csv")
    assert spark._jvm.org.apache.logging.log4j.LogManager.getRootLogger().getLevel().name() == "OFF"
