"""Each operator under vmap and autocast."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opwright._arguments import dtype_code
from opwright._library import Operator
from opwright._results import bare_or_tuple, flat, regrouped
from opwright.torch import _overlaps, _private
from opwright.torch._shapes import DTYPES, fake_results, groups_of, overload

_AUTOCAST = (torch.float16, torch.bfloat16, torch.float32)


def _sample(value: Any, dim: Any, pick: Any) -> Any:
    if isinstance(dim, list | tuple):
        return [_sample(item, item_dim, pick) for item, item_dim in zip(value, dim, strict=True)]
    return value if dim is None else pick(value, dim)


def _safe_to_write(op: Operator, dims: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
    """A call on one sample cannot see what the other samples' calls overwrite."""
    given = list(arguments)
    for i, (p, value, dim) in enumerate(zip(op.inputs, arguments, dims, strict=False)):
        if not p.mut:
            (given[i],) = regrouped([t if t is None else t.clone() for t in flat([value])], [value])
        elif any(t is not None for t in flat([value])) and None in flat([dim]):
            raise RuntimeError(f"{op.name}: {p.name} is written in place, so vmap must batch it")
    _overlaps.refuse_shared(op, arguments)
    return given


def each_item(op: Operator, count: int, dims: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """Nothing says that a kernel treats a leading axis as a batch, so it runs on each sample."""
    if any(p.mut for p in op.inputs):
        arguments = tuple(_safe_to_write(op, dims, arguments))
    if count:
        picks = [lambda t, dim, i=i: t.select(dim, i) for i in range(count)]
        runs = [groups_of(op, overload(op)(*_sample(arguments, dims, pick))) for pick in picks]
    else:
        one = _sample(
            arguments, dims, lambda t, dim: t.new_empty(t.shape[:dim] + t.shape[dim + 1 :])
        )
        runs = [groups_of(op, fake_results(op, *one))]
    columns = zip(*map(flat, runs), strict=True)
    stacked = [None if c[0] is None else torch.stack(c)[:count] for c in columns]
    return bare_or_tuple(regrouped(stacked, runs[0]))


def batched(op: Operator, info: Any, dims: Sequence[Any], *arguments: Any) -> tuple[Any, Any]:
    stacked = each_item(op, info.batch_size, dims, arguments)
    groups = groups_of(op, stacked)
    out_dims = [None if tensor is None else 0 for tensor in flat(groups)]
    return stacked, bare_or_tuple(regrouped(out_dims, groups))


def _common_type(op: Operator, inputs: Sequence[Any], index: int) -> torch.dtype | None:
    parameter = op.inputs[index]
    peers = [
        (p, tensor.dtype)
        for p, value in zip(op.inputs, inputs, strict=False)
        for tensor in flat([value])
        if tensor is not None
        and (p is parameter or (p.variable and p.variable == parameter.variable))
    ]
    if not peers or any(dtype not in _AUTOCAST for _, dtype in peers):
        return None
    written = [dtype for p, dtype in peers if p.mut]
    widest = functools.reduce(torch.promote_types, [dtype for _, dtype in peers])
    allowed = [DTYPES[dtype_code(name)] for name in parameter.dtypes]
    return next((dtype for dtype in written or (widest, torch.float32) if dtype in allowed), None)


def autocast(op: Operator, key: str, *arguments: Any) -> Any:
    """Inputs that share a type are widened to one that the operator has. None is ever narrowed,
    unless to match one that is written in place."""
    given = list(arguments)
    for i, (p, value) in enumerate(zip(op.inputs, arguments, strict=False)):
        dtype = None if p.mut or value is None else _common_type(op, arguments, i)
        if dtype is not None:
            (given[i],) = regrouped([tensor.to(dtype) for tensor in flat([value])], [value])
    with _private.without_key(key):
        return overload(op)(*given)
