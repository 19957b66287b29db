"""A library's own adapter for NumPy, in src/hosts/numpy, which takes the usual arguments."""

import ctypes
import functools
import importlib
import sys
from typing import Any

import numpy as np

from opwright import _abi, _arrays, _threads
from opwright._arguments import dtype_code
from opwright._library import Library, Operator
from opwright._namespace import Function

# The adapter reads objects as CPython lays them out when it has the GIL.
_KNOWN_LAYOUT = sys.implementation.name == "cpython" and object.__basicsize__ == 16


@functools.cache
def _code_of(dtype: Any) -> int:
    return dtype_code(dtype) if not isinstance(dtype, np.dtype) or dtype.isnative else _abi.FOREIGN


@functools.cache
def _opens(library: Library) -> bool:
    if not (_KNOWN_LAYOUT and hasattr(library.native, "opwright_numpy_open")):
        return False
    # These names look private, but are the ABI: import_array() compiles them into every extension.
    core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
    capsule = importlib.import_module(f"{core}._multiarray_umath")._ARRAY_API
    prototype = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.py_object)
    return bool(prototype(("opwright_numpy_open", library.native))(capsule))


def bind(op: Operator, general: Function) -> Function:
    """What does as `general` does, in far less time. It leaves to it what it cannot take."""
    if not _opens(op.library):
        return general
    pool = ctypes.addressof(_threads.pool_for(op.library))
    # As src/hosts/numpy/frame.h lists them.
    binding = op.index, pool, general, _abi.fail, _arrays.array_of, _code_of, _arrays.dtype_of
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)
    function: Function = prototype(("opwright_numpy_bind", op.library.native))(binding)
    return function
