"""The threads of NumPy's calls, which every library in the process shares."""

import ctypes
import functools
import operator
import os

from opwright import _abi, _process
from opwright._errors import Error
from opwright._library import Library

MOST = 1024


def _default_count() -> int:
    own = os.environ.get("OPWRIGHT_NUM_THREADS", "")
    # Launchers such as joblib and torchrun set OpenMP's, to divide the cores among their processes.
    text = (own or os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]).strip()
    if text.isdecimal() and int(text) > 0:
        return min(int(text), MOST)
    if own:
        raise Error(f"OPWRIGHT_NUM_THREADS is {own!r:.40}; expected a whole number above 0")
    return len(os.sched_getaffinity(0))


@functools.cache  # so that a call takes no lock, which a fork could leave held
def _pool() -> _abi.Pool:
    return _process.once("numpy pool", lambda: _abi.Pool(_default_count()))


def pool_for(library: Library) -> _abi.Pool:
    """The first library that has threads lends them to all, so that rebuilding one starts none."""
    pool = _pool()
    if not pool.parallel_for:
        pool.parallel_for = ctypes.cast(library.native.opwright_parallel_for, ctypes.c_void_p)
    return pool


def get_num_threads() -> int:
    """Returns how many threads a large call on NumPy arrays uses, counting the caller's.

    Until `set_num_threads` is called, that is `OPWRIGHT_NUM_THREADS`, or else `OMP_NUM_THREADS`, or
    else the number of cores that the process may use.
    """
    return int(_pool().threads)


def set_num_threads(count: int) -> None:
    """Sets how many threads a large call on NumPy arrays uses, counting the caller's.

    It applies from the next call on, to every library in the process, and changes no result. A
    count below 1 raises `ValueError`, and one above 1024 is taken as 1024.
    """
    if operator.index(count) < 1:
        raise ValueError(f"the number of threads must be at least 1, but got {count}")
    _pool().threads = min(operator.index(count), MOST)
