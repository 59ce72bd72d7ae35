"""What training gives: plain arrays, and a function from encoded rows to probabilities or amounts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.errors import OptionError
from sparkmine.table.features import Feature


class Predictor(ABC):
    """A dataclass. If each field is a NumPy array or is fit for JSON, it needs only `predict`."""

    @abstractmethod
    def predict(self, values: FloatArray) -> tuple[FloatArray, np.ndarray]:
        """Give rows of class probabilities or of one amount, and which each row gets."""

    def contributions(self, values: FloatArray, outputs: np.ndarray) -> FloatArray:
        """Say what each feature adds to each row's score of one output. With `base_scores`, they sum to it."""
        raise OptionError("This model cannot give `reasons`.")

    @property
    def base_scores(self) -> FloatArray:
        """For each output, the score of a row of which nothing is known."""
        raise OptionError("This model cannot give `reasons`.")

    def reads(self, trained_on: Sequence[Feature]) -> Sequence[Feature]:
        """Name the features that `predict` takes."""
        return trained_on

    @property
    def metrics(self) -> dict[str, float]:
        """What training has chosen, for the summary."""
        return {}
