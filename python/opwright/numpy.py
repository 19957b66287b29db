"""Operators on NumPy arrays, with no framework. bf16 is ml_dtypes' bfloat16."""

import functools
import importlib
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import _abi
from opwright._arguments import Arguments
from opwright._errors import Refused
from opwright._library import Operator, PathLike, open_library
from opwright._namespace import Function, Operators, bare_or_tuple, define_function

__all__ = ["load"]


def load(path: PathLike) -> Operators:
    """The operators of a built library."""
    return Operators(open_library(path), _define)


def _define(op: Operator) -> Function:
    return define_function(op, "return _call(_op, {arguments})", {"_call": _call, "_op": op})


@functools.cache
def _dtype_code(dtype: "np.dtype[Any]") -> int:
    return _abi.DTYPES.index(dtype.name) if dtype.name in _abi.DTYPES else _abi.FOREIGN


@functools.cache
def _dtype(code: int) -> "np.dtype[Any]":
    name = _abi.DTYPES[code]
    return np.dtype(importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def _set_input(arguments: Arguments, index: int, given: Any) -> NDArray[Any]:
    """Returns the array that the library will see: a copy, if it cannot describe this one."""
    op = arguments.op
    if op.inputs[index].mut and not (isinstance(given, np.ndarray) and given.flags.writeable):
        name = op.inputs[index].name
        raise Refused(f"{op.name}: {name} is written in place, so it must be a writable array")
    array = np.asarray(given)
    size = array.itemsize or 1
    if not array.dtype.isnative or any(step % size for step in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    strides = None if array.flags.c_contiguous else [step // size for step in array.strides]
    arguments.set_tensor(index, _dtype_code(array.dtype), array.shape, array.ctypes.data, strides)
    return array


def _call(op: Operator, *given: Any) -> Any:
    arguments = Arguments(op)
    count = len(op.inputs)
    arrays = {i: _set_input(arguments, i, given[i]) for i in range(count) if given[i] is not None}
    copied = [
        i for i in arrays if op.inputs[i].mut and not np.may_share_memory(arrays[i], given[i])
    ]
    for i, j in itertools.product(copied, arrays):
        if i != j and op.inputs[j].mut and np.shares_memory(given[i], given[j]):
            names = f"{op.inputs[i].name} and {op.inputs[j].name}"
            raise Refused(f"{op.name}: {names} are both written in place, but they overlap")
    for index in range(count, len(given)):
        arguments.set_attr(index, given[index])

    results: list[NDArray[Any] | None] = [None] * len(op.outputs)
    raised: list[BaseException] = []

    def allocate(output: int, dtype: int, rank: int, shape: Any) -> int:
        try:
            result = results[output] = np.empty(shape[:rank], _dtype(dtype))
        except BaseException as exception:  # ctypes would print it, and return garbage
            raised.append(exception)
            return 0
        return result.ctypes.data

    try:
        op.library.call("opwright_call", op.index, arguments.values, _abi.Allocate(allocate))
    except MemoryError:
        if raised:
            raise raised.pop() from None
        raise
    for index in copied:
        np.copyto(given[index], arrays[index])
    return bare_or_tuple(results)
