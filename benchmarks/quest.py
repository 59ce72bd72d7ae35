"""Seeded baskets in the style of IBM's Quest generator (Agrawal and Srikant, 1994), made on the executors."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

_CHUNK = 50_000
_PATTERN_SIZE, _MOST_PATTERN_SIZE = 4, 16


def quest_baskets(
    spark: SparkSession, baskets: int, *, items: int = 20_000, size: int = 11, patterns: int = 2000, seed: int = 0
) -> DataFrame:
    """Fill each basket with corrupted copies of weighted patterns. The rows do not depend on the cluster."""
    rng = np.random.default_rng(seed)
    members = _patterns(rng, patterns, items)
    weights = rng.exponential(size=patterns)
    weights /= weights.sum()
    kept = np.clip(rng.normal(0.75, 0.1, patterns), 0.1, 1)
    patterns_a_basket = size / (weights * kept * (members >= 0).sum(axis=1)).sum()

    def generate(chunks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        names = pa.array([f"item-{item:05}" for item in range(items)])
        for chunk in (number for batch in chunks for number in batch["id"].to_pylist()):
            rng, rows = np.random.default_rng([seed, chunk]), min(_CHUNK, baskets - chunk * _CHUNK)
            basket = np.repeat(np.arange(rows), 1 + rng.poisson(patterns_a_basket - 1, rows))
            picked = rng.choice(patterns, len(basket), p=weights)
            present = (members[picked] >= 0) & (rng.random((len(picked), _MOST_PATTERN_SIZE)) < kept[picked, None])
            pairs = np.sort((basket[:, None] * items + members[picked])[present])
            pairs = pairs[np.diff(pairs, prepend=-1) > 0]
            offsets = np.searchsorted(pairs, np.arange(rows + 1) * items).astype(np.int32)
            yield pa.record_batch({"items": pa.ListArray.from_arrays(offsets, names.take(pairs % items))})

    chunks = -(-baskets // _CHUNK)
    return spark.range(0, chunks, 1, max(2, chunks // 20)).mapInArrow(generate, "items array<string>")


def _patterns(rng: np.random.Generator, patterns: int, items: int) -> np.ndarray:
    """Give each pattern a row of items, padded with -1. It shares some with the pattern before."""
    members = np.full((patterns, _MOST_PATTERN_SIZE), -1)
    before = np.zeros(0, np.int64)
    for pattern in range(patterns):
        size = min(_MOST_PATTERN_SIZE, 1 + rng.poisson(_PATTERN_SIZE - 1))
        shared = rng.permutation(before)[: int(size * min(1, rng.exponential(0.5)))]
        before = np.unique(np.concatenate([shared, rng.integers(items, size=size - len(shared))]))
        members[pattern, : len(before)] = before
    return members
