"""The options of the decision tree. Each field is a keyword, a flag and a TOML key."""

from dataclasses import dataclass
from typing import Literal

from sparkmine.errors import OptionError
from sparkmine.learners.options import LearnerOptions
from sparkmine.options import require


@dataclass(frozen=True, kw_only=True)
class TreeOptions(LearnerOptions):
    criterion: Literal["gini", "entropy", "gain_ratio", "chi2"] = "gini"
    """How splits of classes are judged: as in CART, ID3, C4.5 or CHAID. An amount is split by its variance."""
    splits: Literal["binary", "multiway"] | None = None
    """How categories are split. Binary for gini and multiway for the other criteria, unless given."""
    max_depth: int = 60
    """Most splits from the root to a leaf."""
    min_leaf: int = 1
    """Fewest rows in a leaf."""
    min_gain: float = 0.0
    """Least gain of a split, for each row of its node."""
    pruning: Literal["cost_complexity", "pessimistic", "reduced_error", "none"] = "cost_complexity"
    """How the grown tree is cut back."""
    alpha: float | None = None
    """For cost-complexity pruning, the impurity that a leaf must save. Cross-validated unless given."""
    smoothing: float | None = None
    """Rows like its parent's that are added to each node. Cross-validated with `alpha`, else 1 (0 for an amount)."""
    memory_mb: float = 128
    """Most memory for the counts of one pass, or for the rows of one subtree. It never changes the tree."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "max_depth", lambda value: 0 <= value <= 200, "from 0 to 200")
        require(self, "min_leaf", lambda value: value >= 1, "1 or more")
        for name in ("min_gain", "alpha", "smoothing"):
            require(self, name, lambda value: value >= 0, "0 or more")
        require(self, "memory_mb", lambda value: 0 < value <= 512, "above 0 and at most 512")
        if self.alpha is not None and self.pruning != "cost_complexity":
            raise OptionError("`alpha` is for `pruning` cost_complexity only.")

    @property
    def class_options(self) -> list[str]:
        own = {
            "criterion": self.criterion != "gini",
            "splits": self.splits == "multiway",
            "pruning": self.pruning == "pessimistic",
        }
        return super().class_options + [name for name, is_set in own.items() if is_set]

    @property
    def picks_rows(self) -> bool:
        return super().picks_rows or self.pruning == "reduced_error"
