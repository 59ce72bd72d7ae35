import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sparkmine.patterns.measures import MEASURES, STANDARD, Contingency
from tests.naive import rules as naive


def computed(*counts):
    table = Contingency(*(np.array([float(count)]) for count in counts))
    return {name: measure(table)[0] for name, measure in (STANDARD | MEASURES).items()}


def tables(most):
    cells = st.tuples(st.integers(1, most), *[st.just(0) | st.integers(0, most)] * 3)
    return cells.map(lambda c: (c[0], c[0] + c[1], c[0] + c[2], sum(c)))


@settings(max_examples=400)
@given(tables(4) | tables(300))
def test_measures_equal_their_exact_twins(counts):
    expected = naive.measures(*counts) | {"fisher_p": float(naive.fisher_p(*counts))}
    assert computed(*counts) == pytest.approx(expected, rel=1e-11, abs=1e-300)


@given(tables(4_000_000_000))
def test_measures_stay_right_at_billions_of_baskets(counts):
    found = computed(*counts)
    assert 0 <= found.pop("fisher_p") <= 1
    assert found == pytest.approx(naive.measures(*counts), rel=1e-12, abs=0)


def test_a_rule_one_basket_from_independence_keeps_its_digits():
    counts = 1_500_000_001, 3_000_000_001, 3_000_000_002, 6_000_000_001
    assert computed(*counts)["leverage"] == pytest.approx(naive.measures(*counts)["leverage"], rel=1e-12, abs=0)


@pytest.mark.parametrize("both", [3_990_000, 4_000_000, 4_000_900, 4_020_000])
def test_fisher_equals_scipy_at_five_billion_baskets(both):
    a, c, n = 200_000_000, 100_000_000, 5_000_000_000
    assert computed(both, a, c, n)["fisher_p"] == pytest.approx(stats.hypergeom.sf(both - 1, n, c, a), rel=1e-6, abs=0)


def test_textbook_tables():
    found = computed(2000, 3000, 3750, 5000)
    assert [found[name] for name in ("support", "confidence", "lift")] == pytest.approx([0.4, 0.6667, 0.8889], abs=1e-4)
    assert found["chi2"] == pytest.approx(277.78, abs=0.01)
    assert computed(250, 450, 300, 1500)["chi2"] == pytest.approx(507.94, abs=0.01)
