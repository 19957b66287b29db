"""Calls that are made for each item of a vmap and each step of a loop, whatever their operands.

JAX shares a call whose operands do not vary, even if it has an effect. So a stateful one takes one
more, its occasion, which always seems to vary.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive, primitives
from jax.interpreters import mlir

from opwright.jax import _private
from opwright.jax._devices import automatic_axes, on_first_device, varying_everywhere


def new_occasion() -> Any:
    return varying_everywhere(_occasion.bind(jnp.zeros((), bool)))


def call_on(occasion: Any, run: Callable[..., Sequence[Any]], operands: Sequence[Any]) -> Any:
    traced = jax.make_jaxpr(run)(*operands)
    _private.allow_in_gradients(traced.effects)
    types = tuple(traced.out_avals), frozenset(traced.effects)
    return _call.bind(occasion, *operands, run=run, types=types)


def _batched_occasion(axis: Any, operands: Any, dims: Any) -> Any:
    (shared,), (dim,) = operands, dims
    if dim is None:
        shared, dim = jnp.broadcast_to(shared, (axis.size, *jnp.shape(shared))), 0
    return _occasion.bind(shared), dim


def _run(_: Any, *operands: Any, run: Any, types: Any) -> list[Any]:
    return list(run(*operands))


def _lowered(context: Any, *operands: Any, run: Any, types: Any) -> Any:
    if _private.device_count(context) > 1 or automatic_axes(context):
        run = functools.partial(on_first_device, context, run, types[0])
    return mlir.lower_fun(_run)(context, *operands, run=run, types=types)


def _item_by_item(primitive: Any, axis: Any, operands: Any, dims: Any, **params: Any) -> Any:
    def step(_: None, items: Sequence[Any]) -> Any:
        given = [shared if i is None else i for i, shared in zip(items[1:], operands, strict=True)]
        return None, primitive.bind(*given, **params)

    rows = [
        None if dim is None else jnp.moveaxis(operand, dim, 0)
        for operand, dim in zip(operands, dims, strict=True)
    ]
    # The first gives the length, which scan does not take as an argument if it is symbolic.
    _, results = jax.lax.scan(step, None, [jnp.arange(axis.size), *rows])
    return results, [0] * len(results)


def _keep_paths_apart(primitive: Any) -> None:
    """vmap would take every item through each branch, and through the longest loop of them all."""
    usual = _private.batching_rule(primitive)

    def rule(axis: Any, operands: Any, dims: Any, **params: Any) -> Any:
        may_part = primitive is primitives.while_p or dims[0] is not None
        if may_part and _private.has_effect_of(_call, params):
            return _item_by_item(primitive, axis, operands, dims, **params)
        return usual(axis, operands, dims, **params)

    _private.batch_always(primitive, rule)


_occasion = Primitive("opwright_occasion")
_occasion.def_impl(lambda operand: operand)
_occasion.def_abstract_eval(lambda operand: operand)
mlir.register_lowering(_occasion, lambda _, operand: [operand])
_private.batch_always(_occasion, _batched_occasion)
_private.keep_in_loops(_occasion)

_call = Primitive("opwright_stateful")
_call.multiple_results = True
_call.def_impl(_run)
_call.def_effectful_abstract_eval(lambda *_, run, types: types)
mlir.register_lowering(_call, _lowered)
_private.batch_always(_call, functools.partial(_item_by_item, _call))

_keep_paths_apart(primitives.cond_p)
_keep_paths_apart(primitives.while_p)
