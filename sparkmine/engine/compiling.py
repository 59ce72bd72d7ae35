"""Compile kernels once for a machine, not once for a process."""

import ast
import atexit
import fcntl
import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import resources
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import _CacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from sparkmine.errors import SparkmineError

Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
WordArray = NDArray[np.uint64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]


def reordering_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose float sums may be taken in any order, which lets them be vectorised."""
    return kernel(function, fastmath={"reassoc"})


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of an inner loop. Its callers hold a copy of it, since a call would cost more than it does."""
    return kernel(function, inline="always")


def kernel[Function: Callable[..., Any]](function: Function, **flags: Any) -> Function:
    """Compile a function on its first call, and keep the machine code on disk."""
    # numba reads this setting when it wraps the function, so its other users are not affected.
    theirs, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **flags)(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = theirs
    load_or_compile = compiled.compile

    def one_process_at_a_time(signature: Any) -> Any:
        """Workers that need the same kernel wait for the first, and then load its code from disk."""
        with global_compiler_lock, _locked(Locator(function).lock_file):
            return load_or_compile(signature)

    compiled.compile = one_process_at_a_time
    # Pickle by name: a kernel that a task's closure carried by value would be compiled again.
    compiled.__reduce_ex__ = lambda protocol: function.__name__
    return compiled


def compile_ahead(rehearse: Callable[[], None]) -> None:
    """On a first run, compile the kernels that `rehearse` calls in another process, while Spark reads the input."""
    done = _cache_folder(rehearse.__module__) / "rehearsed"
    if not done.exists():
        program = f"import sys, {rehearse.__module__} as kernels; kernels.rehearse(); open(sys.argv[1], 'w')"
        # An error is left for the task that needs the kernel to report.
        process = subprocess.Popen([sys.executable, "-P", "-c", program, done], stderr=subprocess.DEVNULL)
        atexit.register(process.kill)


class Locator(_CacheLocator):
    """Keeps code by its source's content, not its path: an archive is unpacked at a new path for each job."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._py_file = function, function.__code__.co_filename
        self._folder = _cache_folder(function.__module__)
        self.lock_file = self._folder / f"{function.__name__}.lock"

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Locator:
        return cls(py_func)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with ExitStack() as held:
        # Where the disk has no locks, compiling twice is the only harm.
        with suppress(OSError):
            fcntl.flock(held.enter_context(path.open("a")), fcntl.LOCK_EX)
        yield


@cache
def _cache_folder(module: str) -> Path:
    """Name a folder after the module's source and all that it imports.

    numba copies called kernels and constants into the machine code, but notices a change only in the caller's file.
    """
    modules, digest = [module], hashlib.sha256(f"{module} {numba.__version__}".encode())
    for name in modules:
        source, imported = _source_and_imports(name)
        digest.update(source)
        modules += sorted(imported.difference(modules))
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # An executor may have no home, but it can always write in its working folder.
    for parent in (home, ".cache"):
        folder = Path(parent, "sparkmine", digest.hexdigest()[:16]).absolute()
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    raise SparkmineError(
        f"Compiled code cannot be kept in {home}. Set NUMBA_CACHE_DIR to a folder that may be written in."
    )


@cache
def _source_and_imports(module: str) -> tuple[bytes, set[str]]:
    """Read a module, from a folder or a zip, and list what it imports from its own top-level package."""
    top, *path = module.split(".")
    is_package = (file := resources.files(top).joinpath(*path, "__init__.py")).is_file()
    if not is_package and not (file := resources.files(top).joinpath(f"{'/'.join(path)}.py")).is_file():
        # `from a import b` lists `a.b`, which may be a function.
        return b"", set()
    source, names = file.read_bytes(), set[str]()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module if is_package else module.rpartition(".")[0]
            base = resolve_name("." * node.level + (node.module or ""), package)
            names.update([base, *(f"{base}.{alias.name}" for alias in node.names)])
    return source, {name for name in names if name.partition(".")[0] == top}
