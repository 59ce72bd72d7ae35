"""The options that every learner has. Each field is a keyword, a flag and a TOML key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from sparkmine.options import require
from sparkmine.table.options import TableOptions
from sparkmine.table.trends import check_trends


@dataclass(frozen=True, kw_only=True)
class LearnerOptions(TableOptions):
    label: str = "label"
    """The column to predict, of any type."""
    task: Literal["classification", "regression"] | None = None
    """Whether the label is classes or an amount. Unless given, its values tell."""
    categorical: Sequence[str] = ()
    """Numeric columns that hold codes, not amounts."""
    class_weight: Mapping[str | int | bool | float, float] | Literal["balanced"] | None = None
    """How much a row of each named class counts; `balanced` makes all classes count the same."""
    positive: str | int | bool | float | None = None
    """The class that precision, recall, lift and `resample` speak of. With two classes, the rarer one."""
    costs: Sequence[float] | Mapping[str, float] = ()
    """For two classes, the cost of a miss and that of a false alarm. They set the threshold of `prediction`."""
    resample: float | None = None
    """Drop rows until the `positive` class has this share. Probabilities are corrected to the true share."""
    trends: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each name, monthly columns, oldest first. Their mean and slope become features."""
    trend_weights: Sequence[float] = ()
    """The weight of each month in the slopes. Equal unless given."""
    max_bins: int = 255
    """Most ranges that a numeric column is cut into. With no more distinct values than this, each has its own."""

    task_if_ambiguous: ClassVar[str | None] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "max_bins", lambda value: 2 <= value <= 4096, "from 2 to 4,096")
        require(self, "resample", lambda value: 0 < value < 1, "a share between 0 and 1")
        require(self, "class_weight", lambda w: w == "balanced" or all(v > 0 for v in w.values()), "above 0")
        if isinstance(self.costs, Mapping) and self.costs.keys() == {"miss", "false_alarm"}:
            object.__setattr__(self, "costs", (self.costs["miss"], self.costs["false_alarm"]))
        is_pair = isinstance(self.costs, tuple) and len(self.costs) in (0, 2) and all(cost > 0 for cost in self.costs)
        require(self, "costs", lambda _: is_pair, "two numbers above 0: for a miss, and for a false_alarm")
        check_trends(self.trends, self.trend_weights)

    @property
    def other_columns(self) -> list[str]:
        return [self.label, *(month for months in self.trends.values() for month in months), *super().other_columns]

    @property
    def implied_task(self) -> str | None:
        """What the options say of the label, before its values are seen."""
        return self.task or ("classification" if self.class_options else None)

    @property
    def class_options(self) -> list[str]:
        """The options that are set and have no meaning for an amount."""
        return [
            name for name in ("class_weight", "positive", "costs", "resample") if getattr(self, name) not in (None, ())
        ]

    @property
    def picks_rows(self) -> bool:
        """Whether training takes stratified shares of the rows, which must then be shuffled first."""
        return self.resample is not None
