"""Compile kernels once for a machine, not once for a process."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
WordArray = NDArray[np.uint64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep the machine code on disk."""
    # numba reads the folder when it wraps the function, so other users of numba are not affected.
    theirs, numba.config.CACHE_DIR = (
        numba.config.CACHE_DIR,
        _cache_folder(Path(function.__code__.co_filename).parent),
    )
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    finally:
        numba.config.CACHE_DIR = theirs
    # Pickle by name: a kernel that a task's closure carried by value would be compiled again.
    compiled.__reduce_ex__ = lambda protocol: function.__name__
    return compiled


@cache
def _cache_folder(package: Path) -> str:
    """Name the folder after the kernels' sources: numba does not notice a change in a called kernel's file."""
    digest = hashlib.sha256()
    for source in sorted({*package.glob("*.py"), *Path(__file__).parent.glob("kernels/*.py")}):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # An executor may have no home, but it can always write in its working folder.
    for parent in (os.environ.get("NUMBA_CACHE_DIR") or home, ".cache"):
        folder = Path(parent, "sparkmine", digest.hexdigest()[:16]).absolute()
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return str(folder)
    return ""
