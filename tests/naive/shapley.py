"""Shapley values from their definition: every subset of the features."""

from itertools import combinations
from math import factorial


def expected(tree, known, node=0):
    """Follow the row where a split's feature is known, and otherwise weigh all branches by their training rows."""
    children, feature, cover, value, taken = tree
    if not children[node]:
        return value[node]
    if feature[node] in known:
        return expected(tree, known, taken[node])
    return sum(cover[child] / cover[node] * expected(tree, known, child) for child in children[node])


def shapley_values(worth, n):
    def share(size):
        return factorial(size) * factorial(n - size - 1) / factorial(n)

    return [
        sum(
            share(size) * (worth({*known, feature}) - worth({*known}))
            for size in range(n)
            for known in combinations(set(range(n)) - {feature}, size)
        )
        for feature in range(n)
    ]
