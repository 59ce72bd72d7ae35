"""A sample that depends on the rows and the seed alone, not on their order or partitioning."""

from dataclasses import dataclass

import numpy as np

from sparkmine.engine.compiling import FloatArray, WordArray
from sparkmine.engine.kernels.hashing import hash_matrix


def hash_rows(rows: np.ndarray, seed: int) -> WordArray:
    return hash_matrix(rows.view(np.int64) if rows.dtype == np.float64 else rows, seed)


def uniform(hashes: WordArray) -> FloatArray:
    """Turn hashes into numbers between 0 and 1."""
    return ((hashes >> np.uint64(11)) + 0.5) / (1 << 53)


@dataclass(frozen=True)
class Sample:
    """The distinct rows with the lowest keys, in ascending order, each with the weight of all its copies.

    So a table of few distinct rows is held whole, and a row of weight 3 is the same as three rows.
    """

    size: int
    rows: np.ndarray
    weights: np.ndarray
    keys: np.ndarray

    @staticmethod
    def empty(size: int, width: int, dtype: np.dtype | type, key_type: type = np.uint64) -> Sample:
        return Sample(size, np.zeros((0, width), dtype), np.zeros(0), np.zeros(0, key_type))

    @property
    def is_whole(self) -> bool:
        return len(self.keys) < self.size

    def add(self, rows: np.ndarray, weights: np.ndarray, keys: np.ndarray) -> Sample:
        """Take in more rows. Equal rows must have equal keys, and other rows other ones."""
        if not self.is_whole:
            low = keys <= self.keys[-1]
            rows, weights, keys = rows[low], weights[low], keys[low]
        distinct, first, number = np.unique(np.concatenate([self.keys, keys]), return_index=True, return_inverse=True)
        sums, first = np.bincount(number, np.concatenate([self.weights, weights])), first[: self.size]
        return Sample(self.size, np.concatenate([self.rows, rows])[first], sums[: self.size], distinct[: self.size])

    def merge(self, other: Sample) -> Sample:
        return self.add(other.rows, other.weights, other.keys)


class Sampler:
    """Feeds a sample from a stream, and sorts only when enough rows with low keys have come."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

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
