"""How a learner is tested on rows that it was not fitted on."""

from dataclasses import dataclass
from typing import Literal

from sparkmine.errors import OptionError
from sparkmine.options import check_types, require


@dataclass(frozen=True, kw_only=True)
class Validation:
    method: Literal["holdout", "kfold", "bootstrap", "time", "none"] = "holdout"
    """How the model is tested: on a stratified holdout, by k folds, by the .632 bootstrap, or on the latest period."""
    test_share: float = 0.25
    """The share of the rows that a holdout keeps back, or about the share that the latest period holds."""
    time: str | None = None
    """The column that says when each row happened. The model is then tested on the latest period."""
    group: str | None = None
    """A column, such as the customer, whose equal values all stay on one side of each split."""
    folds: int = 5
    """The folds of cross-validation, or the rounds of the bootstrap."""
    beta: float = 1.0
    """How many times recall counts as much as precision in F-beta."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "test_share", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "folds", lambda value: 2 <= value <= 200, "from 2 to 200")
        require(self, "beta", lambda value: value > 0, "above 0")
        if self.time and self.method == "holdout":
            object.__setattr__(self, "method", "time")
        if self.method != "none" and (self.method == "time") != bool(self.time):
            raise OptionError("The `method` time and a `time` column go together.")

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.time, self.group) if name and self.rounds]

    @property
    def rounds(self) -> int:
        return {"none": 0, "holdout": 1, "time": 1}.get(self.method, self.folds)
