"""A form of an operator that returns its `mut` inputs, for where torch.compile's own goes wrong.

It keeps calls in order only for an operator that writes nothing, and is always stateful. It has no
form of its own for one that returns a list. And where _bases.py cannot help, it misplaces a tensor
that does not start at the start of its storage.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright import _gradients
from opwright._library import Operator
from opwright._results import bare_or_tuple, flat, written
from opwright.torch import _bases, _layouts, _overlaps, _private, _stateful, _undefined
from opwright.torch._shapes import groups_of, overload

_PREFIX = "opw_functional_"


def _written(op: Operator, arguments: Sequence[Any]) -> list[torch.Tensor]:
    return [tensor for _, tensor in written(op, arguments)]


def _copy_of(tensor: torch.Tensor) -> torch.Tensor:
    """It gives the outputs the layout that the tensor itself would."""
    permuted = _layouts.is_permuted(tensor)
    return tensor.clone(
        memory_format=torch.preserve_format if permuted else torch.contiguous_format
    )


def _on_copies(op: Operator, *arguments: Any) -> Any:
    given = _bases.replace_written(op, arguments, _copy_of)
    return bare_or_tuple([*groups_of(op, overload(op)(*given)), _written(op, given)])


def _record(op: Operator, keys: Any, *arguments: Any) -> Any:
    """An exported program is run with autograd on."""
    returned = _private.below_autograd(overload(op, _PREFIX), keys, arguments)
    if _undefined.is_recorded(arguments):
        _undefined.refuse_gradients(_gradients.no_gradient(op), returned, arguments)
    return returned


def _is_offset(tensor: torch.Tensor) -> bool:
    offset = _private.traced_base_of(tensor).storage_offset()
    return not (isinstance(offset, int) and offset == 0)


def _functionalize(op: Operator, mode: Any, arguments: Any, as_usual: Callable[[], Any]) -> Any:
    if any(_private.is_dtensor(type(value)) for value in flat(arguments)):
        return as_usual()  # the call on its shards comes here next
    changed = _written(op, arguments)
    if any(isinstance(tensor.storage_offset(), torch.SymInt) for tensor in changed):
        _private.lower_offsets()
    gives_lists = any(p.mut for p in op.inputs) and any(p.several for p in op.outputs)
    in_place = not (gives_lists or _stateful.is_stateful(op, arguments))
    if in_place and not any(map(_is_offset, changed)):
        return as_usual()
    _overlaps.refuse_shared(op, arguments)
    with mode:
        if in_place and _bases.can_call(changed):
            return _bases.call(op, arguments)
        returned = overload(op, _PREFIX)(*arguments)
        *groups, copies = returned if op.outputs else [returned]
        for tensor, copy in zip(changed, copies, strict=True):
            tensor.copy_(copy)
    return bare_or_tuple(groups)


def register(registry: torch.library.Library, op: Operator) -> None:
    by_subgraph = _stateful.may_be_stateful(op) and not op.stateful
    if not (by_subgraph or any(p.mut for p in op.inputs)):
        return
    schema, name = _private.schema_of(overload(op)), _PREFIX + op.name
    declared = re.sub(r"\(a\d+!.*?\)", "", str(schema).rpartition(" -> ")[0])
    results = ["Tensor[]" if p.several else "Tensor" for p in op.outputs]
    results += ["Tensor[]"] * (op.gives_any + 1)
    registry.define(f"{name}{declared[declared.index('(') :]} -> ({', '.join(results)})")
    on_copies = functools.partial(_on_copies, op)
    registry.impl(name, on_copies, "CompositeExplicitAutograd")
    registry.impl(name, functools.partial(_record, op), "Autograd", with_keyset=True)
    torch.library.register_fake(f"{registry.ns}::{name}", on_copies, lib=registry)
    _private.on_onnx_export(overload(op, _PREFIX), lambda arguments: on_copies(*arguments))
    if _stateful.may_be_stateful(op):
        _stateful.keep_calls(registry, name)
    if not op.stateful and any(p.mut for p in op.inputs):
        _bases.register(registry, op)
    _private.on_functionalizing(registry, overload(op), functools.partial(_functionalize, op))
