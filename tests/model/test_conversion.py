"""A scoring column is converted exactly to the type that it had at fitting, or refused by name."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparkmine as sm
from sparkmine.engine.failures import plain_errors
from sparkmine.table.categories import Categories, as_text

ARROW = {
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "decimal(20,0)": pa.decimal128(20, 0),
    "decimal(30,8)": pa.decimal128(30, 8),
    "string": pa.string(),
    "boolean": pa.bool_(),
}
NUMBERS = st.one_of(
    st.integers(0, 1).map(Decimal),
    st.integers(-(10**18), 10**18).map(Decimal),
    st.integers(0, 9).map(lambda n: Decimal(4006381333930 + n)),
    st.decimals(-100, 100, places=2),
)


def typed(values, kind):
    """Give None where the type cannot hold the values apart."""
    if kind == "boolean":
        return pa.array(list(map(bool, values))) if set(values) <= {0, 1} else None
    try:
        array = pa.array([f"{value.normalize() + 0:f}" for value in values]).cast(ARROW[kind])
    except pa.ArrowInvalid:
        return None
    return array if len(array.unique()) == len(array) else None


@given(st.lists(NUMBERS, min_size=2, max_size=6, unique=True), st.sampled_from(list(ARROW)))
def test_the_same_values_in_another_type_find_their_own_category_or_are_refused(values, fitted):
    if (own := typed(values, fitted)) is None:
        return
    categories = Categories("code", fitted, as_text(own))
    for kind in ARROW:
        if (other := typed(values, kind)) is not None:
            try:
                outcome = categories.places(other).tolist()
            except sm.InputError as error:
                outcome = "refused" if "'code'" in str(error) and kind != fitted else error
            assert outcome in (list(range(len(values))), "refused"), kind


def outcome(model, frame, name):
    try:
        with plain_errors():
            return [row[name] for row in model.transform(frame).collect()]
    except sm.InputError as error:
        return "refused" if "'x'" in str(error) else error


TYPES = ["int", "double", "decimal(20,2)", "string", "boolean"]


@pytest.mark.parametrize("fitted", TYPES)
@pytest.mark.parametrize("coded", [(), ("x",)], ids=["amount", "code"])
def test_a_tree_scores_each_type_and_a_csv_alike_or_refuses(spark, tmp_path, fitted, coded):
    def rows(kind):
        return spark.range(0, 40, 1, 1).selectExpr(f"cast(int(id % 2) as {kind}) as x", "id % 2 = 1 as label")

    model, truth = sm.DecisionTree(categorical=coded).fit(rows(fitted)), [False, True] * 20
    rows(fitted).write.csv(str(tmp_path / "rows"), header=True)
    outcomes = [outcome(model, rows(kind), "prediction") for kind in TYPES]
    assert all(each in (truth, "refused") for each in outcomes), outcomes
    assert outcomes.count("refused") == (0 if coded or fitted in ("string", "boolean") else 1)
    assert outcome(model, sm.read_table(spark, tmp_path / "rows"), "prediction") == truth


def test_long_codes_stay_apart(spark):
    def rows(first, kind):
        return spark.range(60).selectExpr(f"cast({first} + id % 6 as {kind}) as x", "id % 2 = 0 as label")

    model = sm.DecisionTree(categorical="x").fit(rows(4006381333930, "bigint"))
    assert [model.evaluate(rows(4006381333930, kind)).accuracy for kind in ("double", "decimal(20,0)")] == [1, 1]
    assert outcome(model, rows(4006381333930, "float"), "prediction") == "refused"
    longer = rows(123456789012345678, "decimal(20,0)")
    for coded in (["x"], []):
        model = sm.DecisionTree(categorical=coded).fit(longer)
        assert model.evaluate(longer).accuracy == 1
        assert longer.where(f"label = {model.to_sql()}").count() == 60


@pytest.mark.parametrize(
    ("fitted", "scored"), [("date", "timestamp"), ("timestamp", "date"), ("timestamp_ntz", "timestamp")]
)
def test_dates_and_times_give_the_same_clusters(spark, fitted, scored):
    days = [(datetime.date(2020 + 3 * (n % 2), 1, 1 + n % 20),) for n in range(60)]
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        one, other = (
            spark.createDataFrame(days, "x date").selectExpr(f"cast(x as {kind}) as x") for kind in (fitted, scored)
        )
        model = sm.KMeans(k=2, features="x").fit(one)
        assert outcome(model, other, "distance") == outcome(model, one, "distance")
        assert outcome(model, other, "cluster") in ([0, 1] * 30, [1, 0] * 30)
        assert outcome(model, other.selectExpr("year(x) as x"), "cluster") == "refused"
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def predictions(spark, job, folder, training, scoring, *flags):
    """Fit and score through the jobs. Also give what `predict` printed."""
    (folder / "old.csv").write_text(training)
    (folder / "new.csv").write_text(scoring)
    assert (
        job(
            "tree", "--input", folder / "old.csv", "--label", "y", "--output", folder / "m", "--method", "none", *flags
        )[0]
        == 0
    )
    status, out, err = job("predict", "--model", folder / "m", "--input", folder / "new.csv", "--output", folder / "p")
    assert status == 0, err
    return [row.prediction for row in spark.read.parquet(str(folder / "p" / "predictions")).collect()], out


@pytest.mark.parametrize(
    ("training", "scoring", "flags", "expected"),
    [
        (
            "paid,plan,y\n" + "True,1,stay\nTrue,X,stay\nFalse,1,go\nTrue,2,go\n" * 10,
            "paid,plan\nTRUE,1\nFALSE,1\nTrue,2.0\n",
            [],
            ["stay", "go", "go"],
        ),
        (
            "n,code,y\n" + "1,4006381333930,a\n1,4006381333931,b\n" * 10,
            "n,code\n1,4006381333931.0\n1,4006381333930.0\n",
            ["--categorical", "code"],
            ["b", "a"],
        ),
        ("n;x;y\n" + "1;1,5;low\n1;900,25;high\n" * 10, "n;x\n1;1,234\n", [], ["low"]),
        (
            "n,day,y\n" + "1,15/01/2024,jan\n1,15/02/2024,feb\n" * 10,
            "n,day\n1,01/02/2024\n1,02/01/2024\n",
            [],
            ["feb", "jan"],
        ),
    ],
    ids=["spellings", "codes with a point", "decimal commas", "day first"],
)
def test_a_csv_is_scored_as_the_training_file_was_read(spark, job, tmp_path, training, scoring, flags, expected):
    found, out = predictions(spark, job, tmp_path, training, scoring, *flags)
    assert found == expected
    assert "Check paid" not in out


def test_predict_names_a_column_of_mostly_unseen_values(spark, job, tmp_path):
    training = "plan,n,y\n" + "basic,1,go\nplus,1,stay\nplus,9,go\n" * 10
    _, out = predictions(spark, job, tmp_path, training, "plan,n\nB,1\nP,1\nP,5\nplus,100\n")
    assert "Check plan: 75% of its values" in out
    assert json.loads((tmp_path / "p" / "run.json").read_text())["unseen"] == {"plan": 0.75}


def test_sql_agrees_with_transform_on_collated_and_respelled_text(spark):
    def rows(values):
        return spark.createDataFrame([(each,) for each in values], "x string").selectExpr("x collate UTF8_LCASE as x")

    training = rows(["a", "A", "b", "2", "\u00e9"] * 9).selectExpr("x", "x collate UTF8_BINARY in ('A', 'b') as label")
    model = sm.DecisionTree().fit(training)
    scored = model.transform(rows(["a", "A", "b", "2.0", "e\u0301"])).selectExpr("prediction", model.to_sql())
    assert list(map(tuple, scored.collect())) == [(each, each) for each in (False, True, True, False, False)]
