"""Both miners' kernels against brute force, without Spark."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.patterns.fpgrowth.kernels.expansion import count_expanded, expand
from sparkmine.patterns.fpgrowth.kernels.growth import grow
from sparkmine.patterns.kernels.counting import count_itemsets
from sparkmine.patterns.kernels.index import merge_equal
from sparkmine.patterns.kernels.rows import Rows, recode
from sparkmine.patterns.search.kernels.limits import ALL, CLOSED, MAXIMAL, UNBOUNDED, Limits, SearchSpace
from sparkmine.patterns.son.kernels.apriori import apriori
from tests.naive import itemsets as naive
from tests.patterns.cases import small_baskets

KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


def rows_of(sets, weight=1):
    sets = [sorted(set(each)) for each in sets]
    items = np.array([item for each in sets for item in each], np.int32)
    return Rows(offsets_of(np.array([len(each) for each in sets], int)), items, np.full(len(sets), weight, np.int64))


def listed(rows):
    return [
        (tuple(rows.items[a:b].tolist()), int(w))
        for a, b, w in zip(rows.offsets, rows.offsets[1:], rows.weights, strict=False)
    ]


def limits_of(n_items, kind="all", min_length=1, max_length=None, values=None, min_value=0, max_value=None):
    prices = np.array([(values or {}).get(item, 0) for item in range(n_items)], np.int64)
    most = UNBOUNDED if max_value is None else max_value
    return Limits(
        KINDS[kind], min_length, max_length or UNBOUNDED, min_value, most, prices, np.zeros((n_items, 0), np.int32)
    )


def grown(rows, min_count, limits, strip):
    n = len(limits.values)
    counts = np.bincount(rows.items, np.repeat(rows.weights, np.diff(rows.offsets)), n).astype(np.int64)
    zeros = np.zeros(n, np.int32)
    space = SearchSpace(np.arange(n, dtype=np.int32), counts, np.full(n, min_count), zeros, zeros, rows_of([[]]))
    found = []
    for compact, optional in grow(rows, np.ones(n, bool), space, limits, strip, np.array([[0, UNBOUNDED]]), 3):
        arguments = compact, optional, limits.min_length, limits.max_length
        batch = [each for part in expand(*arguments, 5) for each in listed(part)]
        assert count_expanded(*arguments).sum() == len(batch)
        found += batch
    return sorted(found)


options = st.fixed_dictionaries(
    {"kind": st.sampled_from(list(KINDS))}, optional={"min_length": st.integers(1, 3), "max_length": st.integers(3, 5)}
)
prices = st.fixed_dictionaries(
    {"values": st.dictionaries(st.integers(0, 8), st.integers(0, 5))},
    optional={"min_value": st.integers(0, 6), "max_value": st.integers(6, 12)},
)


@settings(max_examples=300)
@given(small_baskets, st.integers(1, 5), options, st.just({}) | prices, st.sampled_from([1, 3, 5_000_000_001]))
def test_growth_equals_brute_force(baskets, min_count, options, prices, weight):
    expected = naive.frequent_itemsets(baskets, min_count, **options, **prices)
    limits = limits_of(9, **options, **prices)
    found = grown(merge_equal(rows_of(baskets, weight)), min_count * weight, limits, strip=not prices)
    assert found == sorted((items, count * weight) for items, count in expected.items())


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from(list(KINDS)))
def test_growth_equals_brute_force_on_many_sparse_baskets(seed, kind):
    rng = np.random.default_rng(seed)
    baskets = [[0, 1, *rng.integers(2, 80, 3).tolist()] for _ in range(7000)]
    found = grown(rows_of(baskets), 18, limits_of(80, kind), strip=True)
    assert found == sorted(naive.frequent_itemsets(baskets, 18, kind).items())


@settings(max_examples=150)
@given(small_baskets, st.integers(1, 5), st.none() | st.integers(1, 4), st.integers(1, 9))
def test_apriori_equals_brute_force(baskets, min_count, max_length, n_owned):
    levels = apriori(
        rows_of(baskets), np.arange(9) < n_owned, np.full(9, min_count), limits_of(9, max_length=max_length)
    )
    expected = naive.frequent_itemsets(baskets, min_count, max_length=max_length, must_include=range(n_owned))
    assert sorted(each for level in levels for each in listed(level)) == sorted(expected.items())


@given(small_baskets, st.lists(st.sets(st.integers(0, 8), min_size=1, max_size=4)), st.sampled_from([1, 700]))
def test_counts_any_itemsets_in_any_order(baskets, itemsets, copies):
    counts = count_itemsets(rows_of(baskets * copies), rows_of(itemsets), 9)
    assert counts.tolist() == [copies * sum(each <= set(basket) for basket in baskets) for each in itemsets]


@given(st.lists(st.sets(st.integers(0, 99), max_size=100)), st.permutations(range(-10, 90)))
def test_recoding_sorts_and_drops(sets, codes):
    recoded = listed(recode(rows_of(sets), np.array(codes, np.int32)))
    assert [items for items, _ in recoded] == [tuple(sorted(codes[i] for i in each if codes[i] >= 0)) for each in sets]
