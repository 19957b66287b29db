"""NumPy's arrays as the library's tensors."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import _abi, _kinds
from opwright._arguments import View, dtype_code
from opwright._errors import Refused
from opwright._library import Operator

_code_of = functools.cache(dtype_code)


@functools.cache
def dtype_of(code: int) -> "np.dtype[Any]":
    name = _abi.DTYPES[code]
    return np.dtype(importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def view_of(given: Any) -> View:
    """Its owner is the array that the library will see: a copy, if it cannot describe this one."""
    array = np.asarray(given)
    size = array.itemsize or 1
    if not array.dtype.isnative or any(step % size for step in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    strides = None if array.flags.c_contiguous else [step // size for step in array.strides]
    return View(_code_of(array.dtype), array.shape, array.ctypes.data, strides, array)


def letter_of(value: Any) -> str:
    return _kinds.plain_letter(value.item() if isinstance(value, np.generic) else value)


def array_for(letter: str, value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value, _kinds.DTYPES.get(letter))
    except OverflowError:
        raise Refused(f"the argument {value!r:.100} does not fit in 64 bits") from None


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
