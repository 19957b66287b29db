"""NumPy's arrays as the library's tensors."""

import contextlib
import functools
import importlib
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import _abi, _kinds
from opwright._arguments import View, dtype_code
from opwright._errors import Refused
from opwright._library import Operator

_LISTS = list, tuple
_code_of = functools.cache(dtype_code)


@functools.cache
def dtype_of(code: int) -> "np.dtype[Any]":
    name = _abi.DTYPES[code]
    is_added = name.startswith(("bfloat", "float8"))
    return np.dtype(getattr(importlib.import_module("ml_dtypes"), name) if is_added else name)


def array_of(given: Any) -> NDArray[Any]:
    """As np.asarray, which would round a list of integers once one of them is past int64."""
    array = np.asarray(given)
    if isinstance(given, _LISTS) and array.dtype == np.float64 and (abs(array) >= 2**53).any():
        items = np.asarray(given, object)
        if all(isinstance(item, numbers.Integral) for item in items.flat):
            return _integers(items, ("int64", "uint64"))
    return array


def _integers(items: NDArray[Any], dtypes: Sequence[str]) -> NDArray[Any]:
    """Through Python's own, since NumPy's wrap."""
    values = [int(item) for item in items.flat]
    for dtype in dtypes:
        with contextlib.suppress(OverflowError):
            return np.array(values, dtype).reshape(items.shape)
    raise Refused(f"the argument {items.tolist()!r:.100} does not fit in 64 bits")


def keeps_values(array: NDArray[Any], dtype: Any) -> bool:
    """Whether a cast would at most round it: no integer wraps, and nothing becomes infinite."""
    if not array.size:
        return True
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return limits.min <= int(array.min()) and int(array.max()) <= limits.max
    with np.errstate(over="ignore"):
        return np.array_equal(np.isfinite(array.astype(dtype)), np.isfinite(array))


def view_of(given: Any) -> View:
    """Its owner is the array that the library will see: a copy, if it cannot describe this one."""
    array = array_of(given)
    size = array.itemsize or 1
    if not array.dtype.isnative or any(step % size for step in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    strides = None if array.flags.c_contiguous else [step // size for step in array.strides]
    return View(_code_of(array.dtype), array.shape, array.ctypes.data, strides, array)


def letter_of(value: Any) -> str:
    return _kinds.plain_letter(value.item() if isinstance(value, np.generic) else value)


def array_for(letter: str, value: Any) -> NDArray[Any]:
    if letter in "iI":
        return _integers(np.asarray(value, object), ("int64",))
    return array_of(value) if letter == "t" else np.asarray(value, _kinds.DTYPES[letter])


def unless_tensor(letter: str, value: Any) -> Any:
    return value if letter == "t" else array_for(letter, value)


def with_kinds(
    op: Operator, arguments: Sequence[Any], make: Callable[[str, Any], Any]
) -> list[Any]:
    """One value for each of `op.carried`: an `any` input becomes tensors, and its kinds go last."""
    given = list(arguments)
    if op.takes_any:
        last = len(op.inputs) - 1
        given[last], kinds = _kinds.to_tensors(given[last], letter_of, make)
        given.append(kinds)
    return given
