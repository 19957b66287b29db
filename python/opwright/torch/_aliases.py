"""Inputs of a compiled function that share memory, where an operator writes one of them.

torch.compile builds into its graph which of them overlap, and where. It checks neither on a later
call, and neither is in its disk caches' keys.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright._library import Operator
from opwright._results import flat, written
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


def _offset_ones(tensors: Sequence[torch.Tensor]) -> list[int]:
    return [i for i, tensor in enumerate(tensors) if _hint(tensor.storage_offset())]


def _keep(graph: Any, describe: Callable[..., Any], inputs: dict[Any, torch.Tensor]) -> None:
    guarded, sources = graph.opwright_guarded, tuple(inputs)
    if (describe, sources) not in guarded:
        now = guarded[describe, sources] = describe(list(inputs.values()))
        _private.guard(graph, sources, lambda *later: describe(later) == now)


def guard(graph: Any, op: Operator, arguments: Sequence[Any]) -> str:
    """Has Dynamo's graph serve only inputs that lie as these do. Returns that, for a cache key."""
    guarded = vars(graph).setdefault("opwright_guarded", {})
    if any(p.mut for p in op.inputs) and not torch.compiler.is_exporting():
        tensors = [value for value in flat(arguments) if isinstance(value, torch.Tensor)]
        inputs = _private.inputs_behind(graph, tensors)
        if len(inputs) > 1:
            _keep(graph, _overlaps, inputs)
        # A written view of an input is placed in its storage, unless that input has an offset.
        whole = {id(tensor) for tensor in inputs.values()}
        views = [tensor for _, tensor in written(op, arguments) if id(tensor) not in whole]
        if viewed := _private.inputs_behind(graph, views):
            _keep(graph, _offset_ones, viewed)
    return repr(list(guarded.values())) if any(guarded.values()) else ""
