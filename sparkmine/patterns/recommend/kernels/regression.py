"""Regress each item on its nearest neighbors, from the counts of pairs."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.engine.kernels.arrays import skip_below
from sparkmine.patterns.recommend.kernels.ranking import keep_best

NEIGHBORS = 40
SWEEPS = 30
LEAST_WEIGHT = 0.001
"""Smaller weights change no ranking, and would link the best sellers to every item, which slows scoring."""


@kernel
def regress(
    starts: Int32Array,
    partner: Int32Array,
    together: Int64Array,
    counts: Int64Array,
    baskets: Int64Array,
    variance: FloatArray,
    targets: Int64Array,
) -> tuple[Int32Array, Int32Array, FloatArray]:
    """Fit each target by least squares with weights of 0 or more. Return offsets, neighbors and weights.

    Item i shares `together[k]` baskets with `partner[k]`, for k in `starts[i]:starts[i + 1]`, in ascending order of
    partner. `baskets` is the size of each item's segment, and `variance` includes the ridge penalty.
    """
    offsets = np.zeros(len(targets) + 1, np.int32)
    sources, weights = np.empty(len(partner), np.int32), np.empty(len(partner))
    near, correlation = np.empty(NEIGHBORS, np.int32), np.empty(NEIGHBORS)
    gram, residual, weight = np.empty((NEIGHBORS, NEIGHBORS)), np.empty(NEIGHBORS), np.empty(NEIGHBORS)
    end = 0
    for row, target in enumerate(targets):
        n, held = baskets[target], np.int64(0)
        for at in range(starts[target], starts[target + 1]):
            covariance = together[at] - counts[target] / n * counts[partner[at]]
            if covariance > 0:
                held = keep_best(near, correlation, held, np.int32(at), covariance / np.sqrt(variance[partner[at]]))
        for x in range(held):
            item = partner[near[x]]
            residual[x], weight[x], gram[x, x] = correlation[x] * np.sqrt(variance[item]), 0.0, variance[item]
            for y in range(x):
                other, stop = partner[near[y]], np.int64(starts[item + 1])
                at = skip_below(partner, np.int64(starts[item]), stop, other)
                both = together[at] if at < stop and partner[at] == other else 0
                # Uncounted rare pairs can leave the matrix indefinite. With no negative cell, the fit still converges.
                gram[x, y] = gram[y, x] = max(0.0, both - counts[item] / n * counts[other])
        for _ in range(SWEEPS):
            for x in range(held):
                step = max(-weight[x], residual[x] / gram[x, x])
                if step != 0:
                    weight[x] += step
                    for y in range(held):
                        residual[y] -= step * gram[x, y]
        for x in range(held):
            if weight[x] >= LEAST_WEIGHT:
                sources[end], weights[end] = partner[near[x]], weight[x]
                end += 1
        offsets[row + 1] = end
    return offsets, sources[:end], weights[:end]
