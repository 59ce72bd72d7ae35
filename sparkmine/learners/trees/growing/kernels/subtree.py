"""Grow a whole subtree from rows that fit in memory, one AVC-set at a time."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.engine.kernels.arrays import enlarged, sort_range
from sparkmine.engine.kernels.hashing import mix
from sparkmine.learners.trees.growing.kernels.criteria import GINI, TIE, VARIANCE, branch_cost, choose_feature
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes
from sparkmine.learners.trees.growing.kernels.splitting import WHOLE, Avc, GrowthParams, best_split, new_avc
from sparkmine.table.kernels.bins import FEW_CATEGORIES, MISSING, RARE, tally

_MOST_TABLE_CELLS = 1 << 22
# The columns of a node's record.
PARENT, FEATURE, LOW, HIGH, DEFAULT, CHOICES, START, STOP, DEPTH, WIDTH = range(10)


def grow_subtree(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, params: GrowthParams, depth: int = 0
) -> Nodes:
    """Grow from a node at `depth`. The rows of bins are reordered."""
    records, figures, listed = grow(rows, labels.astype(np.float64), weights.astype(np.float64), params, depth)
    records, figures = records.reshape(-1, WIDTH), figures.reshape(-1, 2 + len(params.class_weights))
    parent, feature, choices = (records[:, column].copy() for column in (PARENT, FEATURE, CHOICES))
    cut, is_default = records[:, [LOW, HIGH]], records[:, DEFAULT] > 0
    counts, gain, score = figures[:, 2:].copy(), figures[:, 0].copy(), figures[:, 1].copy()
    return Nodes(parent, feature, cut, is_default, counts, gain, score, choices, listed.reshape(-1, 2))


@kernel
def count_group(
    rows: np.ndarray,
    labels: FloatArray,
    weights: FloatArray,
    start: int,
    stop: int,
    first_cell: Int64Array,
    table: FloatArray,
    n_classes: int,
    is_amount: bool,
) -> None:
    """Count the AVC-sets of all features in one sweep over the rows."""
    n_features = len(first_cell) - 1
    for row in range(np.uint64(start), np.uint64(stop)):
        label, weight = labels[row], weights[row]
        for feature in range(n_features):
            tally(table, first_cell[feature] + rows[row, feature] * n_classes, label, weight, is_amount)


@kernel
def fill_avc(
    avc: Avc,
    rows: np.ndarray,
    labels: FloatArray,
    weights: FloatArray,
    start: int,
    stop: int,
    feature: int,
    params: GrowthParams,
    table: FloatArray,
    first: int,
    seen: Int32Array,
) -> int:
    """Move one feature's counts from the table to the AVC-set, and count its bins.

    With `first` of -1 the rows are counted here, at a cost that follows them and not the number of bins.
    """
    bins, counts, class_weights = avc.bins, avc.counts, params.class_weights
    n_classes, n = len(class_weights), np.int64(0)
    if first >= 0:
        n = np.int64(params.n_bins[feature])
        for at in range(n):
            bins[at] = at
    else:
        first = 0
        for row in range(np.uint64(start), np.uint64(stop)):
            value = rows[row, feature]
            tally(table, value * n_classes, labels[row], weights[row], params.criterion == VARIANCE)
            bins[n] = value
            n += seen[value] == 0
            seen[value] = 1
        if n > 16 and 8 * n > params.n_bins[feature]:
            n = 0
            for value in range(params.n_bins[feature]):
                bins[n] = value
                n += seen[value]
        else:
            sort_range(bins, np.int64(0), n)
    present = 0
    for at in range(n):
        cell, total = first + bins[at] * n_classes, 0.0
        for label in range(n_classes):
            counts[present, label] = table[cell + label] * params.row_weight * class_weights[label]
            total += table[cell + label]
            table[cell + label] = 0
        seen[bins[at]] = 0
        bins[present], counts[present, n_classes] = bins[at], total * params.row_weight
        present += total > 0
    return present


@kernel
def default_branch(avc: Avc, n: int, n_branches: int, categorical: bool) -> int:
    """Send what training did not show with the missing or rare values, or else down the widest branch."""
    in_second = 0
    for at in range(n):
        if avc.bins[at] == (RARE if categorical else MISSING):
            return int(np.int64(avc.branch[at]))
        in_second += avc.branch[at]
    if categorical and n > FEW_CATEGORIES:
        return int(np.int64(2 * in_second > n))
    widest, last = 0, len(avc.node)
    for branch in range(1, n_branches):
        if avc.groups[branch, last] > avc.groups[widest, last]:
            widest = branch
    return widest


@kernel
def gather_branch(
    rows: np.ndarray,
    labels: FloatArray,
    weights: FloatArray,
    start: int,
    stop: int,
    feature: int,
    branch_of: Int32Array,
    branch: int,
) -> int:
    """Swap one branch's rows to the front of a range, and return where they end."""
    back = stop - 1
    while True:
        while start <= back and branch_of[rows[start, feature]] == branch:
            start += 1
        while start < back and branch_of[rows[back, feature]] != branch:
            back -= 1
        if start >= back:
            return start
        labels[start], labels[back] = labels[back], labels[start]
        weights[start], weights[back] = weights[back], weights[start]
        for column in range(rows.shape[1]):
            rows[start, column], rows[back, column] = rows[back, column], rows[start, column]


