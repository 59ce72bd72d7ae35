"""Families, which are made from counts alone, against the baskets themselves."""

import numpy as np
import pyarrow as pa
import pytest

from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules
from sparkmine.patterns.rules.families import _implications
from sparkmine.patterns.rules.kernels.leaders import find_leaders
from tests.naive import rules as naive
from tests.naive.itemsets import frequent_itemsets
from tests.patterns.cases import random_baskets
from tests.patterns.kernels.test_search_kernels import rows_of


@pytest.mark.parametrize("seed", range(5))
def test_most_baskets_of_a_member_hold_each_item_of_its_leader(seed):
    baskets = random_baskets(seed, n=150, letters=list(range(8)))
    counts = {items: n for items, n in frequent_itemsets(baskets, 8).items() if len(items) > 1}
    found = naive.rules(baskets, counts)
    both, left, right = np.array(list(found.values())).T.copy()
    sides = (rows_of([rule[n] for rule in found])._replace(weights=weights) for n, weights in enumerate((left, right)))
    vocabulary = Vocabulary(pa.table({"item": range(8)}), np.zeros(8, np.int64), pa.table({"count": [150]}))
    itemsets = sorted(counts, key=counts.get, reverse=True)
    rows = rows_of(itemsets)._replace(weights=np.array([counts[items] for items in itemsets]))
    predicted = np.array([items[0] for items in itemsets], np.int32)
    leaders = find_leaders(
        rows, predicted, np.zeros(len(itemsets), np.int32), _implications(Rules(*sides, both), vocabulary), 8
    )

    pairs = [(items, itemsets[leader]) for items, leader in zip(itemsets, leaders, strict=True)]
    assert any(not set(leader) <= set(items) for items, leader in pairs)
    for items, leader in pairs:
        assert items[0] in leader or 4 * counts[items] >= counts[leader]
        assert all(2 * naive.holding(baskets, {*items, item}) >= counts[items] for item in leader)
