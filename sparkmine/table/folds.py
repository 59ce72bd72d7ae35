"""Number the rows of each class in a random order that depends on their content and a seed alone.

Every holdout, fold and resample is a rule on that number, the row's turn. Equal rows get different turns.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkmine.columns import column, comparable_columns
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.sampling import Sample, Sampler, hash_rows, uniform
from sparkmine.table.bins import Binning, Examples
from sparkmine.table.kernels.bins import bin_numbers

TURN, DRAW = "sparkmine_turn", "sparkmine_draw"
_CYCLE = 720_720
"""Every number of folds up to 16 divides it."""
_ROWS_A_WINDOW = 500_000
_BLOCK_BYTES, _BLOCK_ROWS = 8 << 20, (2000, 400_000)


def at_even_steps(turn: Any, share: Any) -> Any:
    """Pick rows so that each class meets the share to within a row. It takes columns or arrays."""
    floor: Any = F.floor if isinstance(turn, Column) else np.floor
    return floor((turn + 1) * share) > floor(turn * share)


def with_turns(frame: DataFrame, seed: int, stratum: str | None = None) -> DataFrame:
    """Add TURN, and DRAW, a random long, to rows that must keep all their columns and so stay in the JVM."""
    values = comparable_columns(frame)
    # xxhash64 skips nulls, so (null, 1) and (1, null) would hash alike without the flags.
    content = F.xxhash64(F.lit(seed), *values, *(value.isNull() for value in values))
    window = F.pmod(F.col(DRAW), F.lit(frame.count() // _ROWS_A_WINDOW + 1))
    strata = [column(stratum)] if stratum else []
    # Each window starts at another turn, so that their remainders do not all fall in one fold.
    start = F.pmod(F.xxhash64(F.lit(seed), window, *strata), F.lit(_CYCLE))
    turn = F.row_number().over(Window.partitionBy(window, *strata).orderBy(DRAW)) + start
    return frame.withColumn(DRAW, content).withColumn(TURN, turn).withColumn(DRAW, F.xxhash64(DRAW, TURN))


def turns(block: Examples) -> Int64Array:
    """Give the turns of a block from `shuffled`, or of any part of one."""
    first = np.flatnonzero(np.diff(block.strata.astype(np.int32), prepend=-1))
    starts = (hash_rows(packed(block.take(first)), len(block.target)) % np.uint64(_CYCLE)).astype(np.int64)
    return np.arange(len(block.target)) + np.repeat(starts - first, np.diff(first, append=len(block.target)))


def identities(block: Examples) -> Int64Array:
    """Give each row of such a block a random number of its own. The turn tells equal rows apart."""
    return hash_rows(np.column_stack([packed(block), turns(block)]), 0).view(np.int64)


def times_drawn(identities: Int64Array, seed: int, mean: float = 1.0) -> Int64Array:
    """Say how often each row is drawn in a resample with replacement, which follows Poisson's law."""
    steps = np.cumsum([math.exp(-mean) * mean**times / math.factorial(times) for times in range(12)])
    return bin_numbers(uniform(hash_rows(identities[:, None], seed)), steps).astype(np.int64) - 1


def packed(block: Examples) -> Int64Array:
    """Lay all that each row has side by side, so that it can be hashed and moved as one."""
    parts = _as_bytes(block)
    ends = np.cumsum([part.shape[1] for part in parts])
    rows = np.zeros((len(block.target), -(-ends[-1] // 8) * 8), np.uint8)
    for part, end in zip(parts, ends, strict=True):
        rows[:, end - part.shape[1] : end] = part
    return rows.view(np.int64)


def unpacked(rows: Int64Array, like: Examples) -> Examples:
    parts = iter(np.split(rows.view(np.uint8), np.cumsum([part.shape[1] for part in _as_bytes(like)]), axis=1))
    shaped = (None if own is None else (next(parts).copy().view(own.dtype), own.ndim) for own in like)
    return Examples._make(each and (each[0] if each[1] > 1 else each[0][:, 0]) for each in shaped)


def _as_bytes(block: Examples) -> list[np.ndarray]:
    return [(each if each.ndim > 1 else each[:, None]).view(np.uint8) for each in block if each is not None]


def shuffled(blocks: Blocks[Examples], binning: Binning, n_rows: int, seed: int) -> Blocks[Examples]:
    """Regroup the rows into blocks that are sorted by class, and in random order within each class."""
    size, like = int(np.clip(_BLOCK_BYTES // binning.row_bytes, *_BLOCK_ROWS)), binning.no_rows
    groups = n_rows // size + 1

    def send(block: Examples) -> Iterator[tuple[int, np.ndarray]]:
        rows = packed(block)
        # Another seed than the samples', which must not favour the training rows or the others.
        group = hash_rows(rows, seed + 1) % np.uint64(groups)
        return ((number, rows.take(picks, axis=0)) for number, picks in positions_by_group(group))

    def shuffle(group: tuple[int, Iterator[np.ndarray]]) -> Iterator[Examples]:
        # The copies of a row all come here, however many they are, so they are counted and not held.
        sampler = None
        for rows in group[1]:
            sampler = sampler or Sampler(Sample.empty(4 * size, rows.shape[1], rows.dtype))
            sampler.offer(rows, np.ones(len(rows)), hash_rows(rows, seed + 2))
        assert sampler is not None
        return _with_copies(sampler.finish(), 2 * size, like)

    return blocks.flat_map(send).exchange(groups).flat_map(shuffle)


def _with_copies(distinct: Sample, most: int, like: Examples) -> Iterator[Examples]:
    """Give each copy of a row a place of its own. Very many copies are spread over several blocks."""
    copies, examples = distinct.weights.astype(np.int64), unpacked(distinct.rows, like)
    n_blocks = int(copies.sum()) // most + 1
    if copies.max() == 1 and n_blocks == 1:
        # The rows lie in the order of their hashes already.
        yield examples.take(np.argsort(examples.strata, kind="stable"))
        return
    for number in range(n_blocks):
        row = np.repeat(np.arange(len(copies)), (copies + (np.arange(len(copies)) + number) % n_blocks) // n_blocks)
        places = hash_rows(np.column_stack([distinct.keys.view(np.int64)[row], np.arange(len(row))]), number)
        # The class goes in the top 16 bits of the sort key.
        order = np.argsort(examples.strata[row].astype(np.uint64) << np.uint64(48) | places >> np.uint64(16))
        yield examples.take(row[order])
