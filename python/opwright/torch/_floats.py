"""A form of an operator that takes `float` attributes as tensors, so that one graph serves all.

The dispatcher has no symbolic float, and torch.compile keeps one only where it multiplies a tensor.
The form has the operator's name in another namespace. It takes the operator's arguments, where the
example's floats serve for tracing, and then the tensors. It is defined when it is first needed.
"""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opwright._library import Library, Operator, Parameter
from opwright._results import flat, regrouped
from opwright.torch import _autocast, _autograd, _functional, _private, _stateful
from opwright.torch._shapes import overload

_SUFFIX, _PREFIX = "_opw_floats", "opw_"
_SYMBOLS = torch.SymFloat | torch.SymInt


def _with_gradients(op: Operator) -> list[Operator]:
    chain = [op]
    while (grad := chain[-1].grad) and op.library.ops[grad] not in chain:
        chain.append(op.library.ops[grad])
    return chain


@functools.cache
def _free(op: Operator) -> list[tuple[int, Parameter]]:
    """With their places, the floats that decide no result's shape, here or in a gradient."""
    shapes = getattr(op.library.native, "opwright_attr_shapes_results", None)
    if shapes is None:  # a stored library cannot say
        return []
    shapes.restype = ctypes.c_bool
    fixed = {
        p.name
        for each in _with_gradients(op)
        for i, p in enumerate(each.attrs)
        if not p.kind.startswith("float") or shapes(each.index, i)
    }
    return [(i, p) for i, p in enumerate(op.attrs, len(op.inputs)) if p.name not in fixed]


def _run(op: Operator, *arguments: Any) -> Any:
    count = len(op.carried)
    given = list(arguments[:count])
    for (place, _), tensor in zip(_free(op), arguments[count:], strict=False):
        if tensor is not None:
            given[place] = tensor.tolist()
    return _private.entry_of(overload(op))(*given)


def _trace(op: Operator, *arguments: Any) -> Any:
    return overload(op)(*arguments[: len(op.carried)])


@functools.cache
def _forms_of(library: Library) -> tuple[Library, _private.Defaults]:
    forms = library.under(library.name + _SUFFIX)
    for name, form in forms.ops.items():
        free = _free(library.ops[name])
        tensors = [Parameter(_PREFIX + p.name, "", None, True, kind="floats") for _, p in free]
        form.parameters = form.carried = form.carried + tensors
    return forms, _private.Defaults(forms.name)


@functools.cache
def _define(op: Operator) -> Operator:
    forms, registry = _forms_of(op.library)
    declared, _, results = str(_private.schema_of(overload(op))).rpartition(") -> ")
    tensors = "".join(f", Tensor? {_PREFIX}{p.name}=None" for _, p in _free(op))
    registry.define(f"{declared.partition('::')[2]}{tensors}) -> {results}")  # type: ignore[no-untyped-call]
    registry.impl(op.name, functools.partial(_run, op), "CompositeExplicitAutograd")
    trace = functools.partial(_trace, op)
    torch.library.register_fake(f"{forms.name}::{op.name}", trace, lib=registry)
    return forms.ops[op.name]


@functools.cache
def _form_of(op: Operator) -> Any:
    """A gradient operator takes the tensors as it takes attributes: by their names."""
    forms = [_define(each) for each in _with_gradients(op)]
    _, registry = _forms_of(op.library)
    for form in forms:
        if not registry.has(form.name, "Autograd"):
            for part in _autocast, _autograd, _stateful, _functional:
                part.register(registry, form)
    return overload(forms[0])


def _can_stand_in(op: Operator, arguments: Sequence[Any]) -> bool:
    """The form has no rule for a transform or a subclass, nor any of the user's. And a saved model
    must need only the library."""
    tensors = [value for value in flat(arguments) if isinstance(value, torch.Tensor)]
    return all(map(_private.is_traced_plainly, tensors)) and not (
        torch.compiler.is_exporting()
        or _private.transforms_active()
        or _private.in_dual_level()
        or _private.has_users_rule(overload(op))
    )


def _example_of(item: Any) -> float | None:
    if isinstance(item, _SYMBOLS):
        return _private.real_hint_of(item)
    return float(item) if isinstance(item, int | float) else None


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, list | tuple):
        return torch.stack([_as_tensor(item) for item in value])
    if isinstance(value, torch.SymFloat) and _private.reads_a_float(value):
        return torch.ones((), dtype=torch.float64, device="cpu").mul(value)
    # That product would take an integer through 32 bits.
    return torch.scalar_tensor(value, dtype=torch.float64, device="cpu")


def call(op: Operator, entry: Any, arguments: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """Through the form if a float is symbolic, and else through `entry`, which fixes each one."""
    if not _private.is_compiling_now() or not _can_stand_in(op, [*arguments, *named.values()]):
        return entry(*arguments, **named)
    names = [argument.name for argument in _private.schema_of(overload(op)).arguments]
    given, named, tensors = list(arguments), dict(named), {}
    for place, p in _free(op):
        value = given[place] if place < len(given) else named.get(names[place])
        examples = [_example_of(item) for item in flat([value])]
        if None in examples or not any(isinstance(item, _SYMBOLS) for item in flat([value])):
            continue
        if not all(map(_private.stays_exact, flat([value]))):
            continue
        tensors[_PREFIX + p.name] = _as_tensor(value)
        (example,) = regrouped(examples, [value])
        if place < len(given):
            given[place] = example
        else:
            named[names[place]] = example
    return (_form_of(op) if tensors else entry)(*given, **named, **tensors)
