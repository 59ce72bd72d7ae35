"""The options of every method that measures distance. Each field is a keyword, a flag and a TOML key."""

from dataclasses import dataclass
from typing import Literal

from sparkmine.table.options import TableOptions


@dataclass(frozen=True, kw_only=True)
class PointOptions(TableOptions):
    distance: Literal["euclidean", "cosine"] = "euclidean"
    """Cosine compares directions and ignores lengths."""
    scale: Literal["auto", "robust", "zscore", "minmax", "decimal", "none"] | None = "auto"
    """How the features are put on one scale. Auto is robust for separate columns whose spreads differ widely."""
    fill: float | Literal["mean", "median"] | None = None
    """What replaces null, NaN and infinity: mean, median or a number. Unless given, a row's other values place it."""
