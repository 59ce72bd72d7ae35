"""Fast, exact data mining on Apache Spark."""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkmine.baskets.grouping import to_baskets
    from sparkmine.baskets.miners import Apriori, FPGrowth
    from sparkmine.baskets.model import BasketModel
    from sparkmine.errors import InputError, LimitError, OptionError, SparkmineError
    from sparkmine.loading import load
    from sparkmine.storage.reading import read_baskets, read_table

# Names load on first use, so that a worker imports only the modules that its task needs.
_MODULES = {
    "baskets.grouping": ["to_baskets"],
    "baskets.miners": ["Apriori", "FPGrowth"],
    "baskets.model": ["BasketModel"],
    "errors": ["InputError", "LimitError", "OptionError", "SparkmineError"],
    "loading": ["load"],
    "storage.reading": ["read_baskets", "read_table"],
}
__all__ = [
    "Apriori",
    "BasketModel",
    "FPGrowth",
    "InputError",
    "LimitError",
    "OptionError",
    "SparkmineError",
    "load",
    "read_baskets",
    "read_table",
    "to_baskets",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version(__name__)
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
