"""The class probabilities of a tree's nodes."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.learners.trees.growing.kernels.nodes import smoothed

_LEAD = 1e-3


def node_probabilities(
    parent: Int64Array, counts: FloatArray, smoothing: float, corrections: FloatArray | float = 1.0
) -> FloatArray:
    """Smooth each node towards its parent, but never so far that a class overtakes the node's own majority."""
    shares, own = (
        each / each.sum(axis=1, keepdims=True)
        for each in (smoothed(parent, counts, smoothing) * corrections, counts * corrections)
    )
    majority = np.where(own == own.max(axis=1, keepdims=True), shares, -1).argmax(axis=1)[:, None]
    overtaken = np.flatnonzero(shares.argmax(axis=1) != majority[:, 0])
    behind, ahead = (
        sign * (each[overtaken] - np.take_along_axis(each[overtaken], majority[overtaken], axis=1))
        for sign, each in ((1, shares), (-1, own))
    )
    # The least step back towards the node's own shares that puts its majority in front.
    step = (behind.clip(min=0) / (behind.clip(min=0) + ahead).clip(min=1e-300)).max(axis=1, keepdims=True, initial=0)
    shares[overtaken] += (step + _LEAD * (1 - step)) * (own[overtaken] - shares[overtaken])
    return shares
