"""Seeded inputs, written once and kept. Each function that is marked `@kept` gives the path of its folder."""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).resolve().parents[1] / "out" / "benchmarks"
_CHUNK_ROWS, _FILES = 50_000, 4
_MOST_PATTERN_ITEMS = 16


def kept(tables: Callable[..., Iterator[pa.Table]]) -> Callable[..., str]:
    @wraps(tables)
    def path(*arguments: Any) -> str:
        folder = FOLDER / "-".join([tables.__name__, *(Path(str(each)).name for each in arguments)])
        if not (folder / "_SUCCESS").exists():
            folder.mkdir(parents=True, exist_ok=True)
            table = pa.concat_tables(tables(*arguments))
            rows = -(-len(table) // _FILES)
            for n in range(_FILES):
                pq.write_table(table.slice(n * rows, rows), folder / f"part-{n}.parquet")
            (folder / "_SUCCESS").touch()
        return str(folder)

    return path


def _chunks(rows: int, seed: int = 0) -> Iterator[tuple[np.random.Generator, int]]:
    for n, chunk in enumerate(batched(range(rows), _CHUNK_ROWS, strict=False)):
        yield np.random.default_rng([seed, n]), len(chunk)


@kept
def fimi(file: Path) -> Iterator[pa.Table]:
    """Baskets in the FIMI repository's format: one a line, of numbers between spaces."""
    baskets = [sorted(set(map(int, line.split()))) for line in file.read_text().splitlines()]
    yield pa.table({"items": pa.array(baskets, pa.list_(pa.int32()))})


@kept
def quest(baskets: int, items: int = 20_000, mean_size: int = 11, patterns: int = 2000) -> Iterator[pa.Table]:
    """Baskets of corrupted copies of weighted patterns, after IBM's Quest generator (Agrawal and Srikant, 1994)."""
    rng = np.random.default_rng(0)
    members, before = np.full((patterns, _MOST_PATTERN_ITEMS), -1), np.zeros(0, np.int64)
    for pattern in members:
        # A pattern has four items on average, some of them from the pattern before. -1 pads its row.
        size = min(_MOST_PATTERN_ITEMS, 1 + rng.poisson(3))
        shared = rng.permutation(before)[: int(size * min(1, rng.exponential(0.5)))]
        before = np.unique(np.concatenate([shared, rng.integers(items, size=size - len(shared))]))
        pattern[: len(before)] = before
    weights = rng.exponential(size=patterns)
    weights /= weights.sum()
    survival = np.clip(rng.normal(0.75, 0.1, patterns), 0.1, 1)
    patterns_a_basket = mean_size / (weights * survival * (members >= 0).sum(axis=1)).sum()
    names = pa.array([f"item-{item:05}" for item in range(items)])
    for rng, rows in _chunks(baskets):
        basket = np.repeat(np.arange(rows), 1 + rng.poisson(patterns_a_basket - 1, rows))
        picked = rng.choice(patterns, len(basket), p=weights)
        present = (members[picked] >= 0) & (rng.random(members[picked].shape) < survival[picked, None])
        pairs = np.unique((basket[:, None] * items + members[picked])[present])
        offsets = np.searchsorted(pairs, np.arange(rows + 1) * items).astype(np.int32)
        yield pa.table({"items": pa.ListArray.from_arrays(offsets, names.take(pairs % items))})


@kept
def labelled(rows: int, seed: int) -> Iterator[pa.Table]:
    return (labelled_rows(rng, size) for rng, size in _chunks(rows, seed))


def labelled_rows(rng: np.random.Generator, size: int, dtype: Any = np.float64) -> pa.Table:
    """Twenty normal columns, and a noisy label of two classes that depends on twelve of them."""
    x = rng.standard_normal((20, size), dtype)
    level = x[0] * x[1] + np.sin(2 * x[2]) + x[3] * (x[4] > 0) + 0.6 * x[5] ** 2 + 0.3 * x[6:12].sum(axis=0)
    label = level + 0.5 * rng.normal(size=size) > 0.6
    return pa.table({f"x{n}": values for n, values in enumerate(x)} | {"label": label.astype(np.int32)})


@kept
def blobs(rows: int, width: int, k: int, spread: float) -> Iterator[pa.Table]:
    """Normal clusters of uneven sizes, whose centers lie about 1 apart in each column."""
    rng = np.random.default_rng(1)
    centers, shares = rng.normal(size=(k, width)) / np.sqrt(2), rng.dirichlet(np.full(k, 4.0))
    for rng, size in _chunks(rows):
        points = centers[rng.choice(k, size, p=shares)] + spread * rng.normal(size=(size, width))
        yield pa.table({f"x{n}": values for n, values in enumerate(points.T)})


def sales_csv(rows: int) -> str:
    if not (path := FOLDER / f"sales-{rows}.csv").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        n, products = np.arange(rows), np.random.default_rng(0).integers(5000, size=rows)
        columns = {"receipt": n // 9, "product": np.char.add("item ", products.astype(str)), "quantity": n % 7}
        columns |= {"price": n % 999 / 100, "day": np.datetime64("2026-01-01") + n % 300}
        pa.table(columns).to_pandas().to_csv(draft := path.with_suffix(".draft"), index=False)
        draft.rename(path)
    return str(path)
