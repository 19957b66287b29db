"""Inputs of a compiled function that share memory, where an operator writes one of them.

torch.compile builds into its graph which of them overlap, and where. It checks neither on a later
call, and neither is in its disk caches' keys.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from opwright._library import Operator
from opwright._results import flat
from opwright._spans import touching
from opwright.torch import _private

_Overlaps = list[tuple[int, ...]]  # two inputs' places among the rest, and their offsets


def _hint(size: Any) -> Any:
    return _private.hint_of(size) if isinstance(size, torch.SymInt) else size


def _span(tensor: torch.Tensor) -> tuple[float, float]:
    """In elements, as torch.compile compares them. One that depends on data may be anywhere."""
    start, *numbers = map(_hint, (tensor.storage_offset(), *tensor.shape, *tensor.stride()))
    if start is None or None in numbers:
        return -math.inf, math.inf
    axes = zip(numbers[: tensor.dim()], numbers[tensor.dim() :], strict=True)
    return start, start + 1 + sum(max(size - 1, 0) * step for size, step in axes)


def _overlaps(tensors: Sequence[torch.Tensor]) -> _Overlaps:
    by_storage: dict[int | None, list[int]] = {}
    for i, tensor in enumerate(tensors):
        by_storage.setdefault(_private.storage_of(tensor), []).append(i)
    near = [
        (places[i], places[j])
        for storage, places in by_storage.items()
        if storage and len(places) > 1
        for i, j in touching([_span(tensors[place]) for place in places])
    ]
    return [
        (i, j, _hint(tensors[i].storage_offset()), _hint(tensors[j].storage_offset()))
        for i, j in sorted(near)
        if _private.compiled_as_one(tensors[i], tensors[j])
    ]


def _still(overlaps: _Overlaps, *tensors: torch.Tensor) -> bool:
    return _overlaps(tensors) == overlaps


def guard(graph: Any, op: Operator, arguments: Sequence[Any]) -> str:
    """Has Dynamo's graph serve only inputs that lie as these do. Returns that, for a cache key."""
    guarded = vars(graph).setdefault("opwright_overlaps", {})
    if any(p.mut for p in op.inputs) and not torch.compiler.is_exporting():
        tensors = [value for value in flat(arguments) if isinstance(value, torch.Tensor)]
        inputs = _private.inputs_behind(graph, tensors)
        sources = tuple(inputs)
        if len(sources) > 1 and sources not in guarded:
            guarded[sources] = _overlaps(list(inputs.values()))
            _private.guard(graph, sources, functools.partial(_still, guarded[sources]))
    return repr(list(guarded.values())) if any(guarded.values()) else ""