@kernel
def grow(
    rows: np.ndarray, labels: FloatArray, weights: FloatArray, params: GrowthParams, depth: int
) -> tuple[Int64Array, FloatArray, Int64Array]:
    """Return, flattened: the nodes' records; their gain, score and class weights; and the listed categories."""
    n_features, n_classes, most_bins = len(params.n_bins), len(params.class_weights), np.int64(0)
    first_cell, is_amount = np.zeros(n_features + 1, np.int64), params.criterion == VARIANCE
    order, wanted = np.arange(n_features), params.tried_features or n_features
    for feature in range(n_features):
        first_cell[feature + 1] = first_cell[feature] + np.int64(params.n_bins[feature]) * n_classes
        most_bins = max(most_bins, params.n_bins[feature])
    one_table = first_cell[-1] <= _MOST_TABLE_CELLS
    table = np.zeros(first_cell[-1] if one_table else most_bins * n_classes)
    avc, seen, branch_of = (new_avc(most_bins, n_classes), np.zeros(most_bins, np.int32), np.zeros(most_bins, np.int32))
    gains, scores, span = np.zeros(n_features), np.zeros(n_features), 2 + n_classes
    records, figures, listed = np.zeros(WIDTH, np.int64), np.zeros(span), np.zeros(2, np.int64)
    records[PARENT], records[STOP], records[DEPTH] = -1, len(rows), depth
    for row in range(len(rows)):
        tally(figures, 2, labels[row], weights[row] * params.row_weight, is_amount)
    waiting = np.zeros(FEW_CATEGORIES * (params.max_depth + 1), np.int64)
    n_nodes, n_listed, n_waiting = 1, 0, 1
    while n_waiting:
        n_waiting -= 1
        node = waiting[n_waiting]
        at, start, stop = node * WIDTH, records[node * WIDTH + START], records[node * WIDTH + STOP]
        records[at + FEATURE], records[at + LOW], records[at + HIGH], records[at + CHOICES] = LEAF, -1, -1, 0
        figures[node * span] = figures[node * span + 1] = avc.sides[WHOLE, n_classes] = 0
        classes = 0
        for label in range(n_classes):
            count = figures[node * span + 2 + label]
            avc.node[label] = avc.sides[WHOLE, label] = count * params.class_weights[label]
            avc.sides[WHOLE, n_classes] += count
            classes += count > 0
        impurity = branch_cost(avc.sides, np.int64(WHOLE), np.int64(VARIANCE if is_amount else GINI), avc.node)
        is_pure = impurity <= TIE * avc.node[1] if is_amount else classes < 2
        if is_pure or records[at + DEPTH] >= params.max_depth or impurity <= params.leaf_cost:
            continue

        together = one_table and wanted == n_features and 2 * (stop - start) * n_features * n_classes > first_cell[-1]
        if together:
            count_group(rows, labels, weights, start, stop, first_cell, table, n_classes, is_amount)
        able = 0
        for feature in range(n_features):
            gains[feature] = -1
        for drawn in range(n_features):
            # A feature that cannot split the node does not count among those that a forest tries.
            if able == wanted:
                break
            if wanted < n_features:
                other = drawn + np.int64(mix(np.int64(mix(params.seed + node)) + drawn) % np.uint64(n_features - drawn))
                order[drawn], order[other] = order[other], order[drawn]
            feature = order[drawn]
            first = first_cell[feature] if together else -1
            n = fill_avc(avc, rows, labels, weights, start, stop, feature, params, table, first, seen)
            gains[feature], scores[feature], _, _ = best_split(avc, n, params.categorical[feature], params)
            able += gains[feature] >= 0
        feature = choose_feature(gains, scores, params.criterion)
        if feature < 0:
            continue
        n = fill_avc(avc, rows, labels, weights, start, stop, feature, params, table, np.int64(-1), seen)
        categorical = params.categorical[feature]
        gain, score, n_branches, choices = best_split(avc, n, categorical, params)
        default = default_branch(avc, n, n_branches, categorical)
        records[at + FEATURE], records[at + CHOICES] = feature, choices
        figures[node * span], figures[node * span + 1] = gain, score
        if (n_nodes + n_branches) * WIDTH > len(records):
            records = enlarged(records, (n_nodes + n_branches) * WIDTH)
            figures = enlarged(figures, (n_nodes + n_branches) * span)
        if n_listed + 2 * n > len(listed):
            listed = enlarged(listed, n_listed + 2 * n)
        for place in range(n):
            value, branch = avc.bins[place], avc.branch[place]
            branch_of[value] = branch
            if categorical and branch != default:
                listed[n_listed], listed[n_listed + 1] = n_nodes + branch, value
                n_listed += 2
            elif not categorical and value != MISSING and (branch == 0 or records[at + HIGH] < 0):
                records[at + LOW + branch] = value

        for branch in range(n_branches):
            is_last = branch == n_branches - 1
            end = stop if is_last else gather_branch(rows, labels, weights, start, stop, feature, branch_of, branch)
            child = n_nodes * WIDTH
            records[child + PARENT], records[child + DEFAULT] = node, branch == default
            records[child + START], records[child + STOP] = start, end
            records[child + DEPTH] = records[at + DEPTH] + 1
            for label in range(n_classes):
                units = avc.groups[branch, label] / (params.row_weight * params.class_weights[label])
                figures[n_nodes * span + 2 + label] = (units if is_amount else np.rint(units)) * params.row_weight
            waiting[n_waiting] = n_nodes
            start, n_nodes, n_waiting = end, n_nodes + 1, n_waiting + 1
    return records[: n_nodes * WIDTH], figures[: n_nodes * span], listed[:n_listed]
