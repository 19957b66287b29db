"""Operators on NumPy arrays, with no framework. bf16 and the 8-bit reals are ml_dtypes'."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import _abi, _arrays, _kinds, _process
from opwright._arguments import Arguments
from opwright._errors import Refused
from opwright._graph import text_of
from opwright._library import Operator, Parameter, PathLike, open_library
from opwright._namespace import Function, Operators, define_function
from opwright._results import Results, spread_any

__all__ = ["load"]


def load(path: PathLike) -> Operators:
    """The operators of a built library."""
    library = open_library(path)
    return _process.once(("numpy", library), lambda: Operators(library, "numpy", _define))


def _define(op: Operator) -> Function:
    return define_function(op, "return _call(_op, {arguments})", {"_call": _call, "_op": op})


def _carried(op: Operator, parameter: Parameter, given: Any) -> Any:
    if given is None:
        return None
    if parameter.mut and not (isinstance(given, np.ndarray) and given.flags.writeable):
        raise Refused(
            f"{op.name}: {parameter.name} is written in place, so it must be a writable array"
        )
    if parameter.several and isinstance(given, list | tuple):
        return [None if item is None else _arrays.view_of(item) for item in given]
    return _arrays.view_of(given) if parameter.is_operand else text_of(given)


def _allocate(tensor: _abi.Tensor, present: bool) -> NDArray[Any] | None:
    if not present:
        return None
    result = np.empty(tensor.shape[: tensor.rank], _arrays.dtype_of(tensor.dtype))
    tensor.data = result.ctypes.data
    return result


def _call(op: Operator, *arguments: Any) -> Any:
    given = _arrays.with_kinds(op, arguments, _arrays.array_for)
    views = [_carried(op, p, value) for p, value in zip(op.carried, given, strict=True)]
    written = [i for i, p in enumerate(op.inputs) if p.mut and given[i] is not None]
    copied = [i for i in written if not np.may_share_memory(views[i].owner, given[i])]
    for i, j in itertools.product(copied, written):
        if i != j and np.shares_memory(given[i], given[j]):
            names = f"{op.inputs[i].name} and {op.inputs[j].name}"
            raise Refused(f"{op.name}: {names} are both written in place, but they overlap")
    held = Arguments(op, views)
    results = Results(op, _allocate).gather(op.library.native.opwright_call, op.index, held.values)
    for i in copied:
        np.copyto(given[i], views[i].owner)
    return spread_any(op, results.groups, results.kinds, _kinds.plain_value)
