"""Run the kernel that takes longest to compile, on one row. See `engine.compiling.compile_ahead`."""

import numpy as np

from sparkmine.learners.trees.growing.kernels.criteria import GINI
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.kernels.subtree import grow_subtree


def rehearse() -> None:
    params = GrowthParams(GINI, False, 1, 1.0, 0.0, 0.0, 1.0, np.ones(2), np.ones(1, np.int32), np.zeros(1, np.bool_))
    grow_subtree(np.zeros((1, 1), np.uint8), np.zeros(1, np.uint16), np.ones(1, np.int64), params)
