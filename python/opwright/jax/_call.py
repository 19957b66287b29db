"""One call, with the gradient that its `grad:` gives."""

import functools
import importlib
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
from opwright.jax import _chosen, _primitives
from opwright.jax._devices import sharded_like, varying_axes, varying_like
from opwright.jax._forms import Maps, form_of
from opwright.jax._plan import Plan, plan_call


def _array(op: Operator, parameter: Parameter, value: Any) -> Any:
    """Under jit, jnp would make a constant a tracer, whose values no shape function can read."""
    if isinstance(value, jax.Array):
        return value
    array = _arrays.array_of(value)
    dtype = jax.dtypes.canonicalize_dtype(array.dtype.newbyteorder("="))
    if dtype.itemsize < array.itemsize and not _fits(parameter, array, dtype):
        raise OverflowError(
            f"{op.name}: {parameter.name} holds a number that does not fit in 32 bits; "
            "turn on jax_enable_x64"
        )
    return array.astype(dtype)


def _fits(parameter: Parameter, array: Any, dtype: Any) -> bool:
    """A kernel that computes in 32 bits expects what is tiny to be zero, and no other does."""
    return _arrays.keeps_values(array, dtype) and (
        ("f32" in parameter.dtypes and parameter.kind != "any")
        or dtype.kind != "f"
        or np.count_nonzero(array.astype(dtype)) == np.count_nonzero(array)
    )


def _carried(op: Operator, parameter: Parameter, value: Any) -> Any:
    if value is None or not parameter.is_operand:
        return text_of(value)
    if parameter.several and isinstance(value, list | tuple):
        return [_array(op, parameter, item) for item in value]
    return _array(op, parameter, value)


def _stateful() -> Any:
    """Imported late, so that a JAX whose private names have moved still runs other operators."""
    return importlib.import_module("._stateful", __package__)


def _call(
    prefix: str, op: Operator, arguments: Sequence[Any], rooms: Sequence[Any] = ()
) -> tuple[Plan, Sequence[Any]]:
    given = _arrays.with_kinds(op, arguments, _arrays.unless_tensor)
    carried = [_carried(op, p, v) for p, v in zip(op.carried, given, strict=True)]
    rooms = [_chosen.checked(op, name, room) for name, room in zip(op.chosen, rooms, strict=False)]
    plan, operands = plan_call(prefix, op, carried, rooms)
    if None in rooms and _chosen.goes_unpadded(plan, rooms, operands):
        return plan, _chosen.unpadded(plan, rooms, operands)
    if not plan.is_stateful:
        return plan, _compiled(plan)(None, *varying_like(operands, operands))
    operands.insert(0, _stateful().new_occasion())
    return plan, _compiled(plan)(*varying_like(operands, operands))


def _groups(plan: Plan, results: Sequence[Any]) -> list[Any]:
    return present_groups(results[: len(flat(plan.views))], plan.views)


def _read(letter: str, array: Any) -> Any:
    return array if isinstance(array, jax.core.Tracer) else _kinds.plain_value(letter, array)


def returned(prefix: str, op: Operator, arguments: Sequence[Any], rooms: Sequence[Any] = ()) -> Any:
    plan, results = _call(prefix, op, arguments, rooms)
    sizes = results[len(flat(plan.views)) :]
    return spread_any(op, _groups(plan, results), plan.kinds, _read, sizes)


def _conjugate(array: Any) -> Any:
    """JAX's complex gradients are the conjugates of those that a kernel takes and gives."""
    return jnp.conj(array) if jnp.iscomplexobj(array) else array


