"""The split criteria, each a small function of class counts, or of the totals of an amount."""

import math

import numpy as np

from sparkmine.engine.compiling import FloatArray, inlined_kernel, kernel

GINI, ENTROPY, GAIN_RATIO, CHI2, VARIANCE = range(5)
TIE = 1e-10
"""Scores closer than this are equal, and the first wins. Rounding then never decides a split."""


def impurities(counts: FloatArray, criterion: int) -> FloatArray:
    """Give what pruning counts for each node: its Gini impurity or its variance, times its weight."""
    totals = counts.sum(axis=1)
    if criterion != VARIANCE:
        return totals - (counts**2).sum(axis=1) / totals
    squares = counts[:, 1] - counts[:, 0] ** 2 / totals
    return np.where(squares > TIE * counts[:, 1], squares, 0)


@inlined_kernel
def branch_cost(counts: FloatArray, row: int, criterion: int, node: FloatArray) -> float:
    """Give the cost of a branch with `counts[row]`. A split gains its node's cost less its branches'.

    Gini, entropy and variance are times the weight. For chi2 the gain is the statistic over the node's weight.
    """
    total = terms = 0.0
    if criterion == VARIANCE:
        total = counts[row, 0] + counts[row, 1] + counts[row, 2]
        return counts[row, 1] - counts[row, 0] ** 2 / total if total > 0 else 0.0
    for label in range(len(node)):
        count = counts[row, label]
        total += count
        if criterion == GINI:
            terms += count * count
        elif count > 0:
            terms += count * count / node[label] if criterion == CHI2 else count * math.log2(count)
    if total <= 0:
        return 0.0
    if criterion == GINI:
        return total - terms / total
    return -terms / total if criterion == CHI2 else total * math.log2(total) - terms


@kernel
def log_chi2_tail(statistic: float, freedom: int) -> float:
    """The log of a chi-squared p-value, which stays finite where the p-value itself would be 0."""
    half = statistic / 2
    if half <= 0:
        return 0.0
    total, power = -np.inf, 0.0
    if freedom % 2:
        power = 0.5
        far = -half - math.log(math.pi * half) / 2 + math.log1p(-0.5 / max(half, 1.0))
        total = math.log(math.erfc(math.sqrt(half))) if half < 600 else far
    while power < freedom / 2:
        total = np.logaddexp(total, power * math.log(half) - half - math.lgamma(power + 1))
        power += 1
    return min(total, 0.0)


@kernel
def log_groupings(categories: int, groups: int) -> float:
    """The log of the ways to merge categories into groups: CHAID's Bonferroni factor."""
    if categories > 60:
        return (categories - 1) * math.log(groups)
    ways = np.zeros(groups + 1)
    ways[0] = 1
    for _ in range(categories):
        for group in range(groups, 0, -1):
            ways[group] = group * ways[group] + ways[group - 1]
        ways[0] = 0
    return math.log(ways[groups])


@kernel
def choose_feature(gains: FloatArray, scores: FloatArray, criterion: int) -> int:
    """Pick the best score, or -1. A negative gain marks a feature that cannot split."""
    total, able = 0.0, 0
    for gain in gains:
        total += max(gain, 0.0)
        able += gain >= 0
    # As in C4.5, a high ratio counts only with at least the mean gain: a tiny branch has both low.
    least = max(0.0, total / max(able, 1) - TIE) if criterion == GAIN_RATIO else 0.0
    best = -1
    for feature in range(len(gains)):
        if gains[feature] >= least and (best < 0 or scores[feature] > scores[best] + TIE * (1 + abs(scores[best]))):
            best = feature
    return best
