import datetime

import pytest

import sparkmine as sm
from tests.naive import neighbors
from tests.naive import rules as naive
from tests.naive.itemsets import frequent_itemsets
from tests.patterns.cases import ANCESTORS, frame_of, hierarchy_of, random_baskets

BASKETS = random_baskets(21, n=100)
NEW = [*random_baskets(22, n=30), ["unknown"], ["a", "a", None, "unknown"]]
RULES = naive.rules(BASKETS, frequent_itemsets(BASKETS, 8), min_confidence=0.6)


@pytest.fixture(scope="module")
def model(spark):
    with sm.FPGrowth(min_count=8, min_confidence=0.6).fit(frame_of(spark, BASKETS)) as fitted:
        yield fitted


def plain(recommendations):
    return [(each["item"], each["score"], each["because"]) for each in recommendations]


@pytest.mark.parametrize("top", [1, 3, 20])
def test_recommendations_equal_the_naive_ones(spark, model, top):
    rows = model.transform(frame_of(spark, NEW), top=top).collect()
    assert [plain(row.recommendations) for row in rows] == [naive.recommend(b, RULES, BASKETS, top) for b in NEW]


def test_an_rdd_gives_an_rdd_of_pairs(spark, model):
    pairs = model.transform(spark.sparkContext.parallelize(NEW, 3)).collect()
    assert [(b, plain(found)) for b, found in pairs] == [(b, naive.recommend(b, RULES, BASKETS, 5)) for b in NEW]


def test_every_row_and_column_is_kept(spark, model):
    rows = [(1, datetime.datetime(2024, 5, 1, 12), {"k": [1.5]}, None), (2, None, None, ["a"])]
    frame = spark.createDataFrame(
        rows, "`a.b` int, `at``` timestamp, more map<string,array<double>>, Items array<string>"
    )
    found = model.transform(frame).collect()
    assert [tuple(row)[:4] for row in found] == rows
    assert [row.recommendations is None for row in found] == [True, False]
    with pytest.raises(sm.InputError, match="`output_prefix`"):
        model.transform(frame.withColumnRenamed("more", "Recommendations"))


def test_groups_lead_to_items_but_are_not_recommended(spark):
    fitted = sm.FPGrowth(min_count=8, max_length=2, hierarchy=hierarchy_of(spark)).fit(frame_of(spark, BASKETS))
    old, new = ([set(b).union(*(ANCESTORS.get(item, ()) for item in b)) for b in each] for each in (BASKETS, NEW))
    rules = naive.rules(old, frequent_itemsets(BASKETS, 8, max_length=2, ancestors=ANCESTORS))
    found = [plain(row.recommendations) for row in fitted.transform(frame_of(spark, NEW)).collect()]
    assert found == [naive.recommend(basket, rules, old, 5, never={"AB", "CD", "E", "TOP"}) for basket in new]


def test_a_segment_uses_its_own_rules_and_a_new_one_gets_popular_items(spark):
    schema = "store int, items array<int>"
    training = spark.createDataFrame([(1, [1, 2])] * 5 + [(2, [1, 3])] * 4, schema)
    new = spark.createDataFrame([(1, [1]), (2, [1]), (3, [1])], schema)
    rows = sm.FPGrowth(by="store", min_count=2).fit(training).transform(new).collect()
    assert [plain(row.recommendations) for row in rows] == [
        [(2, 5 / 25, [1])],
        [(3, 4 / 24, [1])],
        [(2, 5 / 9, []), (3, 4 / 9, [])],
    ]


def test_hit_rate_sees_a_perfect_pattern_whatever_the_partitioning(spark):
    baskets = [[f"lock{n}", f"key{n}"] for n in range(30)] * 20
    miner = sm.FPGrowth(min_count=2)
    rate = miner.hit_rate(frame_of(spark, baskets))
    assert rate.rules == 1
    assert rate.popularity < 0.2
    assert 110 < rate.baskets < 190
    assert miner.hit_rate(frame_of(spark, baskets[::-1], 5)) == rate


CODES = [7, 12, 4006381333930]
TYPES = ["bigint", "double", "decimal(20,0)", "decimal(22,2)", "string"]


@pytest.mark.parametrize("fitted_as", ["bigint", "string"])
def test_items_of_another_type_are_converted_exactly(spark, fitted_as):
    training = frame_of(spark, [[code, code + 1] for code in CODES] * 3, kind="bigint")
    fitted = sm.FPGrowth(min_count=2).fit(training.selectExpr(f"cast(items as array<{fitted_as}>) as items"))
    new = frame_of(spark, [[code] for code in CODES], kind="bigint")
    casts = [f"cast(items as array<{kind}>)" for kind in TYPES]
    if fitted_as == "bigint":
        casts.append("transform(items, item -> concat(item, '.0'))")
    for cast in casts:
        rows = fitted.transform(new.selectExpr(f"{cast} as items"), top=1).collect()
        assert [int(row.recommendations[0].item) for row in rows] == [code + 1 for code in CODES], cast
    assert fitted.transform(frame_of(spark, [[7.5]], kind="double")).first().recommendations[0].because == []
    with pytest.raises(Exception, match="'items' is double, which has lost the last digits"):
        fitted.transform(frame_of(spark, [[2.0**60]], kind="double")).collect()


