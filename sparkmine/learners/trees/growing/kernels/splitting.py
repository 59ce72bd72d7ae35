"""The best split of one AVC-set: the class counts of each value of one attribute at one node."""

import math
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, FloatArray, Int32Array, kernel
from sparkmine.learners.trees.growing.kernels.criteria import (
    CHI2,
    GAIN_RATIO,
    GINI,
    TIE,
    VARIANCE,
    branch_cost,
    log_chi2_tail,
    log_groupings,
)
from sparkmine.table.kernels.bins import FEW_CATEGORIES, MISSING

EVERY_SUBSET = 8
SMALL_CATEGORY = 10
_LOG_MERGE_LEVEL = math.log(0.05)


class GrowthParams(NamedTuple):
    """How to grow. Counts are whole units, `row_weight` rows each, so that their sums are exact."""

    criterion: int
    multiway: bool
    max_depth: int
    min_leaf: float
    min_gain: float
    leaf_cost: float
    """A node whose impurity is at most this could never pay for a split."""
    row_weight: float
    class_weights: FloatArray
    n_bins: Int32Array
    categorical: BoolArray
    tried_features: int = 0
    """For a forest, how many random features each node chooses from. 0 is all."""
    seed: int = 0


class Avc(NamedTuple):
    """An AVC-set over the bins that are present, in ascending order, and room to work on it.

    The last column of `counts` and `groups` holds the rows, to which class weights do not apply.
    """

    bins: Int32Array
    counts: FloatArray
    node: FloatArray
    branch: Int32Array
    groups: FloatArray
    group_of: Int32Array
    order: Int32Array
    keys: FloatArray
    sides: FloatArray


@kernel
def new_avc(most_bins: int, n_classes: int) -> Avc:
    size = most_bins + 1
    counts, groups = np.zeros((size, n_classes + 1)), np.zeros((size, n_classes + 1))
    sides = np.zeros((3, n_classes + 1))
    bins, branch = np.zeros(size, np.int32), np.zeros(size, np.int32)
    group_of, order = np.zeros(size, np.int32), np.zeros(size, np.int32)
    return Avc(bins, counts, np.zeros(n_classes), branch, groups, group_of, order, np.zeros(size), sides)


LEFT, RIGHT, WHOLE = range(3)


@kernel
def best_prefix(
    counts: FloatArray,
    order: Int32Array,
    n: int,
    alone: bool,
    sides: FloatArray,
    node: FloatArray,
    criterion: int,
    min_leaf: float,
) -> tuple[float, int]:
    """Add the rows of `order` to `sides[LEFT]` one by one, or try each `alone`. Give the least cost, and where."""
    last = len(node)
    best, best_at, tie = (
        np.inf,
        -1,
        TIE * (1.0 if criterion == CHI2 else sides[WHOLE, 1 if criterion == VARIANCE else last]),
    )
    for at in range(n):
        for label in range(last + 1):
            sides[LEFT, label] = counts[order[at], label] + (0.0 if alone else sides[LEFT, label])
            sides[RIGHT, label] = sides[WHOLE, label] - sides[LEFT, label]
        if min(sides[LEFT, last], sides[RIGHT, last]) >= min_leaf:
            cost = branch_cost(sides, np.int64(LEFT), criterion, node) + branch_cost(
                sides, np.int64(RIGHT), criterion, node
            )
            if cost < best - tie:
                best, best_at = cost, at
    return best, best_at


@kernel
def split_numbers(avc: Avc, n: int, params: GrowthParams, tie: float) -> None:
    """Cut between two bins, with the missing values on the right, or on the left if that is better."""
    counts, order, sides, branch = avc.counts, avc.order, avc.sides, avc.branch
    first = np.int64(avc.bins[0] == MISSING)
    for at in range(first, n):
        order[at - first] = at
    best = np.inf
    for missing_left in range(1 + first):
        for label in range(sides.shape[1]):
            sides[LEFT, label] = counts[0, label] * missing_left
        tried = n - 1 - missing_left
        cost, cut = best_prefix(
            counts, order, tried, np.bool_(False), sides, avc.node, params.criterion, params.min_leaf
        )
        if cost < best - tie:
            best = cost
            for at in range(n):
                branch[at] = at - first > cut if at >= first else not missing_left


