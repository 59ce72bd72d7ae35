"""The options of the decision tree. Each field is a keyword, a flag and a TOML key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sparkmine.errors import OptionError
from sparkmine.options import check_types, require
from sparkmine.table.trends import check_trends


@dataclass(frozen=True, kw_only=True)
class TreeOptions:
    label: str = "label"
    """The column to predict, of any type."""
    features: Sequence[str] = ()
    """The columns to predict from. All others than the label and the weight, unless given."""
    exclude: Sequence[str] = ()
    """Columns not to predict from."""
    categorical: Sequence[str] = ()
    """Numeric columns that hold codes, not amounts."""
    weight: str | None = None
    """A column that says how many rows each row counts as."""
    class_weight: Mapping[str | int | bool | float, float] | Literal["balanced"] | None = None
    """How much a row of each named class counts; `balanced` makes all classes count the same."""
    positive: str | int | bool | float | None = None
    """The class that precision, recall, lift and `resample` speak of. With two classes, the rarer one."""
    criterion: Literal["gini", "entropy", "gain_ratio", "chi2"] = "gini"
    """How splits are judged: as in CART, ID3, C4.5 or CHAID."""
    splits: Literal["binary", "multiway"] | None = None
    """How categories are split. Binary for gini and multiway for the other criteria, unless given."""
    max_bins: int = 255
    """Most thresholds tried in a numeric column. With no more distinct values than this, all are tried."""
    max_depth: int = 60
    """Most splits from the root to a leaf."""
    min_leaf: int = 1
    """Fewest rows in a leaf."""
    min_gain: float = 0.0
    """Least gain of a split, for each row of its node."""
    pruning: Literal["cost_complexity", "pessimistic", "reduced_error", "none"] = "cost_complexity"
    """How the grown tree is cut back."""
    alpha: float | None = None
    """For cost-complexity pruning, the Gini impurity that a leaf must save. Cross-validated unless given."""
    smoothing: float | None = None
    """Rows with its parent's class shares that are added to each node. Cross-validated with `alpha`, else 1."""
    resample: float | None = None
    """Drop rows until the `positive` class has this share. Probabilities are corrected to the true share."""
    trends: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each name, monthly columns, oldest first. Their mean and slope become features."""
    trend_weights: Sequence[float] = ()
    """The weight of each month in the slopes. Equal unless given."""
    memory_mb: float = 128
    """Most memory for the counts of one pass, or for the rows of one subtree. It never changes the tree."""
    output_prefix: str = ""
    """Text put before the names of the columns that `transform` adds."""
    seed: int = 0
    """Picks the samples and folds."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "max_bins", lambda value: 2 <= value <= 4096, "from 2 to 4,096")
        require(self, "max_depth", lambda value: 0 <= value <= 200, "from 0 to 200")
        require(self, "min_leaf", lambda value: value >= 1, "1 or more")
        for name in ("min_gain", "alpha", "smoothing"):
            require(self, name, lambda value: value >= 0, "0 or more")
        require(self, "resample", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "memory_mb", lambda value: 0 < value <= 512, "above 0 and at most 512")
        require(self, "class_weight", lambda w: w == "balanced" or all(v > 0 for v in w.values()), "above 0")
        require(self, "seed", lambda value: abs(value) < 1 << 62, "below 2**62")
        check_trends(self.trends, self.trend_weights)
        if self.alpha is not None and self.pruning != "cost_complexity":
            raise OptionError("`alpha` is for `pruning` cost_complexity only.")
