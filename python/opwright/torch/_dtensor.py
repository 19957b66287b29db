"""Each operator on DTensors: one call on each rank's shard, where `batch:` allows it.

This is imported with the first such call. It does the work of a sharding strategy, and more: one of
those drops a write to an input that has to move, and gathers an axis that leaves a shard empty.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from opwright import _batch, _kinds
from opwright._errors import Refused
from opwright._library import Operator, Parameter
from opwright._results import bare_or_tuple, flat
from opwright.torch import _private
from opwright.torch._shapes import example_of, fake_results, groups_of, overload
from opwright.torch._signatures import described, each_tensor, signature_of
from opwright.torch._stateful import is_stateful

Cuts = Sequence[_batch.Cut | None]  # for each of the mesh's dimensions


def _find_cuts(op: Operator, signature: Any) -> list[_batch.Cut]:
    return _batch.cuts(op, described(op, signature))


_known_cuts = functools.lru_cache(maxsize=4096)(_find_cuts)


def _on_mesh(op: Operator, parameter: Parameter, tensor: Any, mesh: Any) -> Any:
    """A plain tensor may differ among the ranks. One that holds a single number is taken not to."""
    if isinstance(tensor, DTensor):
        if tensor.device_mesh != mesh:
            raise Refused(f"{op.name}: {parameter.name} is on another mesh than an earlier input")
        return tensor
    is_single = not any(tensor.stride()) or tensor.numel() == 1
    is_shared = is_single or parameter.kind == "any" or parameter in op.attrs
    if not (_private.replicates_plain_tensors() or (is_shared and not parameter.mut)):
        raise Refused(
            f"{op.name}: got mixed torch.Tensor and DTensor; make {parameter.name} a DTensor too"
        )
    return DTensor.from_local(tensor, mesh)


def _choose(cuts: Sequence[_batch.Cut], operands: Sequence[Any], dimension: int) -> Any:
    """The cut that leaves what is written where it is, or else the largest input that it can."""
    written = [i for i, (p, _) in enumerate(operands) if p.mut]
    sizes = [math.prod(max(example_of(n), 0) for n in tensor.shape) for _, tensor in operands]
    for i in sorted(written or range(len(operands)), key=lambda i: -sizes[i]):
        placement = operands[i][1].placements[dimension]
        for cut in cuts:
            if type(placement) is Shard and cut.operands[i] == placement.dim:
                return cut
    return None


def _placed(op: Operator, parameter: Parameter, tensor: Any, axes: Sequence[int | None]) -> Any:
    if parameter.mut and any(placement.is_partial() for placement in tensor.placements):
        raise Refused(
            f"{op.name}: {parameter.name} is written in place, so it cannot be Partial; "
            "redistribute it first"
        )
    wanted = tuple(Replicate() if axis is None else Shard(axis) for axis in axes)
    return tensor if tensor.placements == wanted else tensor.redistribute(placements=wanted)


def _strides_like(local: torch.Tensor, shape: Sequence[Any]) -> tuple[Any, ...]:
    """Those of the whole, in the shard's order."""
    order = range(local.dim()) if local.is_contiguous() else local.dim_order()
    strides, step = [1] * local.dim(), 1
    for axis in reversed(order):
        strides[axis], step = step, step * torch.sym_max(shape[axis], 1)
    return tuple(strides)


def _whole(mesh: Any, cuts: Cuts, sizes: Sequence[Any], index: int, agree: bool, local: Any) -> Any:
    """`agree` gives every rank the first one's result."""
    shape, placements = list(local.shape), []
    for cut, size in zip(cuts, sizes, strict=True):
        axis = cut.results[index] if cut else None
        placements.append(Shard(local.dim() + axis) if axis else Partial() if cut else Replicate())
        if axis:
            shape[axis] = size
    strides = _strides_like(local, shape)
    return DTensor.from_local(
        local, mesh, placements, run_check=agree, shape=torch.Size(shape), stride=strides
    )


def _size_along(cut: _batch.Cut | None, operands: Sequence[Any]) -> Any:
    axes = zip(operands, cut.operands, strict=True) if cut else ()
    return next((tensor.shape[axis] for (_, tensor), axis in axes if axis is not None), None)


def _write_back(tensor: Any, placed: Any, agree: bool) -> None:
    if agree:
        placed = DTensor.from_local(placed.to_local(), placed.device_mesh, run_check=True)
    if placed is not tensor:
        tensor.to_local().copy_(placed.redistribute(placements=tensor.placements).to_local())
    torch.autograd.graph.increment_version(tensor)


def _as_returned(op: Operator, groups: list[Any], wrap: Any) -> Any:
    """Of the results of `any`, only those that stand for tensors become DTensors."""
    wrapped = [
        each_tensor(g, functools.partial(wrap, i))
        for i, g in enumerate(groups[: len(op.outputs) - op.gives_any])
    ]
    if op.gives_any:
        values, tags = groups[-2:]
        letters = [
            letter for tag in tags if (letter := _kinds.ALPHABET[tag.dim() - 1]) not in "n[]"
        ]
        pairs = zip(values, letters, strict=True)
        wrapped += [[wrap(len(wrapped), t) if letter == "t" else t for t, letter in pairs], tags]
    return bare_or_tuple(wrapped)


@torch.no_grad()
def call(op: Operator, arguments: Sequence[Any]) -> Any:
    mesh = next(t.device_mesh for t in flat(arguments) if isinstance(t, DTensor))
    operands = [
        (p, _on_mesh(op, p, tensor, mesh))
        for p, value in zip(op.carried, arguments, strict=False)
        for tensor in flat([value])
        if isinstance(tensor, torch.Tensor)
    ]
    signature, is_constant = signature_of(arguments)
    allowed = (_known_cuts if is_constant else _find_cuts)(op, signature)
    cuts = [_choose(allowed, operands, dimension) for dimension in range(mesh.ndim)]
    sizes = [_size_along(cut, operands) for cut in cuts]
    if mesh.get_coordinate() is None:  # this rank has no shard, and needs only the shapes
        results = groups_of(op, fake_results(op, *arguments))
        return _as_returned(op, results, lambda i, t: _whole(mesh, cuts, sizes, i, False, t))
    placed = [
        _placed(op, p, tensor, [cut.operands[i] if cut else None for cut in cuts])
        for i, (p, tensor) in enumerate(operands)
    ]
    shards = (tensor.to_local() for tensor in placed)
    returned = overload(op)(*(each_tensor(value, lambda _: next(shards)) for value in arguments))
    # Equal calls of a stateful operator may differ, but what is replicated must not.
    agree = is_stateful(op, arguments)
    for (p, tensor), copy in zip(operands, placed, strict=True):
        if p.mut:
            _write_back(tensor, copy, agree)
    return _as_returned(
        op, groups_of(op, returned), lambda i, t: _whole(mesh, cuts, sizes, i, agree, t)
    )


@torch.no_grad()
def on_own_shard(function: Any, arguments: Sequence[Any]) -> Any:
    """For an operator that only looks at its first argument, and gives every rank one result."""
    tensor, *rest = arguments
    return DTensor.from_local(function(tensor.to_local(), *rest), tensor.device_mesh)
