"""How a learner is tested on rows that it was not fitted on."""

from dataclasses import dataclass
from typing import Literal

from sparkmine.options import check_types, require


@dataclass(frozen=True, kw_only=True)
class Validation:
    method: Literal["holdout", "kfold", "bootstrap", "none"] = "holdout"
    """How the model is tested: on a stratified holdout, by k-fold cross-validation, or by the .632 bootstrap."""
    test_share: float = 0.25
    """The share of the rows that a holdout keeps back."""
    folds: int = 5
    """The folds of cross-validation, or the rounds of the bootstrap."""
    beta: float = 1.0
    """How many times recall counts as much as precision in F-beta."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "test_share", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "folds", lambda value: 2 <= value <= 200, "from 2 to 200")
        require(self, "beta", lambda value: value > 0, "above 0")

    @property
    def rounds(self) -> int:
        return {"none": 0, "holdout": 1}.get(self.method, self.folds)
