"""Interest measures of a rule A => C, from its two-by-two table of baskets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# Lazy, so that checking options does not wait for numba.
lazy from sparkmine.patterns.kernels.fisher import fisher_p

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Contingency:
    """Numbers of baskets: with both sides, with A, with C, and in all. Floats hold them exactly."""

    both: Floats
    a: Floats
    c: Floats
    n: Floats

    @cached_property
    def excess(self) -> Floats:
        """n * both - a * c. At billions of baskets the products agree in all the digits that a float has."""
        both, a, c, n = (counts.astype(np.int64) for counts in (self.both, self.a, self.c, self.n))
        rough = self.n * self.both - self.a * self.c
        # Integer products may overflow, but their difference is exact whenever it fits.
        return np.where(np.abs(rough) < 2.0**62, n * both - a * c, rough)


def _ratio(top: Floats, bottom: Floats, when_undefined: float) -> Floats:
    """Divide. Something over zero is infinite, and zero over zero takes the value for independence."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((top == 0) & (bottom == 0), when_undefined, top / bottom)


def _fisher_p(table: Contingency) -> Floats:
    """A lambda would travel to the tasks with its globals, and a lazy import cannot be pickled."""
    return fisher_p(table.both, table.a, table.c, table.n)


Measure = Callable[[Contingency], Floats]

STANDARD: dict[str, Measure] = {
    "support": lambda t: t.both / t.n,
    "confidence": lambda t: t.both / t.a,
    "lift": lambda t: (t.both * t.n) / (t.a * t.c),
}

MEASURES: dict[str, Measure] = {
    "leverage": lambda t: t.excess / t.n**2,
    "conviction": lambda t: _ratio(t.a * (t.n - t.c), t.n * (t.a - t.both), 1),
    "chi2": lambda t: _ratio(t.n * t.excess**2, t.a * t.c * (t.n - t.a) * (t.n - t.c), 0),
    "fisher_p": _fisher_p,
    "odds_ratio": lambda t: _ratio(t.both * (t.n - t.a - t.c + t.both), (t.a - t.both) * (t.c - t.both), 1),
    "jaccard": lambda t: t.both / (t.a + t.c - t.both),
    "zhang": lambda t: _ratio(t.excess, np.maximum(t.both * (t.n - t.a), t.a * (t.c - t.both)), 0),
    "all_confidence": lambda t: t.both / np.maximum(t.a, t.c),
    "max_confidence": lambda t: t.both / np.minimum(t.a, t.c),
    "kulczynski": lambda t: (t.both / t.a + t.both / t.c) / 2,
    "cosine": lambda t: t.both / np.sqrt(t.a * t.c),
    "imbalance_ratio": lambda t: np.abs(t.a - t.c) / (t.a + t.c - t.both),
}
