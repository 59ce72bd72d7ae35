import pandas as pd
import pytest

import sparkmine as sm


def test_the_functions_take_pandas(spark):
    sales = pd.DataFrame({"no": [1, 1, 2], "what": ["tea", "jam", "tea"], "day": pd.to_datetime(["2024-01-01"] * 3)})
    baskets = sm.to_baskets(sales, basket="no", item="what").sort_values("no")
    assert list(map(list, baskets["items"])) == [["jam", "tea"], ["tea"]]
    assert [row.distinct for row in sm.describe(sales).columns.collect()] == [2, 2, 1]
    rows = pd.DataFrame({"x": pd.array([1, 2, None, 9] * 10, "UInt8"), "label": [False, False, False, True] * 10})
    assert sm.DecisionTree().fit(rows).evaluate(rows).accuracy == 1
    with pytest.raises(sm.InputError, match="Spark or pandas DataFrame, or an RDD, not list"):
        sm.KMeans().fit([[1, 2]])
