"""Each operator under vmap."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright._library import Operator
from opwright._results import bare_or_tuple, flat, regrouped
from opwright.torch import _overlaps
from opwright.torch._shapes import fake_results, groups_of, overload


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
