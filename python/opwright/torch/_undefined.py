"""Gradients that nobody defined. Asking for one is an error, and only asking is.

torch.compile traces a backward pass that may never run, and gives unused results zero gradients.
So the error comes from an operator in that pass, and only if what reaches it is not zero. That
operator has no gradient either: hvp and jvp send zeros back, and then differentiate by them.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opwright import _process
from opwright._results import flat
from opwright.torch import _private

_NAME = "opwright::unknown_gradient"
_STORED_NAME = "opwright::undefined_gradient"
# Longer lists meet in one scalar, since to link each result to each source takes quadratic time.
_MOST_LINKED_DIRECTLY = 4


def is_inexact(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def computable(dtype: torch.dtype) -> torch.dtype:
    """PyTorch cannot add 8-bit reals, and autograd casts a gradient to its input's type."""
    return torch.float32 if dtype.is_floating_point and dtype.itemsize == 1 else dtype


class Kind:
    """What is kept of a tensor that is not saved."""

    __slots__ = ("device", "dtype", "shape")

    def __init__(self, shape: torch.Size, dtype: Any, device: Any) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device


def kind_of(tensor: torch.Tensor) -> Kind:
    return Kind(tensor.shape, tensor.dtype, tensor.device)


def unknown_gradient(incoming: Any, kind: Kind, message: str, later: bool = False) -> Any:
    """Zeros if `incoming` is. Otherwise it raises, or with `later` gives ones for a NoGradient."""
    return _UNKNOWN(incoming, kind.shape, computable(kind.dtype), kind.device, message, later)


class NoGradient(_private.InDispatcher):
    """Gives `result`, in place, a history that leads to `sources` and raises if it is followed."""

    @staticmethod
    def forward(ctx: Any, message: str, result: Any, *sources: Any) -> Any:
        ctx.message = message
        ctx.kinds = [kind_of(tensor) for tensor in (result, *sources)]
        ctx.set_materialize_grads(False)
        ctx.mark_dirty(result)
        return result

    @staticmethod
    def backward(ctx: Any, incoming: Any) -> Any:
        return None, *(
            unknown_gradient(incoming, kind, ctx.message)
            if needed and incoming is not None
            else None
            for needed, kind in zip(ctx.needs_input_grad[1:], ctx.kinds, strict=True)
        )

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise RuntimeError(ctx.message)


class Unfollowed(NoGradient):
    """The same memory, with a history that raises if it is followed back to `source`."""

    @staticmethod
    def forward(ctx: Any, message: str, source: Any, *_: Any) -> Any:
        ctx.message, ctx.kinds = message, [kind_of(source)]
        ctx.set_materialize_grads(False)
        return source.detach()

    @staticmethod
    def jvp(_: Any, __: Any, tangent: Any) -> Any:
        return tangent


def is_recorded(arguments: Sequence[Any]) -> bool:
    reverse = torch.is_grad_enabled() and _private.any_requires_grad(*arguments)
    return reverse or _private.in_dual_level()


def refuse_gradients(message: str, written: Sequence[Any], arguments: Sequence[Any]) -> None:
    sources = list(filter(is_inexact, flat(arguments)))
    tensors = list(filter(is_inexact, flat(written)))
    if min(len(tensors), len(sources)) > _MOST_LINKED_DIRECTLY:
        sources = [NoGradient.run(message, sources[0].new_zeros(()), *sources)]
    for tensor in tensors:
        NoGradient.run(message, tensor, *(source for source in sources if source is not tensor))


def _one_element(_: Any, shape: Sequence[int], dtype: Any, device: Any, *__: Any) -> torch.Tensor:
    return torch.empty_strided(shape, [0] * len(shape), dtype=dtype, device=device)


def _compute(incoming: Any, shape: Any, dtype: Any, device: Any, message: str, later: bool) -> Any:
    flowing = bool(incoming.any())
    if flowing and not later:
        raise RuntimeError(message)
    return _one_element(incoming, shape, dtype, device).fill_(flowing)


def _record(keys: Any, incoming: Any, *rest: Any) -> Any:
    result = _private.below_autograd(_UNKNOWN, keys, (incoming, *rest))
    if is_recorded([incoming]):
        refuse_gradients(rest[-2], [result], [incoming])
    return result


def _batched(info: Any, _: Any, incoming: Any, shape: Any, *rest: Any) -> Any:
    return _UNKNOWN(incoming, [info.batch_size, *shape], *rest), 0


def _define() -> torch.library.Library:
    registry = torch.library.Library("opwright", "FRAGMENT")
    name = registry.define(
        "unknown_gradient(Tensor incoming, SymInt[] shape, ScalarType dtype, Device device, "
        "str message, bool later) -> Tensor"
    )
    registry.impl(name, _compute, "CompositeExplicitAutograd")
    registry.impl(name, _record, "Autograd", with_keyset=True)
    torch.library.register_fake(_NAME, _one_element, lib=registry)
    torch.library.register_vmap(_NAME, _batched, lib=registry)
    defined = torch.ops.opwright.unknown_gradient.default
    _private.on_dtensors(defined, "on_own_shard", defined)
    return registry


def _zero_or_raise(incoming: torch.Tensor, message: str) -> torch.Tensor:
    zero: torch.Tensor = _UNKNOWN(incoming, [], torch.float32, incoming.device, message, False)
    return zero


def _define_stored() -> Any:
    """Stored programs that hold a backward pass call this, as do stored wheels."""
    defined = torch.library.custom_op(_STORED_NAME, _zero_or_raise, mutates_args=())
    defined.register_fake(_zero_or_raise)
    defined.register_vmap(lambda _, __, incoming, message: (defined(incoming, message), None))
    return defined


_process.once(_NAME, _define)
_process.once(_STORED_NAME, _define_stored)
_UNKNOWN = torch.ops.opwright.unknown_gradient.default
