"""How columns go together: Pearson's correlation between numbers, and chi-squared between categories."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.keys import places_in
from sparkmine.engine.summing import merge_by_key
from sparkmine.table.rows import Rows
from sparkmine.table.survey import Survey

MOST_NUMERIC, MOST_CATEGORICAL, MOST_CATEGORIES = 200, 30, 60


def associate(
    blocks: Blocks[Rows], survey: Survey, axes: dict[int, int], names: list[str]
) -> tuple[list[Any], list[Any]]:
    """Give the correlations and the chi-squared tests, strongest first. Each pair uses the rows that have both."""
    assert survey.moments
    varying = {n: counts for n, counts in enumerate(survey.counts) if counts.distinct > 1}
    numeric = [n for n in varying if n in axes][:MOST_NUMERIC]
    used = [axes[n] for n in numeric]
    means = survey.moments.mean[used]
    few = [n for n, counts in varying.items() if n not in axes and counts.distinct <= MOST_CATEGORIES]
    categories = {n: varying[n].table["value"].combine_chunks() for n in few[:MOST_CATEGORICAL]}
    pairs = list(combinations(categories, 2))
    if len(means) < 2 and not pairs:
        return [], []

    def count(task_blocks: Iterator[Rows]) -> Iterator[tuple[int, np.ndarray]]:
        products, tables = np.zeros((4, len(means), len(means))), np.zeros((len(pairs), (MOST_CATEGORIES + 1) ** 2))
        for block in task_blocks:
            products += _products(block.numbers.T[used] - means[:, None])
            codes = {n: places_in(block.categories[n], known) + 1 for n, known in categories.items()}
            for table, (one, other) in zip(tables, pairs, strict=True):
                table += np.bincount(codes[one] * (MOST_CATEGORIES + 1) + codes[other], minlength=len(table))
        return enumerate([products, tables])

    sums = merge_by_key(blocks.stream(count), np.add, 2, 32 * len(means) ** 2 + 30_000 * len(pairs))
    tests = [_chi2(names[one], names[other], table) for (one, other), table in zip(pairs, sums[1], strict=True)]
    correlations = _correlations([names[n] for n in numeric], *sums[0])
    return sorted(correlations, key=lambda row: -abs(row["r"])), sorted(
        filter(None, tests), key=lambda row: -row["cramers_v"]
    )


def _products(values: np.ndarray) -> np.ndarray:
    """For each pair of columns, over the rows that have both: the rows, sums, squares and products."""
    if (missing := np.isnan(values)).any():
        present, values = (~missing).astype(float), np.where(missing, 0, values)
        return np.array([present @ present.T, values @ present.T, values**2 @ present.T, values @ values.T])
    products = values @ values.T
    return np.array(
        np.broadcast_arrays(values.shape[1], values.sum(axis=1)[:, None], products.diagonal()[:, None], products)
    )


def _correlations(
    names: list[str], rows: np.ndarray, sums: np.ndarray, squares: np.ndarray, products: np.ndarray
) -> list[Any]:
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares - sums**2 / rows
        r = (products - sums * sums.T / rows) / np.sqrt(spread * spread.T)
    pairs = combinations(range(len(names)), 2)
    return [
        {"first": names[a], "second": names[b], "r": float(r[a, b].clip(-1, 1))}
        for a, b in pairs
        if np.isfinite(r[a, b])
    ]


def _chi2(first: str, second: str, cells: np.ndarray) -> dict[str, Any] | None:
    table = cells.reshape(MOST_CATEGORIES + 1, -1)[1:, 1:]
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    if min(table.shape) < 2:
        return None
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2, freedom = (float(((table - expected) ** 2 / expected).sum()), (table.shape[0] - 1) * (table.shape[1] - 1))
    strength = float(np.sqrt(chi2 / table.sum() / (min(table.shape) - 1)))
    return {"first": first, "second": second, "chi2": chi2, "p": float(chdtrc(freedom, chi2)), "cramers_v": strength}
