"""List the itemsets that a row with perfect extensions stands for."""

from collections.abc import Iterator

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, kernel
from sparkmine.engine.kernels.arrays import sort_range
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.kernels.limits import UNBOUNDED


@kernel
def count_expanded(rows: Rows, optional: Int32Array, min_length: int, max_length: int) -> FloatArray:
    """Count what `expand` would list for each row, without listing it."""
    totals = np.zeros(len(optional))
    for row in range(len(optional)):
        fixed = rows.offsets[row + 1] - rows.offsets[row] - optional[row]
        ways = 1.0
        for chosen in range(min(optional[row], max_length - fixed) + 1):
            if fixed + chosen >= min_length:
                totals[row] = min(totals[row] + ways, UNBOUNDED)
            ways = ways * (optional[row] - chosen) / (chosen + 1)
    return totals


@kernel
def next_choice(choice: Int32Array, size: int, out_of: int) -> bool:
    """Step to the next ascending choice of `size` numbers below `out_of`. False after the last one."""
    at = size - 1
    while at >= 0 and choice[at] == out_of - size + at:
        at -= 1
    if at < 0:
        return False
    choice[at] += 1
    for later in range(at + 1, size):
        choice[later] = choice[later - 1] + 1
    return True


@kernel
def expand(rows: Rows, optional: Int32Array, min_length: int, max_length: int, batch: int) -> Iterator[Rows]:
    """Yield each row's fixed items with every subset of its last, optional ones, sorted, in batches."""
    starts, source = rows.offsets, rows.items
    longest = 0
    for row in range(len(optional)):
        longest = max(longest, starts[row + 1] - starts[row])
    choice = np.empty(longest, np.int32)
    offsets, items = np.zeros(batch + 1, np.int32), np.empty(12 * batch + longest, np.int32)
    counts = np.empty(batch, np.int64)
    n_out = end = 0
    for row in range(len(optional)):
        start, stop = np.int64(starts[row]), np.int64(starts[row + 1])
        middle = stop - optional[row]
        sort_range(source, start, middle)
        sort_range(source, middle, stop)
        for size in range(max(0, min_length - middle + start), min(stop - middle, max_length - middle + start) + 1):
            for at in range(size):
                choice[at] = at
            more = True
            while more:
                fixed, chosen = start, 0
                while fixed < middle or chosen < size:
                    if chosen == size or (fixed < middle and source[fixed] < source[middle + choice[chosen]]):
                        items[end] = source[fixed]
                        fixed += 1
                    else:
                        items[end] = source[middle + choice[chosen]]
                        chosen += 1
                    end += 1
                counts[n_out] = rows.weights[row]
                n_out += 1
                offsets[n_out] = end
                if n_out == batch or end > 12 * batch:
                    yield Rows(offsets[: n_out + 1].copy(), items[:end].copy(), counts[:n_out].copy())
                    n_out = end = 0
                more = next_choice(choice, size, stop - middle)
    if n_out:
        yield Rows(offsets[: n_out + 1], items[:end], counts[:n_out])
