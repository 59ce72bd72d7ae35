import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import sparkmine as sm


def test_figures_equal_pandas_and_scipys(spark, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3001)
    table = pd.DataFrame(
        {"t": 1.7e9 + x, "y": (x + rng.normal(size=3001)).round(1), "a": rng.choice(list("pqr"), 3001)}
    )
    table["b"] = np.where((table.a == "p") & (x > 0), "yes", rng.choice(["yes", "no"], 3001))
    table.loc[::10, "y"] = np.nan
    sm.describe(spark.createDataFrame(pa.table(table)).repartition(3)).save(tmp_path / "d")
    described = sm.load(spark, tmp_path / "d")
    columns = {row.column: row for row in described.columns.collect()}
    for name in ("t", "y"):
        row, values = columns[name], table[name].dropna()
        assert (row.missing, row.distinct, row.mean) == pytest.approx(
            (table[name].isna().mean(), values.nunique(), values.mean())
        )
        assert [row.min, row.q1, row.median, row.q3, row.max] == np.quantile(
            values, [0, 0.25, 0.5, 0.75, 1], method="inverted_cdf"
        ).tolist()
        assert [each["count"] for each in row.histogram] == np.histogram(values, 12)[0].tolist()
    assert dict(map(tuple, columns["a"].common)) == table.a.value_counts().to_dict()
    assert described.correlations.first().r == pytest.approx(table.t.corr(table.y))
    expected = stats.chi2_contingency(pd.crosstab(table.a, table.b))
    assert tuple(described.chi2.first())[2:4] == pytest.approx((expected.statistic, expected.pvalue))


def test_many_distinct_values_are_estimated(spark):
    rows = sm.describe(
        spark.range(200_000).selectExpr("id % 100000 as n", "string(id) as s", "null as z")
    ).columns.collect()
    assert [row.distinct for row in rows] == pytest.approx([100_000, 200_000, 0], rel=0.03)


def test_the_traps_of_baskets_are_pointed_out(spark):
    rows = [
        (1, "Milk"),
        (1, "Milk"),
        (1, "tea"),
        (2, "milk"),
        (3, "tea"),
        (None, "tea"),
        *((4, f"bulk{n}") for n in range(60)),
    ]
    described = sm.describe(spark.createDataFrame(rows, "no int, what string"), basket="no", item="what")
    found = described.baskets
    assert found["sizes"] == [[1, 2], [2, 1], [60, 1]]
    assert (found["giant_baskets"], found["null_baskets"], found["top_items"][0]) == (1, 1, ["tea", 2])
    assert (found["examples_alike"], described.summary["counts"]["repeated_rows"]) == ([["Milk", "milk"]], 1)


def test_baskets_in_arrays_are_counted_without_nulls_and_repeats(spark):
    rows = [([1, 1, None, 2],), (None,), ([],), ([None],), ([2, 3, 2, 2],)] * 3
    found = sm.describe(spark.createDataFrame(rows, "items array<int>")).baskets
    assert (found["sizes"], found["null_baskets"], found["repeated_items"]) == ([[0, 6], [2, 6]], 3, 9)
    assert (found["items"], found["top_items"]) == (3, [["2", 6], ["1", 3], ["3", 3]])
