import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sparkmine.learners.trees.growing.kernels import criteria
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.kernels.subtree import grow_subtree
from tests.learners.trees.cases import CATEGORICAL, nested, random_rows
from tests.naive import tree as naive


def grown(rows, classes, criterion, multiway, depth, min_leaf):
    known = [sorted({values[n] for values, _ in rows} - {None}) for n in range(4)]
    binned = [
        [0 if value is None else known[n].index(value) + 1 + CATEGORICAL[n] for n, value in enumerate(values)]
        for values, _ in rows
    ]
    n_bins = np.array([len(each) + 2 for each in known], np.int32)
    params = GrowthParams(
        getattr(criteria, criterion.upper()),
        multiway,
        depth,
        float(min_leaf),
        0.0,
        0.0,
        1.0,
        np.ones(len(classes)),
        n_bins,
        np.array(CATEGORICAL),
    )
    labels = np.array([classes.index(label) for _, label in rows], np.uint16)
    nodes = grow_subtree(np.array(binned, np.uint8), labels, np.ones(len(rows), np.int64), params)
    return nested(nodes.parent.tolist(), nodes.feature.tolist(), nodes.counts, classes)


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("multiway", [False, True])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio", "chi2"])
def test_the_tree_equals_the_naive_one(criterion, multiway, classes):
    compared = 0
    for seed in range(4):
        rows = random_rows(seed, 200, classes)
        expected, tied = naive.grow(rows, CATEGORICAL, criterion, multiway, 3)
        # Which of two equally good subsets of categories is taken is not specified.
        if not tied:
            compared += 1
            assert grown(rows, classes, criterion, multiway, 3, 1) == expected
    assert compared


def test_no_leaf_is_smaller_than_asked():
    rows = random_rows(0, 300, "abc")
    rows = [((x, n, None, None), label) for (x, n, _, _), label in rows]
    assert grown(rows, "abc", "gini", False, 6, 15) == naive.grow(rows, CATEGORICAL, "gini", False, 6, 15)[0]


@given(st.floats(0, 1300), st.integers(1, 200))
def test_chi2_tails_equal_scipys(statistic, freedom):
    assert criteria.log_chi2_tail(statistic, freedom) == pytest.approx(
        stats.chi2.logsf(statistic, freedom), rel=1e-7, abs=1e-9
    )
