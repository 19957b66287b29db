"""A linear map that has one function to apply it, and another to apply its transpose.

JAX makes reverse mode by transposing forward mode, and cannot transpose a foreign call. So a call's
tangents come from this primitive: forward mode runs it, and reverse mode only its transpose.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from opwright.jax._primitives import jvp_of


@dataclass(frozen=True, eq=False, repr=False)
class Linear:
    name: str
    fixed_count: int  # the operands that it is not linear in, which come before the tangents
    likes: Sequence[int]  # for each result, a fixed operand that has its type
    # Of the fixed operands and the tangents.
    forward: Callable[[Sequence[Any], Sequence[Any]], list[Any]]
    # Of the fixed operands, the results' cotangents and which of the tangents' are wanted. In both
    # lists of cotangents, None is zeros.
    backward: Callable[[Sequence[Any], Sequence[Any], Sequence[bool]], list[Any]]

    def __repr__(self) -> str:
        """As a jaxpr shows it."""
        return self.name

    def __call__(self, *operands: Any) -> list[Any]:
        results: list[Any] = _apply.bind(*operands, linear=self)
        return results


def _forward(*operands: Any, linear: Linear) -> list[Any]:
    return linear.forward(operands[: linear.fixed_count], operands[linear.fixed_count :])


def _transposed(cotangents: Any, *operands: Any, linear: Linear) -> list[Any]:
    count = linear.fixed_count
    incoming = [None if isinstance(c, ad.Zero) else c for c in cotangents]
    wanted = [ad.is_undefined_primal(tangent) for tangent in operands[count:]]
    return [None] * count + linear.backward(operands[:count], incoming, wanted)


def _batched(_: Any, operands: Any, dims: Any, *, linear: Linear) -> Any:
    if all(dim is None for dim in dims):
        return linear(*operands), [None] * len(linear.likes)
    count = linear.fixed_count
    axes = [None if dim is None else 0 for dim in dims]
    leading = [
        o if d is None else jnp.moveaxis(o, d, 0) for o, d in zip(operands, dims, strict=True)
    ]
    # These only lend their types, so XLA never makes one that has to be repeated.
    likes = jax.vmap(lambda *items: [items[i] for i in linear.likes], tuple(axes))(*leading)

    def forward(fixed: Sequence[Any], tangents: Sequence[Any]) -> list[Any]:
        each = jax.vmap(linear.forward, (axes[:count], axes[count:]))
        return each(list(fixed[:count]), list(tangents))

    def backward(fixed: Sequence[Any], incoming: Sequence[Any], wanted: Any) -> list[Any]:
        if all(cotangent is None for cotangent in incoming):
            return [None] * len(wanted)
        each: Any = jax.vmap(lambda f, c: linear.backward(f, c, wanted), (axes[:count], 0))
        found = zip(each(list(fixed[:count]), incoming), axes[count:], strict=True)
        return [c.sum(0) if c is not None and axis is None else c for c, axis in found]

    total = count + len(likes)
    mapped = Linear(linear.name, total, range(count, total), forward, backward)
    return mapped(*leading[:count], *likes, *leading[count:]), [0] * len(likes)


def _differentiated(operands: Any, tangents: Any, *, linear: Linear) -> Any:
    return jvp_of(functools.partial(_forward, linear=linear), operands, tangents)


def _lowered(context: Any, *operands: Any, linear: Linear) -> Any:
    return mlir.lower_fun(functools.partial(_forward, linear=linear))(context, *operands)


_apply = Primitive("opwright_linear")
_apply.multiple_results = True
_apply.def_impl(_forward)
_apply.def_abstract_eval(lambda *operands, linear: [operands[i] for i in linear.likes])
mlir.register_lowering(_apply, _lowered)
batching.fancy_primitive_batchers[_apply] = _batched
ad.primitive_jvps[_apply] = _differentiated
ad.primitive_transposes[_apply] = _transposed
