"""The errors that a user can act on.

A message writes an option as `min_support`, in backticks. The command line respells those as flags.
"""

import difflib
import re
from collections.abc import Iterable
from typing import Any

# A login is user:password@, unless the "password" is a port. Java's messages show one without the scheme.
_LOGIN = re.compile(r"(?<=://)[^\s/:@]*:(?!\d*/)(?:\S*|[^\n:@]*)@|(?<=: )[^\s/:@]+:[^\s/]*@")
_QUERY = re.compile(r"(:/[^\s?]*)\?\S*=\S*")


class SparkmineError(Exception):
    """A problem with the options or the input. Jobs print it and exit with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class OptionError(SparkmineError, ValueError):
    """An option has a value that cannot be used."""


class InputError(SparkmineError, ValueError):
    """The data, or a path, is not what the work needs."""


class LimitError(SparkmineError):
    """The input or the answer is past a stated limit."""


class QualityError(SparkmineError):
    """A result falls short of what a job's quality gate asks for."""


def without_secrets(value: Any) -> Any:
    """Take passwords and query strings out of every URL in a text, or in a value that is bound for JSON."""
    if isinstance(value, dict):
        return {key: without_secrets(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(each) for each in value]
    return _QUERY.sub(r"\1", _LOGIN.sub("", value)) if isinstance(value, str) else value


def did_you_mean(wanted: object, known: Iterable[object]) -> str:
    """Return a sentence, with a leading space, that offers the near matches; or nothing."""
    by_folded = {str(name).casefold(): name for name in known}
    near = difflib.get_close_matches(str(wanted).casefold(), by_folded, n=3)
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?" if near else ""
