"""Compiling numba kernels once for an installation.

numba compiles each kernel once, for all workers, and again when code that it uses changes. It keeps the
kernels in the first of these folders that can be written to:

1. the folder that ``NUMBA_CACHE_DIR`` names;
2. the package's own ``__pycache__``;
3. the user's cache folder, such as ``~/.cache/numba``;
4. ``reconstruct-numba-<user id>`` in the temporary folder, if it is the user's alone.
"""

import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

from reconstruct.core.code import code_digest


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, once, and again when any code that it may inline has changed.

    Processes that need it at the same time wait for the first, and then load its result.
    """
    # numba watches a function's own file but not its helpers', and names its cache after the function.
    function.__qualname__ += f"_{code_digest(function.__module__)[:8]}"
    compiled: Any = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    compile_or_load = compiled.compile
    lock = Path(compiled.stats.cache_path, f"{function.__module__}.{function.__name__}.lock")

    def in_turn(signature: Any) -> Any:
        # numba's lock comes first, as it does when one kernel's compilation asks for another's.
        with global_compiler_lock, ExitStack() as stack:
            # The wait only saves work, so a file system without locks is no fault.
            with suppress(OSError, NotImplementedError):
                stack.enter_context(FileLock(lock, is_singleton=True))
            return compile_or_load(signature)

    compiled.compile = in_turn
    return compiled


def _provide_a_cache() -> None:
    """Name a folder where numba finds none, as for a read-only installation and a user without a home."""
    with suppress(RuntimeError):
        numba.njit(cache=True)(_provide_a_cache)
        return
    # In the environment, so that workers inherit it.
    os.environ["NUMBA_CACHE_DIR"] = _private_folder()
    numba.config.reload_config()


def _private_folder() -> str:
    """Name a lasting folder that only this user can write to, since numba runs what it finds there."""
    if sys.platform == "win32":
        # There each user has a temporary folder of their own.
        return str(Path(tempfile.gettempdir(), "reconstruct-numba"))
    folder = Path(tempfile.gettempdir(), f"reconstruct-numba-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    status = folder.lstat()
    private = status.st_uid == os.getuid() and status.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700
    return str(folder) if private else tempfile.mkdtemp()


_provide_a_cache()
