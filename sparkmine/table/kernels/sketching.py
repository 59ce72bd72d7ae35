"""A hash table of cells of nearby values. See `table.quantiles` for what it promises."""

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int64Array, kernel


@kernel
def in_order(bits: int) -> int:
    """Map a float's bits to an integer of the same order, and back."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@kernel
def insert(
    ranges: Int64Array,
    sums: FloatArray,
    state: Int64Array,
    lows: Int64Array,
    highs: Int64Array,
    weights: FloatArray,
    at: int,
    slots: np.ndarray,
    times: float,
) -> int:
    """Add ranges, given as bits of floats, so many `times`, from `at` on. Stop when the table is over a quarter full.

    Note each range's slot, or one past the last for NaN.
    `state` holds the number of cells, and how many low bits two values may differ in to share one.
    """
    mask, shift, cells = len(sums) - 1, state[1], state[0]
    while at < len(weights) and 4 * cells <= len(sums):
        slots[at] = len(sums)
        # The second test leaves out NaN.
        if weights[at] > 0 and lows[at] & 0x7FFFFFFFFFFFFFFF <= 0x7FF0000000000000:
            low, high = in_order(lows[at]), in_order(highs[at])
            slot = np.uint64(low >> shift) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40) & np.uint64(mask)
            while sums[slot] > 0 and ranges[slot, 0] >> shift != low >> shift:
                slot = (slot + np.uint64(1)) & np.uint64(mask)
            if sums[slot] == 0:
                ranges[slot, 0], ranges[slot, 1] = low, high
                cells += 1
            ranges[slot, 0], ranges[slot, 1] = min(low, ranges[slot, 0]), max(high, ranges[slot, 1])
            sums[slot] += weights[at] * times
            slots[at] = slot
        at += 1
    state[0] = cells
    return at


@kernel
def add_ranges(
    ranges: Int64Array,
    sums: FloatArray,
    state: Int64Array,
    lows: Int64Array,
    highs: Int64Array,
    weights: FloatArray,
    slots: np.ndarray,
) -> None:
    """Add ranges, and double the width of the cells whenever there are too many. That outdates the slots."""
    at = insert(ranges, sums, state, lows, highs, weights, np.int64(0), slots, 1.0)
    while 4 * state[0] > len(sums):
        old_lows, old_highs, old_sums = (np.empty(len(sums), np.int64), np.empty(len(sums), np.int64), sums.copy())
        for slot in range(len(sums)):
            old_lows[slot], old_highs[slot] = in_order(ranges[slot, 0]), in_order(ranges[slot, 1])
            sums[slot] = 0
        state[0], state[1] = 0, state[1] + 1
        # These are one more than the table takes, so at worst the last of them fills it again.
        insert(ranges, sums, state, old_lows, old_highs, old_sums, np.int64(0), np.empty(len(sums), slots.dtype), 1.0)
        at = insert(ranges, sums, state, lows, highs, weights, at, slots, 1.0)


@kernel
def used_cells(slots: np.ndarray, ranges: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Give the slots that occur, NaN's aside, and the bits of the least value in each."""
    seen = np.zeros(len(ranges) + 1, np.bool_)
    for slot in slots:
        seen[slot] = True
    used, lows, n = np.empty(len(ranges), np.int64), np.empty(len(ranges), np.int64), 0
    for slot in range(len(ranges)):
        used[n], lows[n] = slot, in_order(ranges[slot, 0])
        n += seen[slot]
    return used[:n], lows[:n]
