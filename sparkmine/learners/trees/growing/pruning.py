"""Cut a grown tree back, and choose from the data how far."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.sampling import Sample
from sparkmine.learners.trees.growing.kernels.criteria import VARIANCE, impurities
from sparkmine.learners.trees.growing.kernels.nodes import Nodes, cheapest_leaves, cut_back, smoothed, sum_upwards
from sparkmine.learners.trees.growing.kernels.routing import route, router
from sparkmine.learners.trees.growing.kernels.splitting import GrowthParams
from sparkmine.learners.trees.growing.kernels.subtree import grow_subtree
from sparkmine.table.bins import Examples
from sparkmine.table.kernels.bins import MISSING

LEAF_COSTS = np.array([0, 0.5, 0.75, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16, 23, 32])
"""In rows of Gini impurity. What noise can gain in a split hardly grows with the table, so a sample tells."""
VARIANCE_COSTS = np.append(0, np.geomspace(1e-6, 64, 46))
"""For a standardised amount, of whose variance any share may be noise."""
SMOOTHINGS = np.array([0.3, 1, 3, 10, 25, 50])
FOLDS = 5
_FEW_DISTINCT_ROWS = 200
_OUTWEIGHS = 100
_REPEATED_CELLS = 600_000
_NEAR_BEST = 0.001
_LOG_LOSS_SHARE, _LEAST_PROBABILITY = 0.5, 0.01
_MOST_FOR_A_MISTAKE = 10
_C45_CONFIDENCE = 0.25


@dataclass(frozen=True)
class Pruner:
    """Judges each node by its own counts alone, so a subtree can be pruned where it is grown."""

    method: str
    params: GrowthParams

    def __call__(self, nodes: Nodes) -> Nodes:
        counts = nodes.counts * self.params.class_weights
        if self.method == "cost_complexity":
            impurity, optimism = _costs(nodes, counts, self.params)
            return cut_back(nodes, impurity + self.params.leaf_cost, optimism)
        if self.method == "pessimistic":
            return cut_back(nodes, _pessimistic_errors(counts), np.zeros(len(counts)))
        return nodes


def reduce_errors(nodes: Nodes, predicted: np.ndarray, held_out: FloatArray, criterion: int) -> Nodes:
    """Keep only the splits that err less on held-out rows, given as the totals in each leaf."""
    counts = sum_upwards(nodes.parent, held_out)
    if criterion == VARIANCE:
        errors = _squared_errors(counts, predicted)
    else:
        errors = counts.sum(axis=1) - counts[np.arange(len(counts)), predicted]
    return cut_back(nodes, errors, np.zeros(len(errors)))


def _squared_errors(totals: FloatArray, means: FloatArray) -> FloatArray:
    return totals[:, 1] - 2 * means * totals[:, 0] + means**2 * totals.sum(axis=1)


def _costs(nodes: Nodes, counts: FloatArray, params: GrowthParams) -> tuple[FloatArray, FloatArray]:
    """Give each node's impurity times its weight, and the gain that its split would have by chance."""
    impurity = impurities(counts, params.criterion)
    return impurity, nodes.choices * impurity / counts.sum(axis=1)


def _pessimistic_errors(counts: FloatArray) -> FloatArray:
    """C4.5's estimate: the upper confidence limit of the error rate, times the weight."""
    from scipy.special import betaincinv

    totals, right = counts.sum(axis=1), counts.max(axis=1)
    return totals * betaincinv(totals - right + 1, right, 1 - _C45_CONFIDENCE)


