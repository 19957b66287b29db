"""Every name of JAX's that is used here and is not public, each with its reason."""

import functools
import itertools
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from jax._src import core, effects, mesh, xla_bridge
from jax._src.interpreters import mlir, partial_eval
from jax.interpreters import batching
from jaxlib import xla_client


def allow_in_gradients(kinds: Iterable[Any]) -> None:
    """Older versions refuse a foreign call's effect inside custom_jvp and checkpoint."""
    for effect in kinds:
        effects.custom_derivatives_allowed_effects.add_type(type(effect))
        effects.remat_allowed_effects.add_type(type(effect))


def batch_always(primitive: Any, rule: Callable[..., Any]) -> None:
    """vmap skips every documented kind of rule if no operand is batched."""
    batching.fancy_primitive_batchers[primitive] = rule


def batching_rule(primitive: Any) -> Any:
    """Nothing public lets a call in a branch decide how that branch is batched."""
    return batching.fancy_primitive_batchers[primitive]


def has_effect_of(primitive: Any, params: Any) -> bool:
    """Whether it is anywhere in these programs. Their effects do not say whose they are."""
    return any(
        equation.primitive is primitive or has_effect_of(primitive, equation.params)
        for program in core.jaxprs_in_params(params)
        for equation in program.eqns
        if equation.effects
    )


def keep_in_loops(primitive: Any) -> None:
    """The gradient of scan moves out of the loop whatever its constants decide, effects and all.

    It finds that by the partial evaluation which also separates values from their tangents. Only
    the caller tells the two apart. An argument that is not known keeps the primitive inside.
    """

    def rule(trace: Any, *operands: Any) -> Any:
        names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
        is_moving = any(
            caller == "_scan_partial_eval_custom"
            or (caller.startswith("_scan_") and callee.startswith("trace_to_jaxpr_nounits"))
            for callee, caller in itertools.pairwise(name for name in names if name != "wrapper")
        )
        staged = [trace.instantiate_const(o) if is_moving else o for o in operands]
        return trace.default_process_primitive(primitive, staged, {})

    partial_eval.custom_partial_eval_rules[primitive] = rule


def device_count(context: Any) -> int:
    """Of the program being lowered, or 1 inside shard_map. A traced function cannot tell."""
    count: int = getattr(context.module_context.axis_context, "num_devices", 1)
    return count


def mesh_of(context: Any) -> Any:
    """Of the shard_map being lowered. JAX 0.5 tells it nowhere else."""
    return context.module_context.axis_context.mesh


def automatic_axes(context: Any) -> list[Any]:
    """Of the shard_map being lowered, if any. Its context may omit an outer one's manual axes."""
    if not (manual := getattr(context.module_context.axis_context, "manual_axes", ())):
        return []
    manual = (*manual, *getattr(mesh.get_abstract_mesh(), "manual_axes", ()))
    return [axis for axis in mesh_of(context).axis_names if axis not in manual]


def is_exporting(context: Any) -> bool:
    """A lowering rule has no public way to tell."""
    for_export: bool = context.module_context.lowering_parameters.for_export
    return for_export


def is_for_cpu(context: Any) -> bool:
    return tuple(context.module_context.platforms) == ("cpu",)


ir_attribute = mlir.ir_attribute  # as a foreign call writes one; public only in later versions
HloSharding = xla_client.HloSharding  # what a partitioner takes and gives


def register_partitioner(target: str, infer: Any, partition: Any) -> None:
    """custom_partitioning would write a Python object's address into the program, so that the
    compilation cache never finds it again, and it cannot be lowered for an abstract mesh."""
    register = functools.partial(
        xla_client.register_custom_call_partitioner,
        name=target,
        prop_user_sharding=lambda sharding, *_: sharding,
        partition=partition,
        infer_sharding_from_operands=infer,
        can_side_effecting_have_replicated_sharding=False,
    )
    register()
    xla_bridge.register_plugin_callbacks(register)
