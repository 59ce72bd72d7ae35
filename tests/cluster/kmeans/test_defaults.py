"""With no options, a table of customers gives segments that can be used."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from sklearn import metrics

import sparkmine as sm


def assert_usable(model):
    shares = [row.share for row in model.profiles.collect()]
    assert len(shares) >= 3
    assert 0.02 <= min(shares) <= max(shares) <= 0.7


def test_marketing_campaign(spark, public_data):
    frame = sm.read_table(spark, public_data / "points" / "marketing-campaign.csv")
    model = sm.KMeans().fit(frame)
    assert_usable(model)
    assert model.transform(frame).where("cluster is null").count() == 0
    assert {*model.features, *model.summary["left_out"]} == {*frame.columns}


@pytest.mark.parametrize("returns", [True, False])
def test_recency_frequency_and_money(spark, public_data, returns):
    sales = sm.read_table(spark, public_data / "baskets" / "online-retail").where("CustomerID is not null")
    customers = (sales if returns else sales.where("Quantity > 0")).groupBy("CustomerID")
    recency = F.expr("datediff(date'2011-12-10', max(InvoiceDate)) as recency")
    frequency, money = F.expr("count(distinct InvoiceNo) as frequency"), F.expr("sum(Quantity * UnitPrice) as money")
    assert_usable(sm.KMeans().fit(customers.agg(recency, frequency, money)))


@pytest.fixture
def customers():
    """Three groups in age and visits, beside an income that is long-tailed noise with one typing error."""
    rng, group = np.random.default_rng(0), np.arange(900) % 3
    income = np.append(rng.lognormal(10, 0.6, 899), 1e8)
    age, visits = rng.normal(25 + 20 * group, 2), rng.normal(np.array([12, 2, 7])[group], 0.5)
    return pd.DataFrame({"age": age, "visits": visits, "income": income, "city": "a"}), group


def test_columns_of_widely_different_spreads_are_scaled_and_the_summary_says_so(spark, customers):
    table, group = customers
    model = sm.KMeans().fit(table)
    assert metrics.homogeneity_score(group, model.transform(table).cluster) > 0.95
    assert_usable(model)
    assert (model.summary["scale"], model.summary["left_out"]) == ("robust", {"city": "text"})
    assert ["scaled robustly" in note for note in model.notes] == [False, True]


def test_what_is_left_unscaled(spark, customers):
    numbers = customers[0].drop(columns="city")
    arrays, start = pd.DataFrame({"features": list(numbers.to_numpy())}), numbers.to_numpy()[:2]
    for options, data in ({"scale": "none"}, numbers), ({}, arrays), ({"initial_centers": start}, numbers):
        model = sm.KMeans(k=2, **options).fit(data)
        assert [row.size for row in model.centers.collect()] == [899, 1]
        assert "only a few outliers" in model.page().finding


def test_a_row_with_gaps_is_placed_by_the_columns_that_it_has(spark, customers):
    table, group = customers[0].drop(columns=["income", "city"]), customers[1]
    table.loc[0::5, "age"] = table.loc[1::5, "visits"] = np.nan
    clusters = sm.KMeans(k=3).fit(table).transform(table).cluster
    assert metrics.adjusted_rand_score(group, clusters) > 0.98