def cross_validate(
    sample: Sample, rows: Examples, params: GrowthParams, smoothing: float | None, *, weighted: bool
) -> tuple[float, float]:
    """Choose the leaf cost and the smoothing whose predictions do best on unseen rows. `rows` are the sample's."""
    costs = VARIANCE_COSTS if rows.has_amounts else LEAF_COSTS
    smoothings = SMOOTHINGS if smoothing is None else np.array([smoothing])
    weights, row = np.rint(sample.represented * sample.chance).clip(min=1).astype(np.int64), np.arange(len(sample.keys))
    unit = max(1, round(1 / params.row_weight))
    # Many copies of a row are spread over the folds, as new rows would be. A few may be one record entered twice,
    # and a `weight` may be one row's importance, so those stay together: the row would be tested on itself.
    many = max(FOLDS * unit, _OUTWEIGHS * np.median(weights) if weighted else 0)
    spread = (weights >= many) | (len(row) < _FEW_DISTINCT_ROWS)
    ends = np.cumsum(weights // unit * spread)

    def losses(fold: int) -> FloatArray:
        turn = row if fold < FOLDS else sample.keys >> np.uint64(4 * (fold // FOLDS))
        share = unit * np.diff((ends + FOLDS - 1 - fold % FOLDS) // FOLDS, prepend=0)
        held_out = np.where(spread, share, weights * (turn % FOLDS == fold % FOLDS))
        return _losses(rows.repeated(weights - held_out), rows.repeated(held_out), params, costs, smoothings)

    rounds = FOLDS if sample.is_whole else 2
    if sample.is_whole and len(row) >= _FEW_DISTINCT_ROWS:
        # One cross-validation of a small table is noisy, and more are cheap.
        rounds *= int(np.clip(_REPEATED_CELLS // (rows.bins.size + 2 * len(row)), 1, 4))
    with ThreadPoolExecutor(2) as threads:
        loss = sum(threads.map(losses, range(rounds)), np.zeros(1))
    # Of the trees that are about as good as the best, the smallest.
    cost = np.flatnonzero(loss.min(axis=1) <= loss.min() + abs(loss.min()) * _NEAR_BEST + 1e-9)[-1]
    if not sample.is_whole and loss[0].min() <= loss.min() + 1e-9:
        # The sample shows no noise, and all the rows may hold finer patterns than it does.
        cost = 0
    return float(costs[cost]), float(smoothings[loss[cost].argmin()])


def _losses(
    train: Examples, test: Examples, params: GrowthParams, costs: FloatArray, smoothings: FloatArray
) -> FloatArray:
    loss = np.zeros((len(costs), len(smoothings)))
    if not len(train.target):
        return loss
    nodes = grow_subtree(train.bins, train.target, train.weights, params)
    unseen = test.totals(
        len(params.class_weights), route(test.bins, router(nodes), float(MISSING), 0), len(nodes.parent)
    )
    unseen = sum_upwards(nodes.parent, unseen) * params.class_weights * params.row_weight
    counts = nodes.counts * params.class_weights
    impurity, optimism = _costs(nodes, counts, params)
    leaves = np.array([cheapest_leaves(nodes.parent, impurity + cost, optimism)[1] for cost in costs])
    for place, strength in enumerate(smoothings):
        shares = smoothed(nodes.parent, counts, strength)
        errors = _squared_errors(unseen, shares[:, 0]) if test.has_amounts else _class_errors(unseen, shares, counts)
        loss[:, place] = (leaves * errors).sum(axis=1)
    return loss


def _class_errors(unseen: FloatArray, shares: FloatArray, counts: FloatArray) -> FloatArray:
    totals = unseen.sum(axis=1)
    squared = totals * (1 + (shares**2).sum(axis=1)) - 2 * (shares * unseen).sum(axis=1)
    # Squared error alone hardly cares how the rows of a rare class are ranked.
    log_loss = -(unseen * np.log(shares * (1 - _LEAST_PROBABILITY) + _LEAST_PROBABILITY)).sum(axis=1)
    # Among many classes, both favour large leaves with vague probabilities, whose likeliest class is often wrong.
    wrong = totals - unseen[np.arange(len(unseen)), counts.argmax(axis=1)]
    return squared + _LOG_LOSS_SHARE * log_loss + min(shares.shape[1] - 2, _MOST_FOR_A_MISTAKE) * wrong
