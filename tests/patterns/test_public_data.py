"""Figures that pyfim and MLlib give on public data."""

import csv
import gzip

import pytest
from pyspark.ml.fpm import FPGrowth as MLlibFPGrowth
from pyspark.sql import functions as F

import sparkmine as sm
from tests.naive.neighbors import cosine_hit_rate
from tests.patterns.cases import MINERS, frame_of, itemsets_of

# File, support, least count, and the number of all, closed and maximal itemsets.
FIGURES = [
    ("chess.dat", 0.9, 2877, 622, 498, 34),
    ("chess.dat", 0.8, 2557, 8227, 5083, 226),
    ("chess.dat", 0.6, 1918, 254_944, 98_392, 3323),
    ("chess.dat", 0.45, 1439, 2_832_777),
    ("mushroom.dat", 0.2, 1625, 53_583, 1197, 158),
    ("mushroom.dat", 0.1, 813, 574_431, 4885, 547),
    ("mushroom.dat", 0.05, 407, 3_755_511, 12_843, 1442),
    ("retail.dat", 0.01, 882, 159, 159, 78),
    ("retail.dat", 0.001, 89, 7589, 7572, 3452),
    ("retail.dat", 0.0001, 9, 240_852, 189_077, 75_200),
    ("T10I4D100K.dat", 0.01, 1000, 385, 385, 370),
    ("T10I4D100K.dat", 0.002, 200, 13_255, 13_107, 1938),
    ("T10I4D100K.dat", 0.0001, 10, 411_365, 283_397, 127_264),
    ("groceries.csv", 0.01, 99, 333, 333, 243),
    ("groceries.csv", 0.001, 10, 13_492, 13_464, 7794),
]


@pytest.fixture(scope="module")
def read(spark, public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baskets")

    def as_parquet(name):
        if not (folder / name).exists():
            sm.read_baskets(spark, public_data / "baskets" / name).write.parquet(str(folder / name))
        return spark.read.parquet(str(folder / name))

    return as_parquet


@pytest.mark.parametrize("miner", [sm.FPGrowth, pytest.param(sm.Apriori, marks=pytest.mark.slow)])
@pytest.mark.parametrize("row", FIGURES, ids=lambda row: f"{row[0]}-{row[1]}")
def test_numbers_of_itemsets(read, miner, row):
    name, support, min_count, *totals = row
    for kind, total in zip(("all", "closed", "maximal"), totals, strict=False):
        with miner(min_support=support, kind=kind).fit(read(name)) as model:
            assert (model.summary["thresholds"]["min_count"], model.itemsets.count()) == (min_count, total)


@pytest.mark.parametrize(
    ("name", "support", "confidence", "total"),
    [
        ("groceries.csv", 0.001, 0.5, 5668),
        ("groceries.csv", 0.005, 0.5, 120),
        ("groceries.csv", 0.006, 0.25, 463),
        ("retail.dat", 0.0001, 0.5, 370_233),
    ],
)
def test_numbers_of_rules(read, name, support, confidence, total):
    assert sm.FPGrowth(min_support=support, min_confidence=confidence).fit(read(name)).rules.count() == total


def test_herbs_lead_to_root_vegetables(read):
    model = sm.FPGrowth(min_support=0.005, antecedent="herbs", consequent="root vegetables").fit(read("groceries.csv"))
    [rule] = model.rules.collect()
    assert (rule["count"], rule.confidence, rule.lift) == pytest.approx((69, 0.43125, 3.956477))


@pytest.mark.parametrize(("name", "support"), [("groceries.csv", 0.002), ("mushroom.dat", 0.3)])
def test_itemsets_equal_mllibs(read, name, support):
    baskets = read(name)
    theirs = {
        tuple(sorted(row.items)): row.freq
        for row in MLlibFPGrowth(minSupport=support).fit(baskets).freqItemsets.collect()
    }
    for partitions, miner in zip((1, 2, 17, 17), (sm.FPGrowth, sm.FPGrowth, *MINERS), strict=True):
        frame = baskets.repartition(partitions)
        for data in (frame, frame.rdd.map(lambda row: row.items)):
            assert itemsets_of(miner(min_support=support).fit(data)) == theirs


def held_out(baskets):
    """Every fourth basket is a test basket, less the item at its number modulo its length."""
    train, test = [], []
    for number, basket in enumerate(map(sorted, baskets)):
        if number % 4 == 3 and len(basket) > 1:
            test.append((basket.pop(number % len(basket)), basket))
        else:
            train.append(basket)
    return train, test


def hit_rates(spark, train, test, **options):
    test = spark.createDataFrame(test, "hidden string, items array<string>")
    with sm.FPGrowth(**options).fit(frame_of(spark, train)) as model:
        ranked = model.recommend(model.transform(test), 5, "popular", rules=False)
        hits = (
            F.array_contains(f"{name}.item", F.col("hidden")).cast("int") for name in ("recommendations", "popular")
        )
        return ranked.agg(*map(F.avg, hits)).first()


def baskets_in(folder, name):
    if name != "online-retail":
        return [line.split("," if name.endswith("csv") else None) for line in (folder / name).read_text().splitlines()]
    invoices = {}
    for file in sorted((folder / name).iterdir()):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            for row in csv.DictReader(lines):
                invoices.setdefault(row["InvoiceNo"], set()).add(row["StockCode"])
    return invoices.values()


@pytest.mark.parametrize(
    ("name", "least", "popular"),
    [
        ("groceries.csv", 0.34, None),
        pytest.param("retail.dat", 0.265, 0.226, marks=pytest.mark.slow),
        pytest.param("online-retail", 0.21, 0.036, marks=pytest.mark.slow),
    ],
)
def test_default_recommendations_beat_cosine_neighbors_and_popularity(spark, public_data, name, least, popular):
    train, test = held_out(baskets_in(public_data / "baskets", name))
    ours, popularity = hit_rates(spark, train, test)
    cosine = max(cosine_hit_rate(train, test, neighbors) for neighbors in (20, 100))
    print(name, ours, popularity, cosine)
    assert ours >= max(least, cosine, popularity)
    assert popular is None or popularity == pytest.approx(popular, abs=0.001)


@pytest.mark.slow
def test_the_herb_markers_of_online_retail_are_one_family(spark, public_data):
    herbs = {str(code) for code in range(22916, 22922)}
    model = sm.FPGrowth().fit(frame_of(spark, list(map(list, baskets_in(public_data / "baskets", "online-retail")))))
    [family] = [row for row in model.families.collect() if herbs & set(row["items"])]
    assert set(family["items"]) == herbs
    assert family.n_rules == model.rules.where(F.col("consequent")[0].isin(herbs)).count() > 100
