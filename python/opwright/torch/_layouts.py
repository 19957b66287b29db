"""How an operator's outputs lie in memory, by the rule of src/runtime/call/prepare.c.

Sizes and strides may be symbols, and each test that is not known in advance becomes a guard.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opwright._library import Operator


def _holds(condition: Any, guard: bool = True) -> bool:
    """False if it depends on data, or would need a guard that is not allowed."""
    if isinstance(condition, bool):
        return condition
    from torch.fx.experimental import symbolic_shapes  # slow to import, unless there are symbols

    test = symbolic_shapes.guard_or_false if guard else symbolic_shapes.statically_known_true
    return test(condition)


def is_permuted(tensor: torch.Tensor) -> bool:
    """Whether it is dense in some order of its axes, but not in the usual one."""
    if any(_holds(size == 0) for size in tensor.shape):
        return False
    left = [axis for axis, size in enumerate(tensor.shape) if not _holds(size == 1)]
    in_order = True
    steps: tuple[Any, Any] = 1, 1  # PyTorch spells a step both ways, if a size may be 0
    while left:
        fits = (
            axis
            for guard in (False, True)
            for axis in reversed(left)
            if any(_holds(tensor.stride(axis) == step, guard) for step in steps)
        )
        axis = next(fits, None)
        if axis is None:
            return False
        in_order &= axis == left[-1]
        left.remove(axis)
        size = tensor.shape[axis]
        steps = steps[0] * size, steps[1] * torch.sym_max(size, 1)
    return not in_order


def _has_shape(tensor: torch.Tensor, shape: Sequence[Any]) -> bool:
    pairs = zip(tensor.shape, shape, strict=True)
    return tensor.dim() == len(shape) and all(_holds(a == b) for a, b in pairs)


def new_output(op: Operator, arguments: Sequence[Any], shape: Sequence[Any], **kind: Any) -> Any:
    """It lies as the first input that lends its layout and has that shape, if that is dense."""
    lenders = (
        tensor
        for p, tensor in zip(op.inputs, arguments, strict=False)
        if p.lends_layout and tensor is not None and (not p.broadcast or _has_shape(tensor, shape))
    )
    lender = next(lenders, None)
    on_gpu = any(isinstance(value, torch.Tensor) and value.is_cuda for value in arguments)
    if lender is None or on_gpu or not is_permuted(lender):
        return torch.empty(shape, **kind)
    return torch.empty_strided(shape, lender.stride(), **kind)