def test_numbers_are_refused_in_place_of_padded_codes(spark):
    fitted = sm.FPGrowth(min_count=1).fit(frame_of(spark, [["007", "12"]]))
    with pytest.raises(sm.InputError, match=r"'items' holds numbers, .* such as '007'"):
        fitted.transform(frame_of(spark, [[7]], kind="int"))


def test_segment_keys_and_attributes_of_another_type_are_converted_or_refused(spark):
    schema = "store {0}, card {0}, items array<string>"
    code = CODES[-1]
    training = spark.createDataFrame([(1, code, ["a"])] * 3 + [(1, 5, ["b"])] * 4, schema.format("bigint"))
    fitted = sm.FPGrowth(min_count=2, by="store", attributes="card", bins={"card": "none"}).fit(training)
    [best] = fitted.transform(spark.createDataFrame([(1.0, float(code), [])], schema.format("double")), top=1).first()[
        -1
    ]
    assert (best.item, best.because) == ("a", [f"card={code}"])
    with pytest.raises(Exception, match=r"'store' was bigint at fitting, which cannot hold 1\.5"):
        fitted.transform(spark.createDataFrame([(1.5, 5.0, [])], schema.format("double"))).collect()


def test_hit_rate_holds_out_a_quarter_of_the_copies_of_a_basket(spark):
    # Nothing can lead to an item that is in one basket only, so the rate is the share of the copies.
    baskets = [["lock", "key"]] * 1900 + [[f"x{n}", f"y{n}"] for n in range(100)]
    rate = sm.FPGrowth(min_count=2).hit_rate(frame_of(spark, baskets), top=1)
    assert rate.baskets == pytest.approx(500, abs=30)
    assert rate.rules == pytest.approx(0.95, abs=0.025)


def assert_like_the_regression(rows, baskets, top, never=()):
    fitted = neighbors.regressions(baskets)
    for row in rows:
        found, expected = plain(row.recommendations), neighbors.recommend(row["items"], fitted, top, never)
        assert [(item, because) for item, _, because in found] == [(item, because) for item, _, because in expected]
        assert [each[1] for each in found] == pytest.approx([each[1] for each in expected], abs=1e-6)


def test_by_default_each_segment_recommends_from_its_item_neighbors(spark, tmp_path):
    stores = {1: random_baskets(5, n=900), 2: random_baskets(6, n=700)}
    schema = "store int, items array<string>"
    training = spark.createDataFrame([(store, b) for store, own in stores.items() for b in own], schema)
    new = spark.createDataFrame([(store, basket) for store in (1, 2, 3) for basket in NEW], schema)
    fitted = sm.FPGrowth(by="store", never_recommend="c").fit(training)
    rows = fitted.transform(new, top=4).collect()
    for store, own in stores.items():
        assert_like_the_regression([row for row in rows if row.store == store], own, 4, never="c")
    popular = [naive.recommend(basket, {}, [*stores[1], *stores[2]], 4, never="c") for basket in NEW]
    assert [plain(row.recommendations) for row in rows if row.store == 3] == popular
    fitted.save(tmp_path / "m")
    assert sm.load(spark, tmp_path / "m").transform(new, top=4).collect() == rows


def test_an_option_that_selects_rules_recommends_from_them(spark):
    fitted = sm.FPGrowth(min_count=8, recommender="neighbors").fit(frame_of(spark, random_baskets(5, n=900)))
    assert_like_the_regression(fitted.transform(frame_of(spark, NEW)).collect(), random_baskets(5, n=900), 5)
    strict = sm.FPGrowth().fit(frame_of(spark, BASKETS)).with_rules(min_confidence=0.6, never_recommend="a")
    rules = naive.rules(BASKETS, frequent_itemsets(BASKETS, 2), min_confidence=0.6)
    found = [plain(row.recommendations) for row in strict.transform(frame_of(spark, NEW)).collect()]
    assert found == [naive.recommend(basket, rules, BASKETS, 5, never="a") for basket in NEW]


def test_too_many_pairs_raise_the_count_that_a_pair_needs(spark, monkeypatch):
    monkeypatch.setattr("sparkmine.patterns.recommend.neighbors.MOST_PAIRS", 30)
    baskets = [list(range(20))] * 2 + [[30, 31]] * 9 + [[40]] * 15
    fitted = sm.FPGrowth().fit(frame_of(spark, baskets, kind="int"))
    rows = fitted.transform(frame_of(spark, [[30], [0]], kind="int"), top=1).collect()
    assert [(row.recommendations[0].item, row.recommendations[0].because) for row in rows] == [(31, [30]), (40, [])]
