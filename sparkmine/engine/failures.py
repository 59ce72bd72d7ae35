"""Turn the pages of stack trace in which Spark wraps a user's error into one message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import format_exception
from urllib.parse import unquote

from pyspark.errors import PySparkException

from sparkmine.engine.classic import Py4JJavaError
from sparkmine.errors import InputError, LimitError, SparkmineError, without_secrets

OPENING, CLOSING = "[sparkmine] ", " [/sparkmine]"
HOW_TO_SHIP = (
    "Build an archive with scripts/package, and give spark-submit --archives dist/sparkmine.tar.gz#environment "
    "with PYSPARK_PYTHON=./environment/bin/python. On one machine, set PYSPARK_PYTHON to the driver's Python."
)
_NOT_INSTALLED = re.compile(r"No module named '(sparkmine|numba|numpy|pyarrow|pandas|scipy|python_calamine)\b")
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
        _raise_if_known(str(error))
        if (trace := "".join(format_exception(error))) != without_secrets(trace):
            raise RuntimeError(without_secrets(trace)) from None
        raise


@contextmanager
def explaining(failure: str, advice: str = "") -> Iterator[None]:
    """Turn a failure of Spark or of a file system into an InputError that gives the innermost cause."""
    try:
        yield
    except (Py4JJavaError, PySparkException, OSError) as error:
        _raise_if_known(trace := without_secrets(str(error)))
        causes = re.findall(r"^(?:Caused by)?: (?:[\w.$]+: )?(.+)", trace, re.MULTILINE) or [trace]
        cause = causes[-1].partition("\n")[0][:300].replace("`", "'").rstrip(". ")
        if file := re.search(r"(?:reading file|footer for file):? (\S+?)\.?\s", trace):
            failure = f"Cannot read {shown(unquote(file[1]))}"
        raise InputError(f"{failure}: {cause}.{advice}") from None


def _raise_if_known(trace: str) -> None:
    if missing := _NOT_INSTALLED.search(trace):
        raise InputError(f"The executors' Python has no {missing[1]}. {HOW_TO_SHIP}") from None
    if marked := _MARKED.search(trace):
        raise (LimitError if marked[1].startswith(_LIMIT) else InputError)(marked[1].removeprefix(_LIMIT)) from None


def shown(file: str) -> str:
    """Spell a qualified path as a user would."""
    return re.sub(r"^file:/+", "/", file)
