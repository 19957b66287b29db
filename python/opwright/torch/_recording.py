"""The usual recorded call, written out for each operator, since Python's loops cost more than it.

That is reverse mode with no transform, on an operator with no list of tensors. Whatever else comes,
in either pass, goes to the general code of _autograd.py. The dispatcher comes in by `kernel`, and
the operator's own function by `shortcut`, which saves the trip there and back.
"""

import ctypes
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch

from opwright import _gradients
from opwright._library import Operator, Parameter
from opwright._namespace import Function
from opwright.torch import _private
from opwright.torch._shapes import overload, with_defaults
from opwright.torch._undefined import kind_of

_SOURCE = """
def kernel(keys, {declared}):
    if transforms_active() or in_dual_level() {or_undefined}:
        return in_general(keys, {arguments})
    {defaults}
    return apply({operands}{attrs}keys)

def shortcut({arguments}):
    if {any_subclass} or in_function_mode() or in_dual_level() {or_undefined} or not is_first():
        return entry({arguments})
    {defaults}
    return apply({unwrapped}{copied_attrs})

def forward(ctx, {operands}{attrs}keys=None):
    if keys is None:
        {results} = returned = entry({arguments})
    else:
        {results} = returned = redispatch(keys & below_autograd, {arguments})
    {save}
    ctx.materialize_grads = False
    ctx.kept = {attrs}{shapes}{kinds},
    return returned

def backward(ctx, {incoming}):
    if any_autocast() or {unusual}:
        return backward_in_general(ctx, {incoming})
    {attrs}{shape_names}_ = ctx.kept
    {restore}
    {found} = returned = grad({grad_arguments})
    if {fitting}:
        return {gradients}{no_more}
    return finish(ctx, ({incoming}), returned)
"""


def applies_to(op: Operator) -> bool:
    if not hasattr(op.library.native, "opwright_torch_bind_is_first"):  # as in a stored one
        return False
    if not op.grad or not any(p.gradient for p in op.parameters):
        return False
    return not any(p.several for o in (op, _gradients.grad_of(op)) for p in o.inputs + o.outputs)


def _listed(items: Iterable[str]) -> str:
    return "".join(f"{item}, " for item in items)


def _unless_none(name: str, value: str) -> str:
    return f"None if {name} is None else {value}"


def _fits(parameter: Parameter, gradient: str, shape: str) -> str:
    """Autograd sums a broadcast input's gradient, which it cannot do in 8 bits."""
    test = "dtype.itemsize > 1" if parameter.broadcast else f"shape == {shape}"
    return f"({shape} is None or {gradient} is not None and {gradient}.{test})"


def _may_need_zeros(op: Operator) -> bool:
    """For a result that was not used beside another, or a gradient that was not given."""
    return len(op.outputs) > 1 or any(" if " in p.rule for p in _gradients.grad_of(op).outputs)


def _grad_arguments(op: Operator, names: Mapping[str, str]) -> Iterator[str]:
    grad = _gradients.grad_of(op)
    for i, (p, default) in enumerate(zip(grad.parameters, with_defaults(grad, []), strict=True)):
        name, fallback = names.get(p.name), "None" if default is None else f"grad_defaults[{i}]"
        if name is None or default is None:
            yield name or fallback
        else:
            yield f"{fallback} if {name} is None else {name}"


