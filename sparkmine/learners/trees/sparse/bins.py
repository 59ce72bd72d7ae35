"""Bins for the elements of sparse vectors. Zero has a bin of its own, and is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import BoolArray, FloatArray, Int64Array
from sparkmine.engine.sampling import Sample, draw_sample
from sparkmine.errors import InputError
from sparkmine.table.bins import Bins
from sparkmine.table.categories import Categories
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import MISSING, RARE

_SAMPLED_VALUES = 500_000


@dataclass(frozen=True)
class SparseBins:
    edges: np.ndarray
    """In order, each as the complex number whose real part is its element. A value that equals one lies below it."""
    categorical: BoolArray

    @staticmethod
    def fit(
        matrices: Blocks[csr_array], width: int, categories: Mapping[int, int], max_bins: int, seed: int
    ) -> SparseBins:
        """Cut between the values of a sample. `categories` has the number of codes of each element that holds codes."""
        pairs = matrices.map(lambda rows: (np.column_stack([rows.indices, rows.data]), np.ones(rows.nnz)))
        sample = draw_sample(pairs, Sample.empty(_SAMPLED_VALUES, 2, np.float64, seed))
        categorical = np.isin(np.arange(width), list(categories))
        usable = np.isfinite(sample.rows[:, 1]) & ~categorical[sample.rows[:, 0].astype(np.int64)]
        values = np.append(_keys(*sample.rows[usable].T), np.arange(width))
        order = np.argsort(values)
        values, weights = values[order], np.append(sample.represented[usable], np.zeros(width))[order]
        element, below = values.real.astype(np.int64), weights.cumsum()
        first, totals = np.searchsorted(element, element), np.bincount(element, weights)[element].clip(min=1)
        # Zero takes two of the cuts.
        quantile = np.floor((below - (below - weights)[first]) / totals * max(1, max_bins - 2) * (1 - 1e-12))
        is_cut = (
            (np.diff(quantile) > 0)
            | (values.imag[:-1] * values.imag[1:] == 0)
            | (np.bincount(element)[element] <= max_bins)[1:]
        )
        is_cut &= np.diff(element) == 0
        edges = [(values[:-1] / 2 + values[1:] / 2)[is_cut], np.flatnonzero((np.bincount(element) == 1) & ~categorical)]
        edges += [_keys(place, np.arange(-1, count - 1) + 0.5) for place, count in categories.items()]
        return SparseBins(np.unique(np.concatenate(edges)), categorical)

    @property
    def starts(self) -> Int64Array:
        return np.searchsorted(self.edges.real, np.arange(len(self.categorical) + 1))

    @property
    def sizes(self) -> Int64Array:
        return np.diff(self.starts) + 2

    def bins(self, elements: np.ndarray, values: FloatArray) -> Int64Array:
        found = np.searchsorted(self.edges, _keys(elements, np.nan_to_num(values))) - self.starts[elements] + 1
        if (odd := self.categorical[elements] & ((found <= RARE) | (values % 1 > 0))).any():
            raise InputError(f"Element {elements[odd][0]} of the vectors holds codes, but also {values[odd][0]}.")
        return np.where(np.isnan(values), MISSING, found)

    def of_element(self, element: int, name: str) -> Bins:
        edges = self.edges.imag[self.edges.real == element]
        if self.categorical[element]:
            categories = Categories(name, "double", pa.array(map(str, range(len(edges))), pa.string()))
            return Bins(Feature(name, "double", True, categories=categories))
        return Bins(Feature(name, "double"), np.append(-np.inf, edges), np.append(edges, np.inf))


def _keys(elements: np.ndarray | int, values: np.ndarray) -> np.ndarray:
    """NumPy orders complex numbers by their real part first, so one search serves all elements."""
    return elements + 1j * values
