"""The options that every method on tables has."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparkmine.options import check_types, require


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    features: Sequence[str] = ()
    """The columns to use. Unless given, all that the method can use."""
    exclude: Sequence[str] = ()
    """Columns not to use."""
    weight: str | None = None
    """A column that says how many rows each row counts as."""
    output_prefix: str = ""
    """Text put before the names of the columns that `transform` adds."""
    seed: int = 0
    """Picks the samples, folds and starting points."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "seed", lambda value: abs(value) < 1 << 62, "below 2**62")

    @property
    def other_columns(self) -> list[str]:
        """The columns that a fit reads beside the features."""
        return [self.weight] if self.weight else []
