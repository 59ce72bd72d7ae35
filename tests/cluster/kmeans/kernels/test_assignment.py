import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkmine.cluster.kmeans.kernels.assignment import assign
from tests.naive.kmeans import squares

SHAPES = {
    "plain": lambda x, rng: x,
    "near 1e9": lambda x, rng: x + 1e9,
    "two worlds": lambda x, rng: x + 1e9 * rng.integers(2, size=(len(x), 1)),
    "ties": lambda x, rng: x.round(),
    "beyond float32": lambda x, rng: x * 10.0 ** rng.integers(-60, 60, size=(len(x), 1)),
}


@settings(max_examples=150)
@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([1, 2, 7, 100]), st.sampled_from(list(SHAPES)))
def test_the_nearest_center_is_that_of_float64(seed, k, width, shape):
    rng = np.random.default_rng(seed)
    points = SHAPES[shape](rng.normal(size=(700, width)), rng)
    found, exact = assign(points, points[:k].copy()), squares(points, points[:k])
    assert exact[np.arange(700), found.cluster] == pytest.approx(exact.min(axis=1), rel=1e-13, abs=0)
    assert found.square == pytest.approx(exact.min(axis=1), rel=1e-13, abs=0)
    assert shape != "ties" or found.cluster.tolist() == exact.argmin(axis=1).tolist()
