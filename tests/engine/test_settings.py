import pytest

from sparkmine.engine.settings import setting

NAME = "spark.sql.execution.arrow.maxRecordsPerBatch"


@pytest.mark.parametrize("before", [None, "77"])
def test_overlapping_users_leave_the_setting_as_it_was(spark, before):
    if before:
        spark.conf.set(NAME, before)
    first, second = setting(spark, NAME, "5"), setting(spark, NAME, "5")
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert spark.conf.get(NAME) == "5"
    assert spark.conf.get(NAME, None) == before
    spark.conf.unset(NAME)
