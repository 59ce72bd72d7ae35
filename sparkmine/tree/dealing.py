"""Shuffle binned rows by their content and a seed, so that stratified shares of them can be picked."""

from collections.abc import Iterator

import numpy as np

from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.compiling import BoolArray, FloatArray, Int64Array, WordArray
from sparkmine.engine.folds import CYCLE, at_even_steps
from sparkmine.engine.kernels.arrays import positions_by_group
from sparkmine.engine.sampling import Sample, Sampler, hash_rows
from sparkmine.tree.binning import Binned

_HAND_BYTES, _HAND_ROWS = 8 << 20, (2000, 400_000)


def dealt(blocks: Blocks[Binned], n_rows: int, row_bytes: int, seed: int, *, weighted: bool) -> Stored[Binned]:
    """Store the rows in blocks that are sorted by class, and in random order within each class."""
    hand = int(np.clip(_HAND_BYTES // row_bytes, *_HAND_ROWS))
    groups = n_rows // hand + 1

    def send(block: Binned) -> Iterator[tuple[int, np.ndarray]]:
        rows = block.rows
        if weighted:
            rows = np.hstack([rows, block.weights[:, None].view(rows.dtype)])
        # Another seed than the samples', which must not favour the training rows or the others.
        group = hash_rows(rows, seed + 1) % np.uint64(groups)
        return ((number, rows.take(picks, axis=0)) for number, picks in positions_by_group(group))

    def shuffle(group: tuple[int, Iterator[np.ndarray]]) -> Iterator[Binned]:
        sampler = None
        for rows in group[1]:
            sampler = sampler or Sampler(Sample.empty(4 * hand, rows.shape[1], rows.dtype))
            sampler.offer(rows, np.ones(len(rows)), hash_rows(rows, seed + 2))
        assert sampler is not None
        return _hands(sampler.finish(), 2 * hand, weighted)

    return blocks.flat_map(send).exchange(groups).flat_map(shuffle).store()


def _hands(distinct: Sample, most: int, weighted: bool) -> Iterator[Binned]:
    """Give each copy of a row a place of its own. Very many copies are spread over several blocks."""
    copies = distinct.weights.astype(np.int64)
    hands, width = int(copies.sum()) // most + 1, distinct.rows.shape[1] - weighted * 8 // distinct.rows.itemsize
    for hand in range(hands):
        own = (copies + (np.arange(len(copies)) + hand) % hands) // hands
        row = np.repeat(np.arange(len(own)), own)
        places = hash_rows(np.column_stack([distinct.keys.view(np.int64)[row], np.arange(len(row))]), hand)
        # No class needs more than the top 16 bits.
        order = np.argsort(distinct.rows[row, width - 1].astype(np.uint64) << np.uint64(48) | places >> np.uint64(16))
        rows = distinct.rows.take(row[order], axis=0)
        yield Binned(rows[:, :width].copy(), rows[:, width:].copy().view(np.int64).ravel() if weighted else None)


def turns(block: Binned) -> Int64Array:
    """Count up through each class. Blocks start at different turns, so that their remainders spread over the folds."""
    label = block.rows[:, -1]
    first = np.flatnonzero(np.diff(label.astype(np.int64), prepend=-1))
    starts = (hash_rows(block.rows[first], len(label)) % np.uint64(CYCLE)).astype(np.int64)
    return np.arange(len(label)) + np.repeat(starts - first, np.diff(first, append=len(label)))


def in_share(block: Binned, share: float | FloatArray) -> BoolArray:
    return at_even_steps(turns(block), share)


def draws(block: Binned, seed: int) -> WordArray:
    """Give each row a random number, and equal rows different ones."""
    return hash_rows(np.column_stack([hash_rows(block.rows, seed).view(np.int64), turns(block)]), seed)


def repeated(block: Binned, times: np.ndarray) -> Binned:
    """Have each row count so many times. For none, it is dropped."""
    picks = np.flatnonzero(times)
    plain = block.units is None and times.dtype == np.bool_
    return Binned(block.rows.take(picks, axis=0), None if plain else (block.weights * times)[picks])
