"""Find the largest p-value that stays significant after correction, without sorting all the rules."""

from collections.abc import Iterator

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.summing import sum_over_tasks

DRIVER_P_VALUES = 4_000_000
# The top bits of a float order it like its value, so they make bins of equal relative width.
_DROPPED_BITS = 43
_BINS = (int(np.float64(1).view(np.int64)) >> _DROPPED_BITS) + 1


def largest_significant(p_values: Blocks[FloatArray], tested: int, level: float, correction: str) -> float:
    """Return the p-value up to which rules are kept, or -1 if none is."""
    if correction == "none":
        return level
    low, high, settled = 0.0, level, 0
    if tested > DRIVER_P_VALUES:
        low, high, settled = _undecided_range(p_values, tested, level, correction)
    parts = p_values.map(lambda p: np.unique(p[(p >= low) & (p <= high)], return_counts=True)).collect()
    values = np.concatenate([np.zeros(0), *(part[0] for part in parts)])
    copies = np.concatenate([np.zeros(0, np.int64), *(part[1] for part in parts)])
    values, number = np.unique(values, return_inverse=True)
    kept = _count_kept(values, np.bincount(number, copies).astype(np.int64), settled, tested, level, correction)
    return float(values[kept - 1] if kept else np.nextafter(low, -1))


def _count_kept(
    values: FloatArray, copies: Int64Array, settled: int, tested: int, level: float, correction: str
) -> int:
    """Count how many of the ascending values are significant, given that `settled` smaller ones are."""
    up_to = settled + np.cumsum(copies)
    if correction == "holm":
        failing = np.flatnonzero(values * (tested - up_to + copies) > level)
        return int(failing[0]) if len(failing) else len(values)
    passing = np.flatnonzero(values * tested <= level * up_to)
    return int(passing[-1]) + 1 if len(passing) else 0


def _undecided_range(
    p_values: Blocks[FloatArray], tested: int, level: float, correction: str
) -> tuple[float, float, int]:
    """Bracket the cut from a histogram, by putting each bin's values at its top and then at its bottom."""

    def histogram(blocks: Iterator[FloatArray]) -> np.ndarray:
        counts = np.zeros(_BINS, np.int64)
        for p in blocks:
            np.add.at(counts, p.view(np.int64) >> _DROPPED_BITS, 1)
        return counts

    counts = sum_over_tasks(p_values, histogram, _BINS)
    bins = np.flatnonzero(counts)
    bottoms, tops = ((edge << _DROPPED_BITS).view(np.float64) for edge in (bins, bins + 1))
    surely, possibly = (_count_kept(edge, counts[bins], 0, tested, level, correction) for edge in (tops, bottoms))
    low = float(tops[surely - 1]) if surely else 0.0
    return low, float(tops[possibly - 1]) if possibly else 0.0, int(counts[bins[:surely]].sum())
