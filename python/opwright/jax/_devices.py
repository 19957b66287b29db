"""What JAX's types say about devices, which a foreign call does not pass on by itself."""

from collections.abc import Sequence
from typing import Any

import jax


def _varying_axes(value: Any) -> frozenset[Any]:
    kind = jax.typeof(value) if hasattr(jax, "typeof") else None
    if hasattr(kind, "manual_axis_type"):
        return frozenset(kind.manual_axis_type.varying)  # type: ignore[union-attr]
    return frozenset(getattr(kind, "vma", ()))


def _marked(value: Any, axes: tuple[Any, ...]) -> Any:
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(value, axes, to="varying")
    return vars(jax.lax)["pvary"](value, axes)


def varying_like(values: Sequence[Any], operands: Sequence[Any]) -> tuple[Any, ...]:
    """The values, each marked as varying over every axis that one of the operands does.

    Under shard_map, only that mark makes JAX sum a shared value's gradient over the devices.
    """
    every: frozenset[Any] = frozenset().union(*map(_varying_axes, operands))
    missing = [tuple(every - _varying_axes(value)) for value in values]
    return tuple(_marked(v, axes) if axes else v for v, axes in zip(values, missing, strict=True))


def sharded_like(gradient: Any, operand: Any) -> Any:
    """On a mesh with explicit axes, sharding is part of the type that a gradient must have."""
    sharding = jax.typeof(operand).sharding if hasattr(jax, "typeof") else None
    return jax.sharding.reshard(gradient, sharding) if sharding and any(sharding.spec) else gradient