@kernel
def sort_by_key(order: Int32Array, keys: FloatArray, n: int) -> None:
    """Shell-sort the numbers below n by their key, and by number among equals."""
    for at in range(n):
        order[at] = at
    gap = max(n // 3, 1)
    while gap > 0:
        for at in range(gap, n):
            moving, place = order[at], at
            while place >= gap and (keys[order[place - gap]], order[place - gap]) > (keys[moving], moving):
                order[place] = order[place - gap]
                place -= gap
            order[place] = moving
        gap = 0 if gap == 1 else max(gap // 3, 1)


@kernel
def pool_small(avc: Avc, n: int, least: float) -> int:
    """Make a group of each category, but one group of all those with under `least` rows. Count the groups."""
    counts, groups, last = avc.counts, avc.groups, len(avc.node)
    n_groups, pool = 0, -1
    for at in range(n):
        small = counts[at, last] < least
        group = pool if small and pool >= 0 else n_groups
        for label in range(last + 1):
            groups[group, label] = counts[at, label] + (groups[group, label] if group < n_groups else 0.0)
        pool = group if small else pool
        avc.group_of[at], n_groups = group, max(n_groups, group + 1)
    return n_groups


@kernel
def split_in_two(avc: Avc, n: int, params: GrowthParams, tie: float, optimism: float) -> int:
    """Choose a subset of the categories. Return how many choices that took. By chance alone, each gains `optimism`.

    With two classes, ordering by class share finds the best subset (Breiman and others, 1984). Among many
    rare categories that would fit noise, so those move together or one at a time.
    """
    groups, order, sides, node, branch, last = (avc.groups, avc.order, avc.sides, avc.node, avc.branch, len(avc.node))
    best, many, choices = np.inf, n > FEW_CATEGORIES, 0
    if many:
        for at in range(n):
            order[at] = at
        best, alone = best_prefix(avc.counts, order, n, np.bool_(True), sides, node, params.criterion, params.min_leaf)
        for at in range(n):
            branch[at] = at != alone
    n_groups = pool_small(avc, n, SMALL_CATEGORY if many else 0.0)
    # Ordering by the mean finds the best subset for an amount too (Fisher, 1958).
    one_order = last == 2 or params.criterion == VARIANCE
    exhaustive = not one_order and n <= EVERY_SUBSET
    for trial in range((1 << (n - 1)) - 1 if exhaustive else 1 if one_order else last):
        if not (exhaustive or one_order) and node[trial] == 0:
            continue
        for group in range(n_groups):
            if exhaustive:
                avc.keys[group] = 1 - ((trial + 1) >> group & 1)
            else:
                avc.keys[group] = groups[group, trial] / params.class_weights[trial] / groups[group, last]
        sort_by_key(order, avc.keys, n_groups)
        for label in range(last + 1):
            sides[LEFT, label] = 0
        cost, cut = best_prefix(
            groups, order, n_groups - 1, np.bool_(False), sides, node, params.criterion, params.min_leaf
        )
        # A category is chosen for being extreme, so it counts twice.
        free = 2 * min(cut, n_groups - 2 - cut) if many else 0
        if cost + free * optimism < best - tie:
            best, choices = cost + free * optimism, free
            for place in range(n_groups):
                avc.keys[order[place]] = place > cut
            for at in range(n):
                branch[at] = avc.keys[avc.group_of[at]] > 0
    return choices


@kernel
def log_p_of_pair(groups: FloatArray, one: int, other: int, last: int) -> float:
    """Test whether two groups have the same class shares."""
    first = second = statistic = 0.0
    freedom = -1
    for label in range(last):
        first, second = first + groups[one, label], second + groups[other, label]
    for label in range(last):
        both = groups[one, label] + groups[other, label]
        if both > 0:
            statistic += (groups[one, label] * second - groups[other, label] * first) ** 2 / (both * first * second)
            freedom += 1
    return log_chi2_tail(statistic, freedom) if freedom else 0.0


@kernel
def split_many_ways(avc: Avc, n: int, params: GrowthParams) -> None:
    """Give each category a branch.

    One that is too small, or that CHAID cannot tell from another, joins the most alike.
    """
    groups, branch, last = avc.groups, avc.branch, len(avc.node)
    n_groups = pool_small(avc, n, 0.0)
    for at in range(n):
        branch[at] = at
    while n_groups > 2:
        small = np.inf
        for group in range(n_groups):
            small = min(small, groups[group, last])
        if small >= params.min_leaf and params.criterion != CHI2:
            return
        best, kept, gone = -np.inf, 0, 0
        for one in range(n_groups):
            for other in range(one + 1, n_groups):
                if small >= params.min_leaf or min(groups[one, last], groups[other, last]) == small:
                    log_p = log_p_of_pair(groups, one, other, last)
                    if log_p > best + TIE:
                        best, kept, gone = log_p, one, other
        if small >= params.min_leaf and params.multiway and best <= _LOG_MERGE_LEVEL:
            return
        n_groups -= 1
        for label in range(last + 1):
            groups[kept, label] += groups[gone, label]
            for group in range(gone, n_groups):
                groups[group, label] = groups[group + 1, label]
        for at in range(n):
            branch[at] = kept if branch[at] == gone else branch[at] - (branch[at] > gone)


@kernel
def best_split(avc: Avc, n: int, categorical: bool, params: GrowthParams) -> tuple[float, float, int, int]:
    """Fill `avc.branch`, and `avc.groups` with the branches' counts. `avc.node` and `sides[WHOLE]` must be set.

    Return the gain a row (or -1 for no split), the score to rank features by, the number of branches, and
    the free choices made.
    """
    if n < 2:
        return -1.0, 0.0, 0, 0
    groups, sides, node, branch, criterion = avc.groups, avc.sides, avc.node, avc.branch, params.criterion
    last, weight, classes = len(node), 0.0, 0
    for label in range(last):
        weight, classes = weight + node[label], classes + (node[label] > 0)
    # For an amount, rounding errors follow the sum of squares.
    scale = 1.0 if criterion == CHI2 else node[1] if criterion == VARIANCE else weight
    whole = branch_cost(sides, np.int64(WHOLE), criterion, node)
    # About what one free choice gains on pure noise.
    optimism = (classes - 1) * (1 / weight if criterion == CHI2 else 0.72)
    optimism = whole / weight if criterion in (GINI, VARIANCE) else optimism
    for at in range(n):
        branch[at] = 0
    choices = 0
    if not categorical:
        split_numbers(avc, n, params, TIE * scale)
    elif n <= FEW_CATEGORIES and (params.multiway or criterion == CHI2):
        split_many_ways(avc, n, params)
    else:
        choices = split_in_two(avc, n, params, TIE * scale, optimism)

    n_branches = 0
    for at in range(n):
        n_branches = max(n_branches, branch[at] + 1)
    for group in range(n_branches):
        for label in range(last + 1):
            groups[group, label] = 0
    for at in range(n):
        for label in range(last + 1):
            groups[branch[at], label] += avc.counts[at, label]
    gain, information = whole, 0.0
    for group in range(n_branches):
        if groups[group, last] < params.min_leaf or n_branches < 2:
            return -1.0, 0.0, 0, 0
        gain -= branch_cost(groups, group, criterion, node)
        if criterion == GAIN_RATIO:
            share = 0.0
            for label in range(last):
                share += groups[group, label] / weight
            information -= share * math.log2(share)
    gain, score = max(gain / (weight if criterion == VARIANCE else scale), 0.0), (gain - choices * optimism) / scale
    if gain < params.min_gain:
        return -1.0, 0.0, 0, 0
    if criterion == GAIN_RATIO:
        score /= information
    elif criterion == CHI2:
        tries = math.log(n - 1) if not categorical or n > FEW_CATEGORIES else log_groupings(n, n_branches)
        score = -log_chi2_tail(score * weight, (n_branches - 1) * (classes - 1)) - tries
    return gain, score, n_branches, choices
