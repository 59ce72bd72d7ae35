"""What forests and boosting share. Each field is a keyword, a flag and a TOML key."""

from dataclasses import dataclass
from typing import Any

from sparkmine.learners.learner import Learner
from sparkmine.options import require
lazy from sparkmine.learners.trees.ensemble.model import EnsembleModel
lazy from sparkmine.learners.trees.ensemble.predictor import Ensemble

MOST_TREES = 10_000


@dataclass(frozen=True, kw_only=True)
class EnsembleLearner(Learner):
    trees: int | None = None
    """A forest has 100 unless given. Boosting finds its own number of rounds, on held-out rows."""
    max_depth: int = 60
    """Most splits from a root to a leaf."""
    min_leaf: int | None = None
    """Fewest rows in a leaf. Unless given, it follows the size of the table."""
    feature_share: float | None = None
    """The share of the features that each split chooses from. A forest with 1 is bagging."""
    row_share: float = 1.0
    """The size of each tree's random sample, as a share of the rows. A forest draws it with replacement."""

    result_tables = ("importances", "effects")

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "trees", lambda value: 1 <= value <= MOST_TREES, f"from 1 to {MOST_TREES:,}")
        require(self, "max_depth", lambda value: 0 <= value <= 200, "from 0 to 200")
        require(self, "min_leaf", lambda value: value >= 1, "1 or more")
        for name in ("feature_share", "row_share"):
            require(self, name, lambda value: 0 < value <= 1, "above 0 and at most 1")

    @property
    def picks_rows(self) -> bool:
        return True

    @property
    def model_class(self) -> Any:
        return EnsembleModel

    @property
    def predictor_class(self) -> Any:
        return Ensemble
