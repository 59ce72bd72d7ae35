"""Count given itemsets in baskets, on vertical bitmaps (Zaki's ECLAT)."""

import numpy as np

from sparkmine.engine.compiling import Int64Array, kernel
from sparkmine.patterns.kernels.projection import count_common, full_masks, narrow, occurrences, project, to_columns
from sparkmine.patterns.kernels.rows import Rows

TILE = 4096


@kernel
def count_itemsets(baskets: Rows, itemsets: Rows, n_items: int) -> Int64Array:
    """Count the baskets that hold each itemset. It is fastest when the itemsets are in lexical order.

    Itemsets with one first item, the rarest, share bitmaps over that item's baskets alone. So the bitmaps
    are short on sparse data, and on dense data they are cut into tiles that stay in the cache.
    """
    offsets, items = itemsets.offsets, itemsets.items
    counts = np.zeros(len(offsets) - 1, np.int64)
    wanted, new_code = np.zeros(n_items, np.bool_), np.empty(n_items, np.int32)
    for item in range(n_items):
        new_code[item] = -1
    for row in range(len(counts)):
        wanted[items[offsets[row]]] = True
    starts, holders = occurrences(baskets, wanted)
    stop = 0
    while stop < len(counts):
        start, first = stop, np.int64(items[offsets[stop]])
        n_codes = longest = 0
        while stop < len(counts) and items[offsets[stop]] == first:
            longest = max(longest, offsets[stop + 1] - offsets[stop])
            for at in range(offsets[stop], offsets[stop + 1]):
                if new_code[items[at]] < 0:
                    new_code[items[at]] = n_codes
                    n_codes += 1
            stop += 1
        for tile in range(starts[first], starts[first + 1], TILE):
            rows = project(baskets, holders[tile : min(tile + TILE, starts[first + 1])], first, new_code)
            columns, powers = to_columns(rows, n_codes)
            masks = full_masks(longest, len(powers))
            depth = 0
            for row in range(start, stop):
                # The masks of the prefix that this itemset shares with the one before are still right.
                last, shared = offsets[row + 1] - offsets[row] - 1, 0
                while shared < min(depth, last) and items[offsets[row] + shared] == items[offsets[row - 1] + shared]:
                    shared += 1
                for at in range(shared, last):
                    narrow(masks, at + 1, columns, np.int64(new_code[items[offsets[row] + at]]))
                depth = last
                code = np.int64(new_code[items[offsets[row] + last]])
                counts[row] += count_common(masks, depth, columns, code, powers)
        for at in range(offsets[start], offsets[stop]):
            new_code[items[at]] = -1
    return counts
