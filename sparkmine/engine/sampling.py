"""A sample that depends on the rows and the seed alone, not on their order or partitioning.

It holds distinct rows, each with the weight of all its copies. A row that weighs far more than most gets a
higher chance to be drawn, as in priority sampling (Duffield, Lund and Thorup, 2007).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array, WordArray
from sparkmine.engine.kernels.hashing import hash_matrix
from sparkmine.engine.summing import merge_by_key

_BUCKETS = 1 << 16
_HEAVY = 8
"""Times the median weight of a distinct row."""
_NEGLIGIBLE_SHARE = 0.005


def hash_rows(rows: np.ndarray, seed: int) -> WordArray:
    return hash_matrix(rows.view(np.int64) if rows.dtype == np.float64 else rows, seed)


def uniform(hashes: WordArray) -> FloatArray:
    """Turn hashes into numbers between 0 and 1."""
    return ((hashes >> np.uint64(11)) + 0.5) / (1 << 53)


def _buckets(hashes: WordArray) -> np.ndarray:
    """Give each hash a bucket in both rows of a count-min sketch. The low bits have no say in who is drawn."""
    return np.array([hashes.astype(np.uint16), (hashes >> np.uint64(16)).astype(np.uint16)])


@dataclass(frozen=True)
class Sample:
    """The distinct rows with the lowest keys, in ascending order."""

    size: int
    rows: np.ndarray
    weights: np.ndarray
    keys: np.ndarray
    seed: int = 0
    doublings: np.ndarray | None = None
    """For each bucket, how often the chance of its rows is doubled."""
    bucket_weights: FloatArray | None = None
    """A count-min sketch of all the rows that were offered."""

    @staticmethod
    def empty(size: int, width: int, dtype: np.dtype | type, seed: int = 0, key_type: type = np.uint64) -> Sample:
        return Sample(size, np.zeros((0, width), dtype), np.zeros(0), np.zeros(0, key_type), seed)

    @property
    def is_whole(self) -> bool:
        return len(self.keys) < self.size

    @property
    def chance(self) -> float:
        """The chance of an ordinary row to be drawn."""
        return 1.0 if self.is_whole else float(uniform(self.keys[-1:])[0])

    @property
    def represented(self) -> FloatArray:
        """The weight of the table that each row stands for."""
        return self.weights / (self.chance * self.boosts(self.rows)).clip(max=1)

    def boosts(self, rows: np.ndarray) -> FloatArray:
        """Say how many times an ordinary row's chance each of these has."""
        return 2.0 ** self._doubled(hash_rows(rows, self.seed))

    def keys_of(self, rows: np.ndarray) -> WordArray:
        hashes = hash_rows(rows, self.seed)
        return hashes >> self._doubled(hashes)

    def _doubled(self, hashes: WordArray) -> np.ndarray:
        if self.doublings is None:
            return np.zeros(len(hashes), np.uint64)
        return np.take_along_axis(self.doublings, _buckets(hashes), axis=1).min(axis=0).astype(np.uint64)

    def add(self, rows: np.ndarray, weights: np.ndarray, keys: np.ndarray) -> Sample:
        """Take in more rows. Equal rows must have equal keys, and other rows other ones."""
        if not self.is_whole:
            low = keys <= self.keys[-1]
            rows, weights, keys = rows[low], weights[low], keys[low]
        if not len(keys):
            return self
        # Not np.unique, whose stable sort takes several times as long.
        order = np.argsort(keys := np.concatenate([self.keys, keys]))
        ascending = keys[order]
        starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        sums, first = (
            np.add.reduceat(np.concatenate([self.weights, weights])[order], starts),
            order[starts[: self.size]],
        )
        rows = np.concatenate([self.rows, rows]).take(first, axis=0)
        return replace(self, rows=rows, weights=sums[: self.size], keys=keys[first])

    def merge(self, other: Sample) -> Sample:
        own, theirs = self.bucket_weights, other.bucket_weights
        merged = self.add(other.rows, other.weights, other.keys)
        return replace(merged, bucket_weights=theirs if own is None else own if theirs is None else own + theirs)


class Sampler:
    """Feeds a sample from a stream, and sorts only when enough rows with low keys have come."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, rows: np.ndarray, weights: np.ndarray) -> None:
        """Offer rows under the sample's own keys, and keep track of where their weight lies."""
        keys = self._sample.keys_of(rows)
        if self._sample.doublings is None:
            if (totals := self._sample.bucket_weights) is None:
                self._sample = replace(self._sample, bucket_weights=(totals := np.zeros((2, _BUCKETS))))
            for own, buckets in zip(totals, _buckets(keys), strict=True):
                own += np.bincount(buckets, weights, _BUCKETS)
        self.offer(rows, weights, keys)

    def offer(self, rows: np.ndarray, weights: np.ndarray, keys: np.ndarray) -> None:
        low = slice(None) if self._sample.is_whole else np.flatnonzero(keys <= self._sample.keys[-1])
        self._waiting.append((rows[low], weights[low], keys[low]))
        if sum(len(part[2]) for part in self._waiting) > self._sample.size:
            self.finish()

    def finish(self) -> Sample:
        if self._waiting:
            self._sample = self._sample.add(*map(np.concatenate, zip(*self._waiting, strict=True)))
            self._waiting = []
        return self._sample


def draw_sample(weighted_rows: Blocks[tuple[np.ndarray, np.ndarray]], empty: Sample) -> Sample:
    def draw(blocks: Iterator[tuple[np.ndarray, np.ndarray]]) -> Iterator[tuple[int, Sample]]:
        sampler = Sampler(empty)
        for rows, weights in blocks:
            sampler.add(rows, weights)
        yield 0, sampler.finish()

    size = empty.size * (empty.rows.shape[1] * empty.rows.itemsize + 16) + 16 * _BUCKETS
    return with_heavy_rows(merge_by_key(weighted_rows.stream(draw), Sample.merge, 1, size)[0], weighted_rows)


def with_heavy_rows(sample: Sample, weighted_rows: Blocks[tuple[np.ndarray, np.ndarray]]) -> Sample:
    """Draw again if a few distinct rows hold much of the weight, since a first draw takes or misses them by luck."""
    totals, sample = sample.bucket_weights, replace(sample, bucket_weights=None)
    if sample.is_whole or totals is None:
        return sample
    usual, one_deviation_up = np.quantile(totals, [0.5, 0.84])
    excess, unit = totals - usual, np.median(sample.weights)
    heavy = excess > max(_HEAVY * unit, 5 * (one_deviation_up - usual))
    if excess[heavy].sum() < _NEGLIGIBLE_SHARE * totals.sum():
        return sample
    doublings = np.log2(np.where(heavy, excess / unit, 1)).clip(max=32).astype(np.uint8)
    empty = Sample.empty(sample.size, sample.rows.shape[1], sample.rows.dtype, sample.seed)
    return draw_sample(weighted_rows, replace(empty, doublings=doublings))


def subsample(weights: FloatArray, size: int) -> tuple[Int64Array, FloatArray]:
    """Pick from a sample's rows by weight. Give their places, and the weight that each now stands for."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priorities = weights / np.random.default_rng(0).random(len(weights))
    order = np.argsort(-priorities, kind="stable")
    return order[:size], np.maximum(weights[order[:size]], priorities[order[size]])
