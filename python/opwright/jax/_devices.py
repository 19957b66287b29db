"""Under shard_map, JAX sums a gradient over the devices only where a shared value is marked as
meeting one that varies. A foreign call marks nothing itself."""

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
    """The values, each marked as varying over every axis that one of the operands does."""
    every: frozenset[Any] = frozenset().union(*map(_varying_axes, operands))
    missing = [tuple(every - _varying_axes(value)) for value in values]
    return tuple(_marked(v, axes) if axes else v for v, axes in zip(values, missing, strict=True))
