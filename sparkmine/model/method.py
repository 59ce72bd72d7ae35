"""What the registry needs to know of a method."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

lazy from sparkmine.model.result import Result


class Method(ABC):
    """A frozen dataclass of options. The first line of its docstring is the help of its job."""

    job: ClassVar[str]
    """The name of its job, and of its results in `run.json`."""
    result_tables: ClassVar[tuple[str, ...]] = ()
    """The saved tables that users read."""
    rehearsal: ClassVar[str | None] = None
    """A module that runs kernels which are slow to compile. A job's first run does that while Spark starts."""

    @abstractmethod
    def fit(self, rows: Any, /) -> Result: ...

    @property
    @abstractmethod
    def model_class(self) -> Any:
        """The class whose `read(result, options)` opens a saved result."""
