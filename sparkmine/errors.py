"""The errors that a user can act on.

A message writes an option as `min_support`, in backticks. The command line respells those as flags.
"""

import difflib
from collections.abc import Iterable


class SparkmineError(Exception):
    """A problem with the options or the input. Jobs print it and exit with status 2."""


class OptionError(SparkmineError, ValueError):
    """An option has a value that cannot be used."""


class InputError(SparkmineError, ValueError):
    """The data, or a path, is not what the work needs."""


class LimitError(SparkmineError):
    """The input or the answer is past a stated limit."""


class QualityError(SparkmineError):
    """A result falls short of what a job's quality gate asks for."""


def did_you_mean(wanted: object, known: Iterable[object]) -> str:
    """Return a sentence, with a leading space, that offers the near matches; or nothing."""
    by_folded = {str(name).casefold(): name for name in known}
    near = difflib.get_close_matches(str(wanted).casefold(), by_folded, n=3)
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?" if near else ""
