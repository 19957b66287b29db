"""A call as JAX's primitives, which know what may be mapped and sharded.

vmap only notes its axes on a call. What to join and what to loop over is decided for all of them
together when the call is lowered, and the library's handler does both.
"""

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from opwright.jax import _forms
from opwright.jax._devices import automatic_axes, on_each_device, sharded_types, uses_shardy
from opwright.jax._forms import Form, Maps
from opwright.jax._plan import Plan


def call(plan: Plan, operands: Sequence[Any]) -> Any:
    # The handler of a library that cannot locate its axes cannot loop either.
    if not plan.results or not hasattr(plan.op.library.native, "opwright_locate"):
        return plan.run(*operands)
    return _call.bind(*operands, plan=plan, maps=())


def _batched(vmap: Any, operands: Any, dims: Any, *, plan: Plan, maps: Maps) -> Any:
    if all(dim is None for dim in dims):
        return _call.bind(*operands, plan=plan, maps=maps), [None] * len(plan.results)
    leading = [
        jnp.expand_dims(operand, 0) if dim is None else jnp.moveaxis(operand, dim, 0)
        for operand, dim in zip(operands, dims, strict=True)
    ]
    maps = (tuple(dim is not None for dim in dims), *maps)
    return _call.bind(*leading, plan=plan, maps=maps), [0] * len(plan.results)


def _call_types(*operands: Any, plan: Plan, maps: Maps) -> list[Any]:
    counts = _forms.counts_of(maps, operands)
    results = [jax.core.ShapedArray((*counts, *r.shape), r.dtype) for r in plan.results]
    return sharded_types(operands, results, lambda: _forms.cuts_of(plan, maps, operands))


def _lower_call(context: Any, *operands: Any, plan: Plan, maps: Maps) -> Any:
    # GSPMD ends the process at a foreign call where only some of the mesh's axes are manual.
    if automatic_axes(context) and not uses_shardy():
        manual = functools.partial(
            on_each_device, context, lambda _, *whole: _call.bind(*whole, plan=plan, maps=maps)
        )
        return mlir.lower_fun(manual)(context, *operands)
    if maps:
        return mlir.lower_fun(functools.partial(_in_form, plan, maps))(context, *operands)
    find_cuts = functools.partial(_forms.cuts_of, plan, maps, context.avals_in)
    return _custom_call(context, operands, plan, plan.attributes(), find_cuts)


def _in_form(plan: Plan, maps: Maps, *operands: Any) -> list[Any]:
    form = _forms.form_of(plan, maps, operands)
    arranged = [b.arranged(o) for b, o in zip(form.buffers, operands, strict=False)]
    results = _formed.bind(*arranged, plan=plan, form=form)
    return [b.restored(r) for b, r in zip(form.buffers[len(operands) :], results, strict=True)]


def _formed_types(*operands: Any, plan: Plan, form: Form) -> list[Any]:
    buffers = zip(form.buffers[len(operands) :], plan.results, strict=True)
    results = [jax.core.ShapedArray(buffer.shape, result.dtype) for buffer, result in buffers]
    return sharded_types(operands, results, lambda: form.cuts)


def _lower_formed(context: Any, *operands: Any, plan: Plan, form: Form) -> Any:
    items = np.array([form.looped, *(buffer.merged for buffer in form.buffers)], np.int64)
    attributes = {**plan.attributes(), "opw_vmap": items}
    return _custom_call(context, operands, plan, attributes, lambda: form.cuts)


def _custom_call(context: Any, operands: Any, plan: Plan, attributes: Any, find_cuts: Any) -> Any:
    if jax.device_count() > 1:
        # Imported late, so that a JAX whose private names have moved still runs on one device.
        shards = importlib.import_module("._shards", __package__)
        if shards.may_shard(context) and (cuts := find_cuts()):
            return shards.lower(context, operands, plan, attributes, cuts)
    rule = jax.ffi.ffi_lowering(plan.target, operand_output_aliases=plan.aliases())
    return rule(context, *operands, **attributes)


def jvp_of(function: Any, operands: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """For a primitive's rule. The function is not differentiated by what has no tangent."""
    moved = {i: t for i, t in enumerate(tangents) if not isinstance(t, ad.Zero)}

    def of_moved(changed: dict[int, Any]) -> Any:
        return function(*(changed.get(i, operand) for i, operand in enumerate(operands)))

    return jax.jvp(of_moved, ({i: operands[i] for i in moved},), (moved,))


def differentiate_as(equivalent: Any) -> None:
    """`equivalent` takes the plan, the maps and the operands, and has the call's gradient."""

    def rule(operands: Any, tangents: Any, *, plan: Plan, maps: Maps) -> Any:
        return jvp_of(functools.partial(equivalent, plan, maps), operands, tangents)

    ad.primitive_jvps[_call] = rule


def _compiled_alone(*operands: Any, plan: Plan, maps: Maps) -> Any:
    with jax.disable_jit(False):
        return _alone(plan, maps)(*operands)


@functools.lru_cache(maxsize=4096)
def _alone(plan: Plan, maps: Maps) -> Any:
    return jax.jit(functools.partial(_call.bind, plan=plan, maps=maps))


# Each operand has one leading axis for each vmap in `maps`, of size 1 where that does not map it.
_call = Primitive("opwright_call")
_call.multiple_results = True
_call.def_impl(_compiled_alone)
_call.def_abstract_eval(_call_types)
mlir.register_lowering(_call, _lower_call)
batching.fancy_primitive_batchers[_call] = _batched

_formed = Primitive("opwright_formed_call")
_formed.multiple_results = True
_formed.def_abstract_eval(_formed_types)
mlir.register_lowering(_formed, _lower_formed)
