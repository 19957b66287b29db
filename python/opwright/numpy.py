"""Operators on NumPy arrays, with no framework. bf16 and the 8-bit reals are ml_dtypes'."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import _abi, _arrays, _inline, _kinds, _native_call, _process, _threads
from opwright._arguments import Arguments
from opwright._errors import Refused
from opwright._graph import text_of
from opwright._library import Operator, Parameter, PathLike, open_library
from opwright._namespace import Function, Operators, define_function
from opwright._results import Results, spread_any, written
from opwright._spans import touching
from opwright._threads import get_num_threads, set_num_threads

__all__ = ["get_num_threads", "inline", "load", "set_num_threads"]


def load(path: PathLike) -> Operators:
    """Loads a built library, and returns a module with a function for each of its operators.

    `path` is the library's file, its project's folder or its build folder. After a rebuild, call it
    again to get the new kernels. It raises `FileNotFoundError` if the path does not exist, and
    `opwright.Error` if it finds no built library there that it can use.
    """
    library = open_library(path)
    return _process.once(("numpy", library), lambda: Operators(library, "numpy", _define))


inline = _inline.for_host(load)


def _define(op: Operator) -> Function:
    call = _native_call.bind(op, functools.partial(_call, op))
    return define_function(op, "return _call({arguments})", {"_call": call})


def _carried(parameter: Parameter, given: Any) -> Any:
    if given is None:
        return None
    if parameter.several and isinstance(given, list | tuple):
        return [None if item is None else _arrays.view_of(item) for item in given]
    return _arrays.view_of(given) if parameter.is_operand else text_of(given)


def _allocate(tensor: _abi.Tensor, present: bool) -> NDArray[Any] | None:
    if not present:
        return None
    shape, dtype = tensor.shape[: tensor.rank], _arrays.dtype_of(tensor.dtype)
    if tensor.strides:
        order = np.argsort([-step for step in tensor.strides[: tensor.rank]], kind="stable")
        result = np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))
    else:
        result = np.empty(shape, dtype)
    tensor.data = result.ctypes.data
    return result


def _span(array: NDArray[Any]) -> tuple[int, int]:
    """The addresses of its first byte, and of the one after its last."""
    reaches = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data + sum(reach for reach in reaches if reach < 0)
    return start, start + sum(map(abs, reaches)) + array.itemsize


def _refuse_overlaps(op: Operator, arrays: list[tuple[str, NDArray[Any]]]) -> None:
    for i, j in touching([_span(array) for _, array in arrays]):
        if np.shares_memory(arrays[i][1], arrays[j][1]):
            names = f"{arrays[i][0]} and {arrays[j][0]}"
            raise Refused(f"{op.name}: {names} are both written in place, but they overlap")


def _run(op: Operator, held: Arguments) -> Results:
    results, native = Results(op.outputs, _allocate), op.library.native
    if not hasattr(native, "opwright_call_in_pool"):
        return results.gather(op.library.call, op.index, held.values)
    pool = ctypes.byref(_threads.pool_for(op.library))
    return results.gather(native.opwright_call_in_pool, op.index, held.values, pool)


def _call(op: Operator, *arguments: Any) -> Any:
    results = call_carried(op, _arrays.with_kinds(op, arguments, _arrays.array_for))
    return spread_any(op, results.groups, results.kinds, _kinds.plain_value)


def call_carried(op: Operator, given: Sequence[Any]) -> Results:
    arrays = written(op, given)
    for name, array in arrays:
        if not (isinstance(array, np.ndarray) and array.flags.writeable):
            raise Refused(f"{op.name}: {name} is written in place, so it must be a writable array")
    views = [_carried(p, value) for p, value in zip(op.carried, given, strict=True)]
    copies = [
        (array, view.owner)
        for (_, array), (_, view) in zip(arrays, written(op, views), strict=True)
        if array.size and not np.may_share_memory(view.owner, array)
    ]
    if copies:  # the library sees only the copy, and so cannot tell
        _refuse_overlaps(op, arrays)
    results = _run(op, Arguments(op, views))
    for array, copy in copies:
        np.copyto(array, copy)
    return results
