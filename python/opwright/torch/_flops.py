"""An operator's `flops:`, for FlopCounterMode."""

import ctypes
import functools
from typing import Any

import torch

from opwright import _abi
from opwright._arguments import Arguments, View, dtype_code
from opwright._library import Operator
from opwright.torch import _private
from opwright.torch._shapes import example_of, overload, with_defaults


def _described(value: Any) -> Any:
    """With the data that a cost callback can read, and the example's sizes for symbols."""
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return example_of(value)
    dtype, shape = dtype_code(value.dtype), list(map(example_of, value.shape))
    plain = type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided
    if plain and value.is_cpu:
        return View(dtype, shape, data=value.data_ptr(), strides=value.stride())
    return View(dtype, shape)


def _count(op: Operator, *arguments: Any, **_: Any) -> int:
    given = Arguments(op, _described(with_defaults(op, arguments)))
    flops = ctypes.c_uint64()
    _abi.call(op.library.native.opwright_flops, op.index, given.values, ctypes.byref(flops))
    return flops.value


def register(op: Operator) -> None:
    if op.has_cost and hasattr(op.library.native, "opwright_flops"):  # unlike a stored one
        _private.on_counting_flops(overload(op), functools.partial(_count, op))
