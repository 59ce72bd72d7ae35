"""FP-growth on one shard of the baskets.

An itemset is grown from its first item, by later items only, so a shard finds the itemsets that start with
the codes it owns. A conditional FP-tree is kept as its distinct paths, each with a count: as rows of items
while they are many and sparse, and as columns of bits from there down. For closed and maximal sets the paths
keep the earlier items too: if one of those is in all of a node's baskets, nothing below the node is closed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array, WordArray, kernel
from sparkmine.engine.kernels.arrays import enlarged
from sparkmine.patterns.kernels.projection import (
    count_common,
    frequent_beside,
    full_masks,
    narrow,
    occurrences,
    project,
    to_columns,
)
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.search.kernels.limits import ALL, MAXIMAL, Limits, SearchSpace, related


class Conditional(NamedTuple):
    """A node's conditional baskets, in codes of their own: rows and occurrence lists, or bit columns."""

    item: Int32Array
    rows: Rows
    starts: Int32Array
    holders: Int32Array
    columns: WordArray
    powers: WordArray
    masks: WordArray


# What the search remembers of each level of its stack. The level's candidates lie at START..END of one
# buffer; those from GROWABLE up may extend it, and are taken from NEXT down.
START, GROWABLE, NEXT, END, N_PATH, N_PERFECT, VALUE, MASK = range(8)


@kernel
def as_lists(item: Int32Array, rows: Rows, wanted: BoolArray) -> Conditional:
    starts, holders = occurrences(rows, wanted)
    none = np.zeros((0, 0), np.uint64)
    return Conditional(item, rows, starts, holders, none, np.empty(0, np.uint64), none)


@kernel
def condition(
    parent: Conditional, pick: int, lowest: int, codes: Int32Array, new_code: Int32Array, kind: int
) -> Conditional:
    """Make the baskets of `pick` over the given codes, and renumber those, in place, from 0."""
    item = np.empty(len(codes), np.int32)
    for at in range(len(codes)):
        new_code[codes[at]] = at
        item[at] = parent.item[codes[at]]
    rows = project(parent.rows, parent.holders[parent.starts[pick] : parent.starts[pick + 1]], lowest, new_code)
    wanted = np.empty(len(codes), np.bool_)
    for at in range(len(codes)):
        new_code[codes[at]] = -1
        codes[at] = at
        wanted[at] = True
    density = len(rows.items) / (1 + len(rows.weights) * len(codes))
    # Bits pay for few rows. Many dense rows merge into few at the next level, unless they keep their earlier items.
    if (density > 0.04 and len(rows.weights) <= 4096) or (density > 0.15 and kind != ALL):
        columns, powers = to_columns(rows, len(codes))
        masks = full_masks(len(codes) + 2, len(powers))
        return Conditional(item, rows, parent.starts, parent.holders, columns, powers, masks)
    return as_lists(item, rows, wanted)


@kernel
def sort_by_count(codes: Int32Array, counts: Int64Array, start: int, stop: int) -> None:
    """Put the rarest candidates first: the first has the most extensions, so it should have the fewest baskets."""
    for at in range(start + 1, stop):
        code, count, place = codes[at], counts[at], at
        while place > start and counts[place - 1] > count:
            codes[place], counts[place] = codes[place - 1], counts[place - 1]
            place -= 1
        codes[place], counts[place] = code, count


