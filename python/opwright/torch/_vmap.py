"""Each operator under vmap: one call where `batch:` allows it, and otherwise one for each item."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _batch
from opwright._library import Operator
from opwright._results import bare_or_tuple, flat, regrouped
from opwright.torch import _overlaps, _private
from opwright.torch._shapes import fake_results, groups_of, overload
from opwright.torch._signatures import described, each_tensor, signature_of

_MOST_KEPT = 4096  # plans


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
    """The results of one call for each item, stacked."""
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


def _find_join(op: Operator, signature: Any, dims: Sequence[int | None]) -> _batch.Join | None:
    given = described(op, signature, dims)
    owners = [
        p
        for p, value in zip(op.carried, given, strict=True)
        if p.is_operand
        for view in flat([value])
        if view
    ]
    if any(p.mut and dim is None for p, dim in zip(owners, dims, strict=True)):
        return None  # the loop says why not
    return _batch.join(op, given, [[dim is not None for dim in dims]], has_strides=True)


_known_join = functools.lru_cache(maxsize=_MOST_KEPT)(_find_join)


def _with_items(tensor: Any, dim: int | None, place: _batch.Place, count: Any, join: Any) -> Any:
    """A view in which the items' axis is in its place, and not yet merged."""
    if dim is None:
        tensor, dim = tensor.unsqueeze(place.axis), place.axis
    if dim != place.axis:
        tensor = tensor.movedim(dim, place.axis)
    for _ in range(place.padding):
        tensor = tensor.unsqueeze(1)
    sizes = (count, join.size) if join.merges else (count,)
    shape = tensor.shape
    if place.is_full and shape[place.axis : place.axis + len(sizes)] != sizes:
        tensor = tensor.expand(*shape[: place.axis], *sizes, *shape[place.axis + len(sizes) :])
    return tensor


def _has_one_step(tensor: Any, axis: int) -> bool:
    """Whether this axis and the next can be viewed as one."""
    (outer, inner), (count, size) = tensor.stride()[axis : axis + 2], tensor.shape[axis : axis + 2]
    return bool(count == 1 or size == 1 or outer == inner * size)


def _merged(op: Operator, join: _batch.Join, arguments: Sequence[Any], call: Any) -> Any:
    """Merging two axes may take a copy, which must then be written back."""
    places = iter(join.operands)
    copies = []

    def merge(tensor: Any, is_written: bool) -> Any:
        if not (place := next(places)):
            return tensor
        merged = tensor.flatten(place.axis, place.axis + 1)
        if is_written and not _has_one_step(tensor, place.axis):
            copies.append((tensor, merged))
        return merged

    given = [
        each_tensor(value, functools.partial(merge, is_written=p.mut))
        for p, value in zip(op.carried, arguments, strict=False)
    ]
    if copies:
        _overlaps.refuse_shared(op, arguments)
    returned = call(*given)
    for tensor, copy in copies:
        tensor.copy_(copy.view(tensor.shape))
    return returned


def _joined(
    op: Operator, call: Any, join: Any, level: int, arguments: Any, dims: Any, count: Any
) -> Any:
    rest = zip(dims, join.operands, strict=True)

    def arrange(tensor: Any) -> Any:
        dim, place = next(rest)
        return _with_items(tensor, dim, place, count, join) if place else tensor

    def as_items(axis: int, result: Any) -> Any:
        axis += result.dim()
        result = result.unflatten(axis, (count, join.size)) if join.merges else result
        return _private.add_batch_dim(result, axis, level)

    given = [each_tensor(value, arrange) for value in arguments]
    groups = groups_of(op, _merged(op, join, given, call) if join.merges else call(*given))
    return bare_or_tuple(
        [
            each_tensor(group, functools.partial(as_items, axis))
            for group, axis in zip(groups, join.results, strict=False)
        ]
    )


def _looped(op: Operator, level: int, arguments: Any, dims: Any, count: Any) -> Any:
    rest = iter(dims)
    grouped = [
        each_tensor(value, lambda _: next(rest)) if p.is_operand else None
        for p, value in zip(op.carried, arguments, strict=False)
    ]
    groups = groups_of(op, each_item(op, count, grouped, arguments))
    return bare_or_tuple(each_tensor(groups, lambda t: _private.add_batch_dim(t, 0, level)))


def _in_general(op: Operator, call: Any, level: int, arguments: Sequence[Any]) -> tuple[Any, Any]:
    """Also gives the results' axes, if such a call needs no more than to be made as it is."""
    dims: list[int | None] = []
    tensors = []

    def unwrap(batched: torch.Tensor) -> Any:
        tensor, dim = _private.unwrap_batched(batched, level)
        dims.append(dim)
        tensors.append(tensor)
        return tensor

    given = [each_tensor(value, unwrap) for value in arguments]
    counts = [t.shape[dim] for t, dim in zip(tensors, dims, strict=True) if dim is not None]
    if not counts:  # an outer vmap's
        return call(*arguments), None
    join = None
    if op.batch:
        signature, is_constant = signature_of(given)
        join = (_known_join if is_constant else _find_join)(op, signature, tuple(dims))
    if not join:
        return _looped(op, level, given, dims, counts[0]), None
    is_ready = not join.merges and all(
        not place or (place.axis == dim and not place.padding)
        for place, dim in zip(join.operands, dims, strict=True)
    )
    return _joined(
        op, call, join, level, given, dims, counts[0]
    ), join.results if is_ready else None


def _kernel(op: Operator) -> Any:
    """The commonest call has its items where the batch axis goes. It is kept short, since
    torch.vmap itself costs as much as a kernel does on a megabyte."""
    call = _private.entry_of(overload(op))
    unwrap, wrap = _private.unwrap_batched, _private.add_batch_dim
    below = _private.keys_guard("FuncTorchBatched")
    has_one_result = len(op.outputs) == 1 and not op.outputs[0].several
    ready: dict[Any, int] = {}

    def kernel(*arguments: Any) -> Any:
        level = _private.vmap_level()
        given, key = [], []
        for value in arguments:
            if isinstance(value, torch.Tensor):
                value, dim = unwrap(value, level)
                key.append((value.shape, dim))
            else:
                key.append(value)
            given.append(value)
        try:
            axis = ready.get(known := tuple(key))
        except TypeError:  # it has a list, or a symbol
            axis = known = None
        with below():
            if axis is not None:
                result = call(*given)
                return wrap(result, result.dim() + axis, level)
            returned, axes = _in_general(op, call, level, arguments)
        if known and axes and axes[0] and has_one_result:
            if len(ready) == _MOST_KEPT:
                ready.clear()
            ready[known] = axes[0]
        return returned

    return kernel


def register(registry: torch.library.Library, op: Operator) -> None:
    """register_vmap would do the same through trees, which costs more than many a call."""
    registry.impl(op.name, _kernel(op), "FuncTorchBatched")
