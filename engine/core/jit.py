"""Decorators that compile functions with numba, and the directory that caches the machine code."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from platformdirs import user_cache_dir

# numba's type stubs omit the configuration variables and the low-level options of `njit`.
_numba_config: Any = numba.config
_njit: Any = numba.njit

# Without numba's runtime, arrays cross calls with no reference counting, and kernels cannot allocate.
_NJIT_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba compiles a specialization for each integer width and each literal, so callers cast arguments with this.
int64 = cast(Callable[[Any], int], np.int64)


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and its machine code is cached on disk."""
    previous_cache_directory = _numba_config.CACHE_DIR
    _numba_config.CACHE_DIR = get_cache_directory()
    try:
        return cast(Function, _njit(cache=True, nogil=True, **_NJIT_OPTIONS)(function))
    finally:
        _numba_config.CACHE_DIR = previous_cache_directory


def compile_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. Calling it from Python crashes: use its `py_func` there."""
    return cast(Function, _njit(no_cpython_wrapper=True, **_NJIT_OPTIONS)(function))


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `compile_helper`, and force inlining, for a function whose call overhead is significant."""
    return cast(Function, _njit(no_cpython_wrapper=True, forceinline=True, **_NJIT_OPTIONS)(function))


@cache
def get_cache_directory() -> str:
    """Return the kernel cache directory, which is named by a hash of this file and all kernel sources.

    numba invalidates its cache only when a kernel's own file changes, and not when a function that it calls does.
    """
    digest = hashlib.sha256()
    engine_directory = Path(__file__).parents[1]
    kernel_paths = [*engine_directory.rglob("kernels.py"), *engine_directory.rglob("kernels/*.py")]
    for source_path in [Path(__file__), *sorted(kernel_paths)]:
        digest.update(source_path.read_bytes())
    cache_root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("retention", appauthor=False)
    return str(Path(cache_root, "kernels", digest.hexdigest()[:16]))
