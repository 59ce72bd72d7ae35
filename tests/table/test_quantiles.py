import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparkmine.table.quantiles import Sketcher


def sketch_of(values, capacity):
    sketcher = Sketcher(capacity)
    sketcher.add(np.array(values, float) + 0.0, np.ones(len(values)))
    return sketcher.finish()


@given(st.lists(st.floats(allow_infinity=False), max_size=200), st.integers(0, 200))
def test_cells_are_right_and_do_not_depend_on_order_or_parts(values, cut):
    whole, merged = (sketch_of(values, 16), sketch_of(values[cut:][::-1], 16).merge(sketch_of(values[:cut], 16)))
    assert [each.tolist() for each in (whole.low, whole.high, whole.weights)] == [
        each.tolist() for each in (merged.low, merged.high, merged.weights)
    ]
    assert whole.weights.tolist() == [
        sum(low <= value <= high for value in values) for low, high in zip(whole.low, whole.high, strict=True)
    ]
    assert whole.weights.sum() == sum(value == value for value in values)


@pytest.mark.parametrize("shape", [lambda x: x, lambda x: 1.7e9 + x, lambda x: np.exp(4 * x)])
def test_bins_hold_about_equal_numbers(shape):
    values = shape(np.random.default_rng(0).normal(size=200_000))
    sketch = sketch_of(values, 4096)
    sizes = np.add.reduceat(sketch.weights, sketch.bin_starts(50))
    assert sizes == pytest.approx(np.full(50, 4000), rel=0.15)
    assert [(values <= each).mean() for each in sketch.quantiles([0.25, 0.5])] == pytest.approx([0.25, 0.5], abs=0.001)


def test_one_common_value_leaves_the_other_bins_to_the_rest():
    assert len(sketch_of([0] * 100_000 + list(range(1, 1001)), 4096).bin_starts(20)) == 20
