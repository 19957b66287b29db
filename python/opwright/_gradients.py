"""What `grad:` and `tangent:` mean, for the hosts that hand over a whole call's values at once."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright._errors import Error
from opwright._library import Operator
from opwright._results import flat


def _origin(op: Operator) -> tuple[str, int]:
    """The operator that this one is a derivative of, and of what order."""
    chain = [op.name]
    for name in chain:
        forwards = (o.name for o in op.library.ops.values() if name in (o.grad, o.tangent))
        chain += [forward for forward in forwards if forward not in chain][:1]
    return chain[-1], len(chain) - 1


def _lacks(op: Operator, what: str, key: str, advice: str) -> str:
    said = f"{op.name} has no {what}"
    if op.takes_any or op.gives_any or any(p.mut for p in op.inputs):
        return f"{said}; an operator that writes in place, or has 'any', has none"
    origin, order = _origin(op)
    if order == 1:
        return (
            f"{said}, which a second derivative of {origin} needs; write grad: all for {origin} "
            f"in ops.yaml, or give {op.name} a {key}"
        )
    if order:
        return (
            f"{said}, which a derivative of {origin} of order {order + 1} needs; grad: all stops "
            f"at order 2, so write {op.name} out in ops.yaml, and give it a {key}"
        )
    return f"{said}; {advice}"


def no_gradient(op: Operator) -> str:
    advice = "add grad: auto to ops.yaml, or grad: all for forward mode and second derivatives too"
    return _lacks(op, "gradient", "grad:", advice)


def no_tangent(op: Operator) -> str:
    advice = "write grad: all in ops.yaml, or add a tangent:"
    return _lacks(op, "forward-mode gradient", "tangent:", advice)


def no_tangent_for(op: Operator, name: str) -> str:
    return f"{op.name} has no forward-mode gradient for {name}: {op.tangent} takes no tangent of it"


def no_gradient_for(op: Operator, name: str) -> str:
    return f"{op.name} has no gradient for {name}: {op.grad} gives no d_{name}"


def no_gradient_through(op: Operator, name: str) -> str:
    return f"{op.name} has no gradient through {name}: {op.grad} takes no d_{name}"


def grad_of(op: Operator) -> Operator:
    if op.grad is None:
        raise Error(no_gradient(op))
    return op.library.ops[op.grad]


def tangent_of(op: Operator) -> Operator:
    if op.tangent is None:
        raise Error(no_tangent(op))
    return op.library.ops[op.tangent]


Call = Callable[[Operator, list[Any]], Sequence[Any]]


def _call_linked(
    op: Operator, linked: Operator, call: Call, own: Sequence[Any], derivatives: dict[Any, Any]
) -> dict[Any, Any]:
    """`own` has a group for each of the operator's parameters and outputs."""
    values = derivatives | {p.name: v for p, v in zip(op.parameters + op.outputs, own, strict=True)}
    returned = call(linked, [values.get(p.name) for p in linked.parameters])
    return {p.name: group for p, group in zip(linked.outputs, returned, strict=True)}


def call_grad(
    op: Operator,
    call: Call,
    arguments: Sequence[Any],
    outputs: Sequence[Any],
    incoming: Sequence[Any],
) -> list[Any]:
    """One group for each of the operator's parameters: its gradient, or None if there is none."""
    taken = {p.gradient: g for p, g in zip(op.outputs, incoming, strict=True)}
    found = _call_linked(op, grad_of(op), call, [*arguments, *outputs], taken)
    return [found.get(p.gradient) for p in op.parameters]


def call_tangent(
    op: Operator,
    call: Call,
    arguments: Sequence[Any],
    outputs: Sequence[Any],
    tangents: Sequence[Any],
    is_inexact: Callable[[Any], bool],
) -> list[Any]:
    """From a group for each parameter, the tangent of each item of `flat(outputs)`. Only one that
    is absent or is not inexact has None, since no host could tell that from zeros."""
    taken = {p.tangent: t for p, t in zip(op.parameters, tangents, strict=True)}
    found = _call_linked(op, tangent_of(op), call, [*arguments, *outputs], taken)
    given: list[Any] = []
    for p, group in zip(op.outputs, outputs, strict=True):
        items = flat([found.get(p.tangent)])
        for i, output in enumerate(flat([group])):
            if output is None or not is_inexact(output):
                given.append(None)
            elif i >= len(items) or items[i] is None:
                raise Error(
                    f"{op.name} has no forward-mode gradient through {p.name}: {op.tangent} gives "
                    "no tangent of it"
                )
            else:
                given.append(items[i])
    return given


def wrong_shape(op: Operator, name: str, given: Sequence[Any], wanted: Sequence[Any]) -> Error:
    return Error(f"{op.grad}: d_{name} has shape {list(given)}, but {name} has {list(wanted)}")


def wrong_tangent(op: Operator, given: Sequence[Any], wanted: Sequence[Any]) -> Error:
    return Error(
        f"{op.tangent}: a tangent has shape {list(given)}, but its output has {list(wanted)}"
    )
