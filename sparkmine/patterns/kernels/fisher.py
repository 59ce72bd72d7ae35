"""Fisher's exact test, by Loader's (2000) saddle-point form of the binomial.

Differences of log-gamma values lose six digits at a billion baskets. This form loses none.
"""

import math

import numpy as np

from sparkmine.engine.compiling import FloatArray, kernel

_LOG_TWO_PI = math.log(2 * math.pi)


@kernel
def stirling_error(n: float) -> float:
    """log(n!) less Stirling's approximation of it."""
    if n < 30:
        return math.lgamma(n + 1) - (n + 0.5) * math.log(n) + n - _LOG_TWO_PI / 2
    square = 1 / (n * n)
    return (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) / n


@kernel
def deviance(x: float, mean: float) -> float:
    """x log(x / mean) + mean - x, by its series where the terms would cancel."""
    if x == 0:
        return mean
    ratio = (x - mean) / (x + mean)
    if abs(ratio) >= 0.1:
        return x * math.log(x / mean) + mean - x
    total, term = (x - mean) * ratio, 2 * x * ratio
    for step in range(1, 9):
        term *= ratio * ratio
        total += term / (2 * step + 1)
    return total


@kernel
def log_binomial(x: float, n: float, p: float, q: float) -> float:
    spread = -deviance(x, n * p) - deviance(n - x, n * q)
    if x == 0 or x == n:
        return spread
    errors = stirling_error(n) - stirling_error(x) - stirling_error(n - x)
    return spread + errors - (_LOG_TWO_PI + math.log(x * (n - x) / n)) / 2


@kernel
def upper_tail(x: float, a: float, c: float, n: float) -> float:
    """The chance that a of n baskets share x or more with c others, for x above the mean."""
    p, q = a / n, (n - a) / n
    log_first = log_binomial(x, c, p, q) + log_binomial(a - x, n - c, p, q) - log_binomial(a, n, p, q)
    total = term = 1.0
    while term > 1e-17 * total:
        term *= (a - x) * (c - x) / ((x + 1) * (n - a - c + x + 1))
        total += term
        x += 1
    return math.exp(log_first + math.log(total))


@kernel
def fisher_p(both: FloatArray, a: FloatArray, c: FloatArray, n: FloatArray) -> FloatArray:
    chances = np.empty(len(both))
    for at in range(len(both)):
        if both[at] <= max(0.0, a[at] + c[at] - n[at]):
            chances[at] = 1.0
        elif both[at] * n[at] > a[at] * c[at]:
            chances[at] = upper_tail(both[at], a[at], c[at], n[at])
        else:
            # Fewer than `both` of A's baskets hold C just when more than a - both of them lack it.
            chances[at] = 1 - upper_tail(a[at] - both[at] + 1, a[at], n[at] - c[at], n[at])
    return chances
