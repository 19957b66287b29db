"""Operators whose every call must run, once and in its turn."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opwright._errors import Error
from opwright._library import Operator
from opwright._results import bare_or_tuple, flat, regrouped
from opwright.torch import _private, _vmap
from opwright.torch._shapes import groups_of, overload, with_defaults


def may_be_stateful(op: Operator) -> bool:
    return op.stateful or any(p.kind == "graph" for p in op.attrs)


def is_stateful(op: Operator, arguments: Sequence[Any]) -> bool:
    return op.is_stateful_with(with_defaults(op, arguments))


def _unless_replayed(op: Operator, keys: Any, *arguments: Any) -> Any:
    """Under torch.compile, a checkpoint keeps the first call's results instead."""
    if _private.in_checkpoint_replay() and is_stateful(op, arguments):
        raise Error(
            f"{op.name} is stateful, so a checkpoint cannot call it again in the backward pass; "
            "call it outside the checkpointed function"
        )
    return _private.on_backend(overload(op), keys, arguments)


def _in_vmap(op: Operator, *arguments: Any) -> Any:
    """vmap would share one call among all the items if no input is batched."""
    vmap = _private.current_vmap()
    tensors = [value for value in flat(arguments) if isinstance(value, torch.Tensor)]
    with _private.without_key("FuncTorchVmapMode"):
        if (
            any(_private.level_of(tensor) == vmap.level() for tensor in tensors)
            or vmap.randomness() == "same"
            or not is_stateful(op, arguments)
        ):
            return overload(op)(*arguments)
        with _private.without_key("FuncTorchBatched"):
            stacked = _vmap.each_item(op, vmap.batch_size(), [None] * len(arguments), arguments)
    groups = groups_of(op, stacked)
    batched = [t if t is None else _private.add_batch_dim(t, 0, vmap.level()) for t in flat(groups)]
    return bare_or_tuple(regrouped(batched, groups))


def keep_calls(registry: torch.library.Library, name: str) -> None:
    _private.keep_in_order(registry, name)
    _never_fold(getattr(getattr(torch.ops, registry.ns), name).default)


def _never_fold(function: Any) -> None:
    """Tracers run a call whose inputs are constants, and a CUDA graph replays only its launches."""
    _private.add_tags(function, torch.Tag.nondeterministic_seeded, torch.Tag.cudagraph_unsafe)
    torch.fx.node.has_side_effect(function)


def register(registry: torch.library.Library, op: Operator) -> None:
    if not may_be_stateful(op):
        return
    registry.impl(op.name, functools.partial(_in_vmap, op), "FuncTorchVmapMode")
    # Every real call passes this key, even one with no tensor.
    guard = functools.partial(_unless_replayed, op)
    registry.impl(op.name, guard, "BackendSelect", with_keyset=True)
    if op.stateful and not any(p.mut for p in op.inputs):
        keep_calls(registry, op.name)
    else:  # _functional.py puts another operator in its place
        _never_fold(overload(op))
