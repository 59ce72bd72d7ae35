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
    An empty slot has the range from 1 to 0.
    """
    mask, shift, cells, unused = np.uint64(len(sums) - 1), state[1], state[0], np.uint64(64.5 - np.log2(len(sums)))
    # A loop of its own, so that the next one knows each slot long before it needs it.
    for place in range(np.uint64(at), np.uint64(len(weights))):
        slots[place] = np.uint64(in_order(lows[place]) >> shift) * np.uint64(0x9E3779B97F4A7C15) >> unused
    while at < len(weights) and 4 * cells <= len(sums):
        place = np.uint64(at)
        low, high, slot, at = in_order(lows[place]), in_order(highs[place]), np.uint64(slots[place]), at + 1
        if (ranges[slot, 0] <= low) & (high <= ranges[slot, 1]):
            sums[slot] += weights[place] * times
        # The second test leaves out NaN.
        elif weights[place] > 0 and lows[place] & 0x7FFFFFFFFFFFFFFF <= 0x7FF0000000000000:
            while sums[slot] > 0 and ranges[slot, 0] >> shift != low >> shift:
                slot = (slot + np.uint64(1)) & mask
            if sums[slot] == 0:
                ranges[slot, 0], ranges[slot, 1] = low, high
                cells += 1
            ranges[slot, 0], ranges[slot, 1] = min(low, ranges[slot, 0]), max(high, ranges[slot, 1])
            sums[slot] += weights[place] * times
            slots[place] = slot
        else:
            slots[place] = len(sums)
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
            sums[slot], ranges[slot, 0], ranges[slot, 1] = 0, 1, 0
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
