"""How columns go together: Pearson's correlation between numbers, and chi-squared between categories."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.keys import places_in
from sparkmine.engine.summing import merge_by_key
from sparkmine.evaluation.giveaways import accuracy_alone
from sparkmine.table.rows import TableRows
from sparkmine.table.survey import Survey

MOST_NUMERIC, MOST_CATEGORICAL, MOST_CATEGORIES = 200, 30, 60


def associate(blocks: Blocks[TableRows], survey: Survey, axes: dict[int, int], names: list[str]) -> dict[str, Any]:
    """Give the correlations and the chi-squared tests, strongest first. Each pair uses the rows that have both.

    Any column of two values may be the label, so also give the columns of few values that give one away.
    """
    assert survey.moments
    varying = {n: counts for n, counts in enumerate(survey.counts) if counts.distinct > 1}
    numeric = [n for n in varying if n in axes][:MOST_NUMERIC]
    used = [axes[n] for n in numeric]
    means = survey.moments.mean[used]
    few = [n for n, counts in varying.items() if n not in axes and counts.distinct <= MOST_CATEGORIES]
    flags = [n for n in numeric if varying[n].distinct == 2]
    counted = [*few[:MOST_CATEGORICAL], *flags[:MOST_CATEGORICAL]]
    categories = {n: varying[n].table["value"].combine_chunks() for n in counted}
    pairs = list(combinations(categories, 2))
    if len(means) < 2 and not pairs:
        return {}

    def count(task_blocks: Iterator[TableRows]) -> Iterator[tuple[int, np.ndarray]]:
        products, tables = np.zeros((4, len(means), len(means))), np.zeros((len(pairs), (MOST_CATEGORIES + 1) ** 2))
        for block in task_blocks:
            products += _products(block.numbers.T[used] - means[:, None])
            codes = {n: places_in(block.categories[n], known) + 1 for n, known in categories.items()}
            for table, (one, other) in zip(tables, pairs, strict=True):
                table += np.bincount(codes[one] * (MOST_CATEGORIES + 1) + codes[other], minlength=len(table))
        return enumerate([products, tables])

    sums = merge_by_key(blocks.stream(count), np.add, 2, 32 * len(means) ** 2 + 30_000 * len(pairs))
    tests, giveaways = [], dict[str, dict[str, float]]()
    for (one, other), cells in zip(pairs, sums[1], strict=True):
        table = cells.reshape(MOST_CATEGORIES + 1, -1)
        tests += [] if other in axes else _chi2(names[one], names[other], table[1:, 1:])
        for name, label, counts in (one, other, table), (other, one, table.T):
            if varying[label].distinct == 2 and (accuracy := accuracy_alone(counts[:, 1:3])):
                giveaways.setdefault(names[label], {})[names[name]] = accuracy
    correlations = sorted(_correlations([names[n] for n in numeric], *sums[0]), key=lambda row: -abs(row["r"]))
    tests.sort(key=lambda row: -row["cramers_v"])
    return {"correlations": correlations, "chi2": tests, "giveaways": giveaways}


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
    pairs = [pair for pair in combinations(range(len(names)), 2) if np.isfinite(r[pair])]
    return [{"first": names[a], "second": names[b], "r": float(r[a, b].clip(-1, 1))} for a, b in pairs]


def _chi2(first: str, second: str, table: np.ndarray) -> list[dict[str, Any]]:
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    if min(table.shape) < 2:
        return []
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2, freedom = (float(((table - expected) ** 2 / expected).sum()), (table.shape[0] - 1) * (table.shape[1] - 1))
    strength = float(np.sqrt(chi2 / table.sum() / (min(table.shape) - 1)))
    return [{"first": first, "second": second, "chi2": chi2, "p": float(chdtrc(freedom, chi2)), "cramers_v": strength}]
