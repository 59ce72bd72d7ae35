"""Thresholds for segments of very different sizes."""

import pytest

import sparkmine as sm
from tests.naive.itemsets import frequent_itemsets
from tests.patterns.cases import MINERS, frame_of, random_baskets

GIANT = [f"item{n}" for n in range(60)]
COUNTRIES = {"UK": random_baskets(1, 900), "France": random_baskets(2, 40), "Brazil": [GIANT], "Malta": [GIANT] * 2}


@pytest.fixture(scope="module")
def baskets(spark):
    rows = [(country, basket) for country, own in COUNTRIES.items() for basket in own]
    return spark.createDataFrame(rows, "Country string, items array<string>")


@pytest.mark.parametrize(
    ("options", "counts"),
    [({}, {"UK": 9, "France": 2}), ({"min_support": 0.05, "min_count": 4}, {"UK": 45, "France": 4})],
)
def test_each_segment_has_its_own_threshold_and_small_ones_are_listed(spark, baskets, tmp_path, options, counts):
    model = sm.FPGrowth(by=["Country"], **options).fit(baskets)
    assert {(row.Country, tuple(row["items"])): row["count"] for row in model.itemsets.collect()} == {
        (country, items): count
        for country, least in counts.items()
        for items, count in frequent_itemsets(COUNTRIES[country], least).items()
    }
    assert model.summary["thresholds"]["too_small"] == ["Country=Brazil", "Country=Malta"]
    model.save(tmp_path / "m")
    loaded = sm.load(spark, tmp_path / "m")
    assert {row.Country: row.min_count for row in loaded.segments.collect() if not row.too_small} == counts
    assert [(row.Country, row.family_rank) for row in loaded.families.take(2)] == [("UK", 1), ("France", 1)]
    assert "too few baskets to mine: Country=Brazil; Country=Malta." in (tmp_path / "m" / "report.html").read_text()


@pytest.mark.parametrize("miner", MINERS)
def test_a_refusal_names_the_segment(baskets, miner):
    without_malta = baskets.where("Country != 'Malta'")
    with pytest.raises(sm.LimitError, match=r"segment Country=Brazil \(baskets: 1\)"):
        miner(by="Country", min_support=0.1, max_length=3, max_itemsets=5000).fit(without_malta)
    with pytest.raises(sm.LimitError, match=r"rules.* segment Country=Brazil"):
        _ = miner(by="Country", min_support=0.1, max_length=2, max_rules=1000).fit(without_malta).rules


def test_copies_of_a_giant_basket_limit_the_length_and_the_summary_says_so(spark):
    model = sm.FPGrowth().fit(frame_of(spark, [GIANT] * 950 + random_baskets(3, 50)))
    assert model.summary["thresholds"]["max_length"] == 2
    assert model.itemsets.count() == 60 + 60 * 59 // 2
    assert [sorted(row["items"]) for row in model.families.collect()] == [sorted(GIANT)]
