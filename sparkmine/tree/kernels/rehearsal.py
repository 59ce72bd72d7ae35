"""Run the kernel that takes longest to compile, on one row. See `engine.compiling.compile_ahead`."""

import numpy as np

from sparkmine.tree.kernels.criteria import GINI
from sparkmine.tree.kernels.splitting import Rule
from sparkmine.tree.kernels.subtree import grow_subtree


def rehearse() -> None:
    rule = Rule(GINI, False, 1, 1.0, 0.0, 0.0, 1.0, np.ones(2), np.ones(1, np.int32), np.zeros(1, np.bool_))
    grow_subtree(np.zeros((1, 2), np.uint8), np.ones(1, np.int64), rule)