def _source(op: Operator) -> str:
    """Names are made from positions, so that none of the user's can clash."""
    grad = _gradients.grad_of(op)
    own = {p.name: f"v{i}" for i, p in enumerate(op.parameters + op.outputs)}
    incoming = {p.gradient: f"d_{own[p.name]}" for p in op.outputs if p.gradient}
    found = {p.name: f"g{i}" for i, p in enumerate(grad.outputs)}
    operands = [p for p in op.parameters if p.is_operand]
    attrs = [p for p in op.parameters if not p.is_operand]
    taken = {p.name for p in grad.parameters}
    saved = _listed(own[p.name] for p in operands + op.outputs if p.name in taken)
    undefined = _listed(own[p.name] for p in operands if not p.gradient)
    inputs, outputs = ([own[p.name] for p in side] for side in (operands, op.outputs))
    kinds = _listed(_unless_none(t, f"kind_of({t})") for t in inputs + outputs)
    defaults = zip(op.parameters, with_defaults(op, []), strict=True)
    return _SOURCE.format(
        declared=_listed(f"{own[p.name]}=None" for p in op.parameters),
        or_undefined=undefined and f"or any_requires_grad({undefined})",
        arguments=_listed(own[p.name] for p in op.parameters),
        defaults="\n    ".join(
            f"if {own[p.name]} is None: {own[p.name]} = defaults[{i}]"
            for i, (p, default) in enumerate(defaults)
            if default is not None
        ),
        attrs=_listed(own[p.name] for p in attrs),
        # The caller may change a list before the backward pass.
        copied_attrs=_listed(
            _unless_none(own[p.name], f"tuple({own[p.name]})") if "[]" in p.kind else own[p.name]
            for p in attrs
        ),
        any_subclass=" or ".join(f"type({t}) not in plain" for t in inputs),
        unwrapped=_listed(_unless_none(t, f"unwrap_if_dead({t})") for t in inputs),
        operands=_listed(inputs),
        results=", ".join(outputs),
        save=saved and f"ctx.save_for_backward({saved})",
        shapes=_listed(_unless_none(t, f"{t}.shape") for t in inputs),
        kinds=f"({kinds})" if _may_need_zeros(op) else "None",
        incoming=_listed(f"d_{t}" for t in outputs),
        unusual=" or ".join(
            f"d_{own[p.name]} is {'' if p.gradient else 'not '}None" for p in op.outputs
        ),
        shape_names=_listed(f"s_{t}" for t in inputs),
        restore=saved and f"{saved} = ctx.saved_tensors",
        found=", ".join(found.values()),
        grad_arguments=_listed(_grad_arguments(op, own | incoming)),
        fitting=" and ".join(
            _fits(p, found[p.gradient], f"s_{own[p.name]}") for p in operands if p.gradient
        ),
        gradients=_listed(found[p.gradient] if p.gradient else "None" for p in operands),
        no_more="None, " * (len(attrs) + 1),  # autograd drops the last if there were no keys
    )


def write_out(op: Operator, general: Mapping[str, Function]) -> tuple[Function, Function]:
    """The kernel and the shortcut, both for calls that are known to need a gradient. `general` has
    what the source hands over to."""
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p)
    bind_is_first = prototype(("opwright_torch_bind_is_first", op.library.native))
    scope: dict[str, Any] = {
        **general,
        "transforms_active": _private.transforms_active,
        "in_dual_level": _private.in_dual_level,
        "any_requires_grad": _private.any_requires_grad,
        "any_autocast": _private.any_autocast,
        "in_function_mode": _private.in_function_mode,
        "unwrap_if_dead": _private.unwrap_if_dead,
        "plain": {torch.Tensor, torch.nn.Parameter, type(None)},
        "is_first": bind_is_first(overload(op).name().encode()),
        "entry": _private.entry_of(overload(op)),
        "below_autograd": _private.BELOW_AUTOGRAD,
        "defaults": with_defaults(op, []),
        "grad_defaults": with_defaults(_gradients.grad_of(op), []),
        "kind_of": kind_of,
        "redispatch": _private.redispatch_of(overload(op)),
        "grad": _private.entry_of(overload(_gradients.grad_of(op))),
    }
    exec(compile(_source(op), f"<opwright recording {op.name}>", "exec"), scope)
    scope["apply"] = _private.function_of(
        f"{op.library.name}_{op.name}",
        scope["forward"],
        scope["backward"],
        scope["backward_in_general"],
    )
    return scope["kernel"], scope["shortcut"]
