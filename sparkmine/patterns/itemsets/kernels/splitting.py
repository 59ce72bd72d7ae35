"""Split itemsets into the two sides of candidate rules."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int64Array, kernel
from sparkmine.engine.kernels.hashing import mix
from sparkmine.patterns.fpgrowth.kernels.expansion import next_choice
from sparkmine.patterns.kernels.rows import Rows, concat, row_hashes, take

BATCH = 1 << 17


class Rules(NamedTuple):
    """The weights of each side are that side's own counts."""

    antecedents: Rows
    consequents: Rows
    counts: Int64Array


class Sides(NamedTuple):
    """Which items may stand on each side, and how many on the right."""

    left: BoolArray
    right: BoolArray
    most_right: int


def any_sides(n_items: int, most_right: int) -> Sides:
    return Sides(np.ones(n_items, np.bool_), np.ones(n_items, np.bool_), most_right)


def take_rules(rules: Rules, picks: Int64Array) -> Rules:
    return Rules(take(rules.antecedents, picks), take(rules.consequents, picks), rules.counts[picks])


def concat_rules(blocks: Iterable[Rules]) -> Rules:
    held = list(blocks)
    counts = np.concatenate([np.zeros(0, np.int64), *(rules.counts for rules in held)])
    return Rules(concat(r.antecedents for r in held), concat(r.consequents for r in held), counts)


def candidate_rules(itemsets: Rows, sides: Sides, part: int = 0, parts: int = 1) -> Iterator[Rules]:
    """Yield the rules whose antecedent falls in one slice, in batches. The sides' counts are left 0."""
    longest = int(np.diff(itemsets.offsets).max(initial=0))
    # The kernel resumes from these: the current row and consequent length, and the consequent's positions in the row.
    cursor, choice = np.zeros(2, np.int64), np.zeros(longest, np.int32)
    hashes = row_hashes(itemsets)
    while cursor[0] < len(itemsets.weights):
        yield split(itemsets, hashes, sides, part, parts, cursor, choice)


@kernel
def split(
    itemsets: Rows, hashes: np.ndarray, sides: Sides, part: int, parts: int, cursor: Int64Array, choice: np.ndarray
) -> Rules:
    offsets, items = itemsets.offsets, itemsets.items
    left_offsets, right_offsets = np.zeros(BATCH + 1, np.int32), np.zeros(BATCH + 1, np.int32)
    left, right = np.empty(8 * BATCH + len(choice), np.int32), np.empty(8 * BATCH + len(choice), np.int32)
    counts = np.empty(BATCH, np.int64)
    row, size = cursor[0], cursor[1]
    made = n_left = n_right = 0
    while row < len(hashes) and made < BATCH and n_left + n_right < 8 * BATCH:
        start = offsets[row]
        length = np.int64(offsets[row + 1] - start)
        if not next_choice(choice, size, length):
            size += 1
            if size > min(sides.most_right, length - 1):
                row, size = row + 1, 0
                continue
            for at in range(size):
                choice[at] = at
        word, allowed = hashes[row], True
        for at in range(size):
            word -= mix(np.int64(items[start + choice[at]]))
            allowed &= sides.right[items[start + choice[at]]]
        if not allowed or (parts > 1 and np.int64(word >> np.uint64(33)) % parts != part):
            continue
        chosen = 0
        for at in range(length):
            if chosen < size and choice[chosen] == at:
                right[n_right + chosen] = items[start + at]
                chosen += 1
            else:
                left[n_left + at - chosen] = items[start + at]
                allowed &= sides.left[items[start + at]]
        if allowed:
            n_left, n_right = n_left + length - size, n_right + size
            counts[made] = itemsets.weights[row]
            made += 1
            left_offsets[made], right_offsets[made] = n_left, n_right
    cursor[0], cursor[1] = row, size
    return Rules(
        Rows(left_offsets[: made + 1], left[:n_left], np.zeros(made, np.int64)),
        Rows(right_offsets[: made + 1], right[:n_right], np.zeros(made, np.int64)),
        counts[:made],
    )
