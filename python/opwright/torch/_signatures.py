"""A call's arguments without their data, as the key to what has been planned for such a call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from opwright._arguments import View, dtype_code
from opwright._library import Operator
from opwright.torch._shapes import with_defaults


class _Tensor(NamedTuple):
    dtype: torch.dtype
    shape: torch.Size


def _without_data(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return _Tensor(value.dtype, value.shape)
    return tuple(map(_without_data, value)) if isinstance(value, list | tuple) else value


def signature_of(arguments: Sequence[Any]) -> tuple[Any, bool]:
    """Also whether it can be a key, which it cannot if it has a symbol."""
    signature = tuple(map(_without_data, arguments))
    try:
        hash(signature)
    except TypeError:
        return signature, False
    return signature, True


def described(op: Operator, signature: Any, dims: Sequence[int | None] = ()) -> list[Any]:
    """What the operator carries, for the library. Each tensor in turn loses its axis in `dims`."""
    rest = iter(dims)

    def describe(value: Any) -> Any:
        if isinstance(value, _Tensor):
            dim = next(rest, None)
            shape = [size for axis, size in enumerate(value.shape) if axis != dim]
            return View(dtype_code(value.dtype), shape)
        return [describe(item) for item in value] if isinstance(value, tuple) else value

    return with_defaults(op, [describe(value) for value in signature])


def each_tensor(value: Any, change: Any) -> Any:
    """An argument or a result, with `change` applied to its tensors in turn."""
    if isinstance(value, torch.Tensor):
        return change(value)
    return [each_tensor(item, change) for item in value] if isinstance(value, list) else value
