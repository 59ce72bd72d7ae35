"""Run the kernel that takes longest to compile, on one row. See `engine.compiling.compile_ahead`."""

import numpy as np

from sparkmine.learners.trees.boosting.kernels.leafwise import Limits, Table, grow_tree


def rehearse() -> None:
    table = Table(np.zeros((1, 1), np.uint8), np.ones(1), np.arange(2, dtype=np.uint32), np.zeros(1, np.bool_))
    histograms, limits = np.zeros((2, 1), np.complex128), Limits(2, 1, 1.0, 0.0, 1.0)
    grow_tree(table, np.ones(1, np.complex128), np.zeros(1, np.uint32), histograms, limits, 0)
