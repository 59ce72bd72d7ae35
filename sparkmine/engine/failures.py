"""Carry a user's error out of a Spark task, which wraps it in pages of stack trace."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sparkmine.errors import InputError, LimitError, SparkmineError

OPENING, CLOSING = "[sparkmine] ", " [/sparkmine]"
HOW_TO_SHIP = (
    "Build an archive with scripts/package, and give spark-submit --archives dist/sparkmine.tar.gz#environment "
    "with PYSPARK_PYTHON=./environment/bin/python. On one machine, set PYSPARK_PYTHON to the driver's Python."
)
_NOT_INSTALLED = re.compile(r"No module named '(sparkmine|numba|numpy|pyarrow|pandas|scipy)\b")
_LIMIT = "limit: "
_MARKED = re.compile(f"{re.escape(OPENING)}(.*?){re.escape(CLOSING)}", re.DOTALL)


@contextmanager
def marking_errors() -> Iterator[None]:
    """In a task: mark our own errors so that the driver can find them."""
    try:
        yield
    except SparkmineError as error:
        kind = _LIMIT if isinstance(error, LimitError) else ""
        raise RuntimeError(f"{OPENING}{kind}{error}{CLOSING}") from None


@contextmanager
def plain_errors() -> Iterator[None]:
    """On the driver: raise a marked error, from a task or from SQL's `raise_error`, as itself."""
    try:
        yield
    except SparkmineError:
        raise
    except Exception as error:
        if missing := _NOT_INSTALLED.search(str(error)):
            raise InputError(f"The executors' Python has no {missing[1]}. {HOW_TO_SHIP}") from None
        marked = _MARKED.search(str(error))
        if not marked:
            raise
        message = marked.group(1)
        kind = LimitError if message.startswith(_LIMIT) else InputError
        raise kind(message.removeprefix(_LIMIT)) from None
