"""The options of k-means. Each field is a keyword, a flag and a TOML key."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sparkmine.cluster.options import PointOptions
from sparkmine.errors import OptionError
from sparkmine.options import require

MOST_CLUSTERS = 20_000
_MOST_CHOICES = 200
_DEFAULT_KS = range(2, 11)


@dataclass(frozen=True, kw_only=True)
class KMeansOptions(PointOptions):
    k: int | str | Sequence[int] | None = None
    """The number of clusters, or several to choose from by silhouette, such as 2..12. 2..10 unless given."""
    initial_centers: Sequence[Sequence[float]] = ()
    """Start from these centers, in the input's units, and do not search. As a flag: 1,2 5,6."""
    max_iter: int = 100
    """Most updates of the centers from all rows. The fit stops sooner when they settle."""
    tolerance: float = 2e-5
    """The centers have settled when moving them would lower the SSE by no more than this share."""
    outlier_threshold: float | None = None
    """Have `transform` flag a row whose distance is this many standard deviations above its cluster's mean."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.k, str) and not re.fullmatch(r"\d{1,9}\.\.\d{1,9}", self.k):
            raise OptionError(f"`k` must be a whole number or a range such as 2..12, not {self.k!r}.")
        ks = self.ks
        if not (0 < len(ks) <= _MOST_CHOICES and min(ks) >= 1 + (len(ks) > 1) and max(ks) <= MOST_CLUSTERS):
            raise OptionError(
                f"`k` must be from 1 to {MOST_CLUSTERS:,}, or up to {_MOST_CHOICES} choices from 2 up, not {self.k!r}."
            )
        if self.initial_centers and list(ks) != [len(self.initial_centers)]:
            raise OptionError(f"`k` must be the number of `initial_centers`, {len(self.initial_centers)}.")
        if len(set(map(len, self.initial_centers))) > 1:
            raise OptionError("The `initial_centers` must all have the same length.")
        for name in ("max_iter", "tolerance"):
            require(self, name, lambda value: value >= 0, "0 or more")
        require(self, "outlier_threshold", lambda value: value > 0, "above 0")

    @property
    def ks(self) -> Sequence[int]:
        if self.k is None:
            return [len(self.initial_centers)] if self.initial_centers else _DEFAULT_KS
        if isinstance(self.k, str):
            low, high = map(int, self.k.split(".."))
            return range(low, high + 1)
        return [self.k] if isinstance(self.k, int) else sorted(set(self.k))
