"""What every method in the registry promises. A new method is tested here before it has tests of its own."""

import datetime
import random

import pandas as pd
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

import sparkmine as sm
from sparkmine import registry
from sparkmine.options import field_types

NAMES = ["x", "y", "colour", "items", "label"]
ODD_NAMES = ["a.b", "c `d`", "select", " 二 ", "it's"]

pytestmark = pytest.mark.parametrize("method", registry.METHODS, ids=lambda method: method.__name__)


def table(spark, names=NAMES):
    rng, rows = random.Random(0), []
    for _ in range(240):
        group = rng.randrange(3)
        items = ["abc"[group], "def"[group], rng.choice("xyz")]
        rows.append((5 * group + rng.random(), rng.random() * 3, rng.choice("rgb"), items, "pqr"[group]))
    return spark.createDataFrame(rows, "x double, y double, colour string, items array<string>, label string").toDF(
        *names
    )


def fitted(method, rows, names=NAMES):
    """Name the columns by whichever of the shared options the method has."""
    x, y, colour, items, label = names
    options = {"label": label, "items": items, "features": [x, y, colour] if "label" in field_types(method) else [x, y]}
    return method(**{name: value for name, value in options.items() if name in field_types(method)}).fit(rows)


def added(model, rows):
    """Give what `transform` adds to each row, with floats rounded."""
    scored = model.transform(rows)
    assert scored.columns[: len(rows.columns)] == rows.columns

    def rounded(value):
        return round(value, 9) if isinstance(value, float) else value

    return [list(map(rounded, row[len(rows.columns) :])) for row in scored.collect()]


@pytest.fixture(scope="module")
def plain(spark):
    """Each method's model of the plain table, and what it adds to those rows."""
    models = {}

    def of(method):
        if method not in models:
            model = fitted(method, table(spark))
            models[method] = model, added(model, table(spark))
        return models[method]

    yield of
    for model, _ in models.values():
        model.close()


def test_partitioning_order_and_odd_names_change_nothing(spark, plain, method):
    odd = table(spark, ODD_NAMES)
    with fitted(method, odd.repartition(7).sortWithinPartitions(F.desc("select")), ODD_NAMES) as model:
        # A rule's text has the columns' names in it.
        assert [row[:2] for row in added(model, odd)] == [row[:2] for row in plain(method)[1]]
    assert len(set(map(str, plain(method)[1]))) > 2


def test_a_loaded_model_scores_and_reports_as_the_saved_one(spark, tmp_path, plain, method):
    model, expected = plain(method)
    model.save(tmp_path / "model", csv=True)
    with sm.load(spark, tmp_path / "model") as loaded:
        assert (type(loaded), loaded.options) == (type(model), model.options)
        assert added(loaded, table(spark)) == expected
        assert loaded.page().finding == model.page().finding
    assert all(spark.read.parquet(str(tmp_path / "model" / name)).count() for name in method.result_tables)
    assert len(pd.read_csv(next((tmp_path / "model").glob("*.csv")))) > 1


def test_empty_and_null_input(spark, plain, method):
    rows = table(spark)
    nulls = spark.createDataFrame([(None,) * 5] * 3, rows.schema)
    for nothing in (rows.limit(0), nulls):
        with pytest.raises(sm.InputError):
            fitted(method, nothing)
    model = plain(method)[0]
    assert (len(added(model, rows.limit(0))), len(added(model, nulls))) == (0, 3)


def test_the_callers_session_is_left_as_it_was(spark, method):
    def state():
        context = spark.sparkContext
        persisted = set(context._jsc.getPersistentRDDs())
        return (
            spark.conf.getAll,
            persisted,
            context.getLocalProperty("spark.job.description"),
            spark.catalog.listTables(),
        )

    rows = table(spark).persist()
    rows.count()
    before = state()
    with fitted(method, rows) as model:
        added(model, rows)
    after = state()
    # Other tests' leftovers may be freed meanwhile.
    assert (after[0], after[1] - before[1], after[2:], rows.is_cached) == (before[0], set(), before[2:], True)
    rows.unpersist()


def test_a_table_cannot_be_overwritten_with_its_own_scores(spark, plain, method):
    table(spark).write.saveAsTable("scored_in_place")
    try:
        with pytest.raises(AnalysisException, match="UNSUPPORTED_OVERWRITE"):
            plain(method)[0].transform(spark.table("scored_in_place")).write.mode("overwrite").saveAsTable(
                "scored_in_place"
            )
        assert spark.table("scored_in_place").count() == 240
    finally:
        spark.sql("DROP TABLE scored_in_place")


def test_pandas_in_gives_pandas_out(spark, plain, method):
    given = table(spark).toArrow().to_pandas().set_axis(range(500, 260, -1))
    given = given.assign(colour=given.colour.astype("category"), mixed=[1, "a", datetime.date(2024, 1, 1)] * 80)
    with fitted(method, given) as model:
        scored = model.transform(given)
    pd.testing.assert_frame_equal(scored[given.columns], given)
    first = scored.iloc[:, len(given.columns)]
    expected = [row[0] for row in plain(method)[1]]
    if isinstance(expected[0], list):
        first, expected = ([[each["item"] for each in row] for row in side] for side in (first, expected))
    assert list(first) == expected


def test_a_stream_is_scored_as_a_table_is_and_cannot_be_fitted(spark, tmp_path, plain, method):
    model, rows = plain(method)[0], table(spark)
    rows.write.parquet(str(tmp_path / "in"))
    stream = spark.readStream.schema(rows.schema).option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "in"))
    writer = model.transform(stream).writeStream.option("checkpointLocation", str(tmp_path / "state"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    assert sorted(spark.read.parquet(str(tmp_path / "out")).collect()) == sorted(model.transform(rows).collect())
    with pytest.raises(sm.InputError, match="A stream has no end"):
        fitted(method, stream)