@kernel
def grow(
    baskets: Rows, owned: BoolArray, space: SearchSpace, limits: Limits, strip: bool, bar: Int64Array, batch: int
) -> Iterator[tuple[Rows, Int32Array]]:
    """Yield, in batches, the itemsets that start with an owned code. Their items are not sorted.

    With `strip`, the second array says how many of each row's last items are perfect extensions: they are
    in all of its baskets, so the row stands for one itemset for each subset of them.

    `bar[segment]` is the count and length of the k-th best itemset so far, for `top_k`. An itemset
    needs a higher count, or that count and no greater length. The caller may raise the bar between batches.
    """
    kind, values, ancestors = limits.kind, limits.values, limits.ancestors
    n_codes, deepest, longest_prefix = len(owned), 3, 0
    for row in range(len(baskets.weights)):
        deepest = max(deepest, 3 + baskets.offsets[row + 1] - baskets.offsets[row])
    for row in range(len(space.prefixes.weights)):
        longest_prefix = max(longest_prefix, space.prefixes.offsets[row + 1] - space.prefixes.offsets[row])
    deepest += longest_prefix
    path, perfect = np.empty(deepest, np.int32), np.empty(deepest, np.int32)
    levels = np.zeros((deepest, 8), np.int64)
    tally, new_code = np.zeros(n_codes, np.int64), np.empty(n_codes, np.int32)
    codes, counts = np.empty(2 * n_codes + 1, np.int32), np.empty(2 * n_codes + 1, np.int64)
    for code in range(n_codes):
        new_code[code] = -1
        codes[levels[0, END]], counts[levels[0, END]] = code, space.baskets[code]
        levels[0, END] += owned[code]
    levels[0, NEXT] = levels[0, END]

    out_offsets, out_items = np.zeros(batch + 1, np.int32), np.empty(12 * batch + deepest, np.int32)
    out_counts, out_optional = np.empty(batch, np.int64), np.empty(batch, np.int32)
    stack = [as_lists(space.item, baskets, owned)]
    item, columns, powers, masks = stack[0].item, stack[0].columns, stack[0].powers, stack[0].masks
    level = n_out = min_count = segment = 0
    while True:
        if level < 0 or n_out == batch or out_offsets[n_out] > 12 * batch:
            found = Rows(out_offsets[: n_out + 1], out_items[: out_offsets[n_out]], out_counts[:n_out])
            yield found, out_optional[:n_out]
            n_out = 0
            if level < 0:
                return
        if levels[level, NEXT] == levels[level, GROWABLE]:
            if level > 0 and levels[level, MASK] == 0:
                stack.pop()
                item, columns = stack[-1].item, stack[-1].columns
            level -= 1
            continue

        # Extend the level's itemset by its next candidate.
        levels[level, NEXT] -= 1
        at = levels[level, NEXT]
        pick, count = np.int64(codes[at]), counts[at]
        n_path, n_perfect, value = levels[level, N_PATH], levels[level, N_PERFECT], levels[level, VALUE]
        if level == 0:
            min_count, segment, problem = space.min_count[pick], space.segment[pick], space.problem[pick]
            for place in range(space.prefixes.offsets[problem], space.prefixes.offsets[problem + 1]):
                path[n_path] = space.prefixes.items[place]
                value += values[path[n_path]]
                n_path += 1
            if related(ancestors, item[pick], path, n_path):
                continue
        path[n_path] = item[pick]
        value += values[item[pick]]
        n_path += 1
        needed = max(min_count, bar[segment, 0])
        longest = limits.max_length if count > bar[segment, 0] else min(limits.max_length, bar[segment, 1])
        length = n_path if kind == ALL else n_path + n_perfect
        if count < needed or length > longest or value > limits.max_value:
            continue

        # Count the other candidates in its baskets.
        start = levels[level, END]
        if start + len(item) >= len(codes):
            codes, counts = enlarged(codes, start + len(item)), enlarged(counts, start + len(item))
        frequent = min_count if kind == MAXIMAL else needed
        lowest = pick + 1 if kind == ALL else 0
        mask, in_bits = levels[level, MASK] + 1, len(columns) > 0
        growable = end = start
        covered = False
        if kind == ALL and length == longest:
            pass
        elif in_bits:
            narrow(masks, mask, columns, pick)
            for other in range(at + 1 if kind == ALL else levels[level, START], levels[level, END]):
                if other != at:
                    common = count_common(masks, mask, columns, np.int64(codes[other]), powers)
                    if other < at and common == count:
                        covered = True
                        break
                    codes[end], counts[end] = codes[other], common
                    end += common >= frequent
                    growable = end if other < at else growable
        else:
            top = stack[-1]
            holders = top.holders[top.starts[pick] : top.starts[pick + 1]]
            beside = frequent_beside(top.rows, holders, lowest, frequent, tally, codes[start:], counts[start:])
            for other in range(start, start + beside):
                code = codes[other]
                covered |= code < pick and counts[other] == count
                codes[end], counts[end] = code, counts[other]
                end += code != pick
                growable = end if code < pick else growable
        if covered:
            continue

        # Set the perfect extensions aside, and drop the candidates that the limits rule out.
        stop, end, value_left = end, growable, 0
        for other in range(growable, stop):
            extension = item[codes[other]]
            if counts[other] == count and (strip or kind != ALL):
                perfect[n_perfect] = extension
                value += values[extension]
                n_perfect += 1
            elif kind != ALL or (
                value + values[extension] <= limits.max_value
                and not (ancestors.shape[1] and related(ancestors, extension, path, n_path))
            ):
                codes[end], counts[end] = codes[other], counts[other]
                value_left += values[extension]
                end += 1
        if n_path + n_perfect + end - growable < limits.min_length or value + value_left < limits.min_value:
            continue

        wanted = kind != MAXIMAL or end == start
        if kind == MAXIMAL and in_bits and end > growable:
            # If all the candidates are frequent together, that set is the only maximal one of the branch.
            last, together = mask, count
            while together >= min_count and last - mask < end - growable:
                code = codes[growable + last - mask]
                together = count_common(masks, last, columns, np.int64(code), powers)
                last += 1
                narrow(masks, last, columns, np.int64(code))
            if together >= min_count:
                wanted, count, value = together >= needed, together, value + value_left
                for other in range(start, growable):
                    if count_common(masks, last, columns, np.int64(codes[other]), powers) >= min_count:
                        wanted = False
                        break
                for other in range(growable, end):
                    perfect[n_perfect] = item[codes[other]]
                    n_perfect += 1
                end = growable
        length = n_path if kind == ALL else n_path + n_perfect
        if length > longest or value > limits.max_value:
            continue
        if wanted and n_path + n_perfect >= limits.min_length and value >= limits.min_value:
            place = out_offsets[n_out]
            for other in range(n_path):
                out_items[place + other] = path[other]
            for other in range(n_perfect):
                out_items[place + n_path + other] = perfect[other]
            out_counts[n_out], out_optional[n_out] = count, n_path + n_perfect - length
            n_out += 1
            out_offsets[n_out] = place + n_path + n_perfect
        if end == growable or length == longest:
            continue

        # Descend.
        if not in_bits:
            top = condition(stack[-1], pick, lowest, codes[start:end], new_code, kind)
            stack.append(top)
            item, columns, powers, masks, mask = top.item, top.columns, top.powers, top.masks, 0
        if len(columns):
            sort_by_count(codes, counts, growable, end)
        level += 1
        levels[level, START], levels[level, GROWABLE] = start, growable
        levels[level, NEXT] = levels[level, END] = end
        levels[level, N_PATH], levels[level, N_PERFECT] = n_path, n_perfect
        levels[level, VALUE], levels[level, MASK] = value, mask
