"""One call, with the gradient that its `grad:` gives."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from opwright import _arrays, _gradients, _kinds
from opwright._errors import Error
from opwright._graph import text_of
from opwright._library import Operator, Parameter
from opwright._results import flat, present_groups, spread_any
from opwright.jax._devices import sharded_like, varying_like
from opwright.jax._plan import Plan, plan_call


def _array(value: Any) -> Any:
    """Under jit, jnp would make a constant a tracer, whose values no shape function can read."""
    if isinstance(value, jax.Array):
        return value
    array = np.asarray(value)
    narrowed = array.astype(jax.dtypes.canonicalize_dtype(array.dtype.newbyteorder("=")))
    if array.dtype.kind in "iu" and not np.array_equal(narrowed, array):
        raise OverflowError(f"{value!r:.100} does not fit in 32 bits; turn on jax_enable_x64")
    return narrowed


def _carried(parameter: Parameter, value: Any) -> Any:
    if value is None or not parameter.is_operand:
        return text_of(value)
    return (
        list(map(_array, value))
        if parameter.several and isinstance(value, list | tuple)
        else _array(value)
    )


def _call(prefix: str, op: Operator, arguments: Sequence[Any]) -> tuple[Plan, Sequence[Any]]:
    given = _arrays.with_kinds(op, arguments, _arrays.unless_tensor)
    plan, operands = plan_call(
        prefix, op, [_carried(p, v) for p, v in zip(op.carried, given, strict=True)]
    )
    return plan, _compiled(plan)(*varying_like(operands, operands))


def _groups(plan: Plan, results: Sequence[Any]) -> list[Any]:
    return present_groups(results[: len(flat(plan.views))], plan.views)


def _read(letter: str, array: Any) -> Any:
    return array if isinstance(array, jax.core.Tracer) else _kinds.plain_value(letter, array)


def returned(prefix: str, op: Operator, arguments: Sequence[Any]) -> Any:
    plan, results = _call(prefix, op, arguments)
    sizes = results[len(flat(plan.views)) :]
    return spread_any(op, _groups(plan, results), plan.kinds, _read, sizes)


def _fitted(op: Operator, parameter: Parameter, gradient: Any, operand: Any) -> Any:
    if parameter.broadcast:
        gradient = gradient.sum(tuple(range(gradient.ndim - operand.ndim)))
        stretched = tuple(axis for axis, size in enumerate(operand.shape) if size == 1)
        gradient = gradient.sum(stretched, keepdims=True)
    if gradient.shape != operand.shape:
        raise _gradients.wrong_shape(op, parameter.name, gradient.shape, operand.shape)
    return sharded_like(gradient.astype(operand.dtype), operand)


def _backward(plan: Plan, saved: Any, incoming: Sequence[Any]) -> tuple[Any, ...]:
    op = plan.op
    operands, results, wanted = saved
    if len(results) > len(flat(plan.views)) and op.grad:
        raise Error(f"{op.name} has no gradient in JAX, where {op.grad} would see padded results")
    _gradients.grad_of(op)
    for p, group in zip(op.outputs, _groups(plan, incoming), strict=True):
        flows = any(g is not None and not isinstance(g, SymbolicZero) for g in flat([group]))
        if flows and not _gradients.takes_gradient_of(op, p.name):
            raise Error(_gradients.no_gradient_through(op, p.name))
    filled = [
        jnp.zeros_like(r) if isinstance(g, SymbolicZero) else g
        for r, g in zip(results, incoming, strict=True)
    ]
    arguments = plan.grouped(operands)
    found = _gradients.call_grad(
        op,
        lambda grad, given: _groups(*_call(plan.prefix, grad, given)),
        arguments,
        _groups(plan, results),
        _groups(plan, filled),
    )
    gradients: list[Any] = []
    for p, count, group in zip(op.parameters, plan.counts, found, strict=True):
        for item in range(count):
            operand = operands[len(gradients)]
            if wanted[len(gradients)] is None:
                gradients.append(None)
            elif group is None:
                raise Error(_gradients.no_gradient_for(op, p.name))
            else:
                gradients.append(_fitted(op, p, flat([group])[item], operand))
    return tuple(gradients)


@functools.lru_cache(maxsize=4096)
def _compiled(plan: Plan) -> Any:
    @jax.custom_vjp
    def run(*operands: Any) -> Any:
        return varying_like(plan.run(*operands), operands)

    def forward(*primals: Any) -> Any:
        operands = [primal.value for primal in primals]
        results = run(*operands)
        # Which gradients are wanted must survive as the shape of a tree, since it is not an array.
        return results, (
            operands,
            results,
            [() if primal.perturbed else None for primal in primals],
        )

    run.defvjp(forward, functools.partial(_backward, plan), symbolic_zeros=True)
    return jax.jit(run)
