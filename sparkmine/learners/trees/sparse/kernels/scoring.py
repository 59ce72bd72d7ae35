"""Judge many AVC-sets that hold only the rows whose value is not zero."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array, kernel
from sparkmine.learners.trees.growing.kernels.splitting import WHOLE, GrowthParams, best_split, new_avc


@kernel
def score_features(
    starts: Int64Array,
    features: Int64Array,
    bins: Int64Array,
    totals: FloatArray,
    node: FloatArray,
    zero_bins: Int64Array,
    params: GrowthParams,
) -> tuple[FloatArray, FloatArray]:
    """Each feature has a run of `bins`, in order, and their `totals`. The zero bin holds the rest of the node.

    Give each feature's gain, or -1, and its score.
    """
    width, gains, scores = len(node), np.zeros(len(features)), np.zeros(len(features))
    avc, weight = new_avc(np.int64(params.n_bins.max()), width), node.sum()
    for run in range(len(features)):
        zero_bin, n, zero_at, rest = (
            zero_bins[features[run]],
            np.int64(0),
            -1,
            weight - totals[starts[run] : starts[run + 1]].sum(),
        )
        for at in range(starts[run], starts[run + 1] + 1):
            if zero_at < 0 and rest > 1e-9 * weight and (at == starts[run + 1] or bins[at] > zero_bin):
                zero_at, avc.bins[n], avc.counts[n, width], n = n, zero_bin, rest, n + 1
            if at < starts[run + 1]:
                avc.bins[n], avc.counts[n, width] = bins[at], totals[at].sum()
                for label in range(width):
                    avc.counts[n, label] = totals[at, label]
                n += 1
        for label in range(width):
            avc.node[label] = avc.sides[WHOLE, label] = node[label]
            if zero_at >= 0:
                avc.counts[zero_at, label] = node[label] - totals[starts[run] : starts[run + 1], label].sum()
        avc.sides[WHOLE, width] = weight
        gains[run], scores[run], _, _ = best_split(avc, n, params.categorical[features[run]], params)
    return gains, scores
