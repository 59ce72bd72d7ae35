"""What training gives: plain arrays, and a function from encoded rows to probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.table.features import Feature


class Predictor(ABC):
    """A dataclass. If its fields are all NumPy arrays, it needs only `predict`."""

    @abstractmethod
    def predict(self, values: FloatArray) -> tuple[FloatArray, np.ndarray]:
        """Take rows from `encode_values`. Give rows of class probabilities, and which of those each row gets."""

    def reads(self, trained_on: Sequence[Feature]) -> Sequence[Feature]:
        """Name the features that `predict` takes."""
        return trained_on

    @property
    def metrics(self) -> dict[str, float]:
        """What training has chosen, for the summary."""
        return {}
