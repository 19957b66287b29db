"""What `grad:` means, for the hosts that hand over a whole call's values at once."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright._errors import Error
from opwright._library import Operator


def no_gradient(op: Operator) -> str:
    if op.takes_any or op.gives_any or any(p.mut for p in op.inputs):
        return (
            f"{op.name} has no gradient; an operator that writes in place, or has 'any', has none"
        )
    return f"{op.name} has no gradient; add a grad: to ops.yaml"


def no_gradient_for(op: Operator, name: str) -> str:
    return f"{op.name} has no gradient for {name}: {op.grad} gives no d_{name}"


def no_gradient_through(op: Operator, name: str) -> str:
    return f"{op.name} has no gradient through {name}: {op.grad} takes no d_{name}"


def grad_of(op: Operator) -> Operator:
    if op.grad is None:
        raise Error(no_gradient(op))
    return op.library.ops[op.grad]


def call_grad(
    op: Operator,
    call: Callable[[Operator, list[Any]], Sequence[Any]],
    arguments: Sequence[Any],
    outputs: Sequence[Any],
    incoming: Sequence[Any],
) -> list[Any]:
    """One group for each of the operator's parameters: its gradient, or None if there is none."""
    grad = grad_of(op)
    values = {p.gradient: g for p, g in zip(op.outputs, incoming, strict=True)}
    values |= {
        p.name: v for p, v in zip(op.parameters + op.outputs, [*arguments, *outputs], strict=True)
    }
    returned = call(grad, [values.get(p.name) for p in grad.parameters])
    found = {p.name: group for p, group in zip(grad.outputs, returned, strict=True)}
    return [found[p.gradient] if p.gradient else None for p in op.parameters]


def wrong_shape(op: Operator, name: str, given: Sequence[Any], wanted: Sequence[Any]) -> Error:
    return Error(f"{op.grad}: d_{name} has shape {list(given)}, but {name} has {list(wanted)}")
