"""A decision tree that tries every split of lists of rows. A row is (values, label); None is missing."""

import math
from collections import Counter
from itertools import combinations

from scipy import special, stats

TIE = 1e-9


def classes_of(rows):
    return Counter(label for _, label in rows)


def entropy(counts):
    return -sum(count / sum(counts) * math.log2(count / sum(counts)) for count in counts if count)


def gini(counts):
    return 1 - sum((count / sum(counts)) ** 2 for count in counts)


def chi2_test(groups):
    """Give the statistic and the log of its p-value."""
    labels = sorted({label for group in groups for _, label in group})
    if len(labels) < 2:
        return 0.0, 0.0
    table = [[classes_of(group)[label] for label in labels] for group in groups]
    statistic, _, freedom, _ = stats.chi2_contingency(table, correction=False)
    return statistic, stats.chi2.logsf(statistic, freedom)


def gain_of(groups, criterion):
    rows = [row for group in groups for row in group]
    if criterion == "chi2":
        return chi2_test(groups)[0] / len(rows)
    impurity = gini if criterion == "gini" else entropy
    after = sum(len(group) * impurity(classes_of(group).values()) for group in groups)
    return impurity(classes_of(rows).values()) - after / len(rows)


def numeric_splits(rows, feature):
    missing, values = (
        [row for row in rows if row[0][feature] is None],
        sorted({row[0][feature] for row in rows} - {None}),
    )
    for missing_left in (False, True)[: 1 + bool(missing)]:
        for value in values:
            left = [row for row in rows if row[0][feature] is not None and row[0][feature] <= value]
            right = [row for row in rows if row[0][feature] is not None and row[0][feature] > value]
            yield [left + missing, right] if missing_left else [left, right + missing]


def by_category(rows, feature):
    values = sorted({row[0][feature] for row in rows}, key=lambda value: (value is not None, value))
    return [[row for row in rows if row[0][feature] == value] for value in values]


def subsets(groups):
    for size in range(1, len(groups)):
        for left in combinations(range(len(groups) - 1), size):
            yield [
                [row for n, group in enumerate(groups) if (n in left) == side for row in group]
                for side in (True, False)
            ]


def chaid_merged(groups, multiway):
    while len(groups) > 2:
        pairs = list(combinations(range(len(groups)), 2))
        log_p = [chi2_test([groups[one], groups[other]])[1] for one, other in pairs]
        if multiway and max(log_p) <= math.log(0.05):
            break
        one, other = next(pair for pair, value in zip(pairs, log_p, strict=True) if value > max(log_p) - TIE)
        groups = [group + groups[other] if n == one else group for n, group in enumerate(groups) if n != other]
    return groups


def scored_splits(rows, feature, categorical, criterion, multiway, min_leaf):
    """List the best splits of one feature, which tie, as (gain, score, groups)."""
    groups = by_category(rows, feature)
    if not categorical:
        splits = numeric_splits(rows, feature)
    elif criterion == "chi2":
        splits = [chaid_merged(groups, multiway)]
    else:
        splits = [groups] if multiway else subsets(groups)
    gains = [
        (gain_of(split, criterion), split) for split in splits if len(split) > 1 and min(map(len, split)) >= min_leaf
    ]
    scored = []
    for gain, split in gains:
        if gain > max(each for each, _ in gains) - TIE:
            score = gain / entropy([len(group) for group in split]) if criterion == "gain_ratio" else gain
            if criterion == "chi2":
                tries = special.stirling2(len(groups), len(split), exact=True) if categorical else len(groups) - 1
                score = -chi2_test(split)[1] - math.log(tries)
            scored.append((gain, score, split))
    return scored


def grow(rows, categorical, criterion, multiway, max_depth, min_leaf=1):
    """Give the tree as (class counts, feature, set of subtrees), and whether one feature's best splits ever tied."""
    counts, best, tied = tuple(sorted(classes_of(rows).items())), None, False
    if max_depth and len(counts) > 1:
        found = {n: scored_splits(rows, n, flag, criterion, multiway, min_leaf) for n, flag in enumerate(categorical)}
        found = {n: splits for n, splits in found.items() if splits}
        least = (
            sum(splits[0][0] for splits in found.values()) / len(found) if found and criterion == "gain_ratio" else 0
        )
        for feature, splits in found.items():
            if splits[0][0] >= least - TIE and (best is None or splits[0][1] > found[best][0][1] + TIE):
                best = feature
        tied = any(
            categorical[n] and len(splits) > 1 for n, splits in found.items() if n == best or criterion == "gain_ratio"
        )
    if best is None:
        return (counts, None, ()), False
    below = [grow(group, categorical, criterion, multiway, max_depth - 1, min_leaf) for group in found[best][0][2]]
    return (counts, best, tuple(sorted((tree for tree, _ in below), key=repr))), tied or any(flag for _, flag in below)
