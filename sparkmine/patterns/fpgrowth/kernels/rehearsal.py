"""Run the kernels that take longest to compile, on one basket. See `engine.compiling.compile_ahead`."""

import numpy as np

from sparkmine.patterns.fpgrowth.kernels.expansion import count_expanded, expand
from sparkmine.patterns.fpgrowth.kernels.growth import grow
from sparkmine.patterns.kernels.rows import from_matrix
from sparkmine.patterns.search.kernels.limits import ALL, Limits, SearchSpace


def rehearse() -> None:
    code, count = np.zeros(1, np.int32), np.ones(1, np.int64)
    basket, no_items = from_matrix(code[:, None], count), np.zeros((1, 0), np.int32)
    space = SearchSpace(code, count, count, code, code, from_matrix(no_items, count))
    limits = Limits(ALL, 1, 1, 0, 1, count, no_items)
    list(grow(basket, np.ones(1, np.bool_), space, limits, True, np.ones((1, 2), np.int64), 1))
    count_expanded(basket, code, 1, 1)
    list(expand(basket, code, 1, 1, 1))