def _fitted(op: Operator, parameter: Parameter, gradient: Any, operand: Any) -> Any:
    if parameter.broadcast:
        if gradient.dtype.itemsize == 1:  # JAX would round an 8-bit sum at each step
            gradient = gradient.astype(np.float32)
        gradient = gradient.sum(tuple(range(gradient.ndim - operand.ndim)))
        stretched = tuple(axis for axis, size in enumerate(operand.shape) if size == 1)
        gradient = gradient.sum(stretched, keepdims=True)
    if gradient.shape != operand.shape:
        raise _gradients.wrong_shape(op, parameter.name, gradient.shape, operand.shape)
    gradient = _conjugate(gradient) if jnp.iscomplexobj(operand) else gradient.real
    return sharded_like(gradient.astype(operand.dtype), operand)


def _flows(gradient: Any) -> bool:
    is_zero = gradient is None or isinstance(gradient, SymbolicZero)
    return not is_zero and gradient.dtype != jax.dtypes.float0


def _backward(plan: Plan, saved: Any, incoming: Sequence[Any]) -> tuple[Any, ...]:
    op = plan.op
    operands, results, wanted = saved
    if not any(map(_flows, incoming)):
        return (None,) * len(operands)
    if len(results) > len(flat(plan.views)) and op.grad:
        raise Error(f"{op.name} has no gradient in JAX, where {op.grad} would see padded results")
    _gradients.grad_of(op)
    for p, group in zip(op.outputs, _groups(plan, incoming), strict=True):
        if any(map(_flows, flat([group]))) and not p.gradient:
            raise Error(_gradients.no_gradient_through(op, p.name))
    filled = [
        _conjugate(g) if _flows(g) else jnp.zeros_like(r)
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
def _differentiable(plan: Plan) -> Any:
    @jax.custom_vjp
    def run(occasion: Any, *operands: Any) -> Any:
        if occasion is None:
            return varying_like(_primitives.call(plan, operands), operands)
        return varying_like(_stateful().call_on(occasion, plan.run, operands), [occasion])

    def forward(occasion: Any, *primals: Any) -> Any:
        operands = [primal.value for primal in primals]
        results = run(occasion and occasion.value, *operands)
        # Which gradients are wanted must survive as the shape of a tree, since it is not an array.
        return results, (
            operands,
            results,
            [() if primal.perturbed else None for primal in primals],
        )

    run.defvjp(forward, lambda *given: (None, *_backward(plan, *given)), symbolic_zeros=True)
    return run


def _as_differentiable(plan: Plan, maps: Maps, *operands: Any) -> Any:
    """A call that vmap has marked, as plain calls that have the gradient."""
    form = form_of(plan, maps, operands) if maps else None
    # A reshape would undo the sharding of all but the first of the axes that it merges.
    if form and not form.looped and (jax.device_count() == 1 or not form.merges()):
        joined = [b.as_seen(b.arranged(o)) for b, o in zip(form.buffers, operands, strict=False)]
        _, results = _call(plan.prefix, plan.op, plan.grouped(joined))
        buffers = zip(form.buffers[len(operands) :], results, strict=True)
        return [buffer.restored(result.reshape(buffer.shape)) for buffer, result in buffers]
    function = functools.partial(_differentiable(plan), None)
    for flags in reversed(maps):
        function = jax.vmap(function, tuple(0 if is_mapped else None for is_mapped in flags))
    shared = [[k for k, flags in enumerate(maps) if not flags[i]] for i in range(len(operands))]
    return list(function(*map(jax.lax.squeeze, operands, shared)))


_primitives.differentiate_as(_as_differentiable)


@functools.lru_cache(maxsize=4096)
def _compiled(plan: Plan) -> Any:
    """custom_vjp maps a gradient and then adds up the items', which for a `sum` means a loop. So
    such a call is differentiated only once vmap has joined it."""
    op = plan.op
    has_sum = op.grad and any(p.sum for p in op.library.ops[op.grad].outputs)

    def run(occasion: Any, *operands: Any) -> Any:
        if op.batch and has_sum and occasion is None and not any(map(varying_axes, operands)):
            return _primitives.call(plan, operands)
        return _differentiable(plan)(occasion, *operands)

    return jax.jit(run)
