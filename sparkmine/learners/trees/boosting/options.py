"""The options of gradient boosting. Each field is a keyword, a flag and a TOML key."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from sparkmine.errors import OptionError
from sparkmine.learners.trees.ensemble.learner import EnsembleLearner
from sparkmine.options import require

_FOR_CLASSES = ("log", "exponential")


@dataclass(frozen=True, kw_only=True)
class BoostingOptions(EnsembleLearner):
    loss: Literal["log", "exponential", "squared", "absolute", "quantile", "poisson"] | None = None
    """What is minimised. Log for classes and squared for an amount, unless given. Exponential is AdaBoost's."""
    quantile: float | None = None
    """For the quantile loss, the share of true amounts that should lie below the prediction."""
    leaves: int | None = None
    """Most leaves of a tree. Chosen from the data unless given."""
    learning_rate: float | None = None
    """The share of each tree's step that is taken. Chosen from the data, or 0.1 if `trees` is given."""
    l2: float = 1.0
    """The penalty on the square of each leaf's value."""

    first_rate: ClassVar[float | None] = None
    """The rate of the first round, if it differs."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "quantile", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "leaves", lambda value: 2 <= value <= 4096, "from 2 to 4,096")
        require(self, "learning_rate", lambda value: 0 < value <= 1, "above 0 and at most 1")
        require(self, "l2", lambda value: value >= 0, "0 or more")
        if self.loss not in (None, "quantile") if self.quantile else self.loss == "quantile":
            raise OptionError("The quantile `loss` and a `quantile` go together.")
        if self.task and self.task != self.implied_task:
            raise OptionError(f"The {self.loss or 'quantile'} `loss` is not for the `task` {self.task}.")

    @property
    def implied_task(self) -> str | None:
        if self.loss or self.quantile:
            return "classification" if self.loss in _FOR_CLASSES else "regression"
        return super().implied_task
