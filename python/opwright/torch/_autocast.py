"""Each operator under autocast, as its `autocast:` says."""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import torch

from opwright._library import Operator, Parameter
from opwright._results import flat, regrouped
from opwright.torch import _private
from opwright.torch._shapes import example_of, groups_of, overload, with_defaults

KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}
# As in PyTorch's own operators, no other type is cast from or to.
_TYPES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"}
# A copy is worth a warning from this many elements, and this many times the rest of its call.
_MANY_ELEMENTS, _MANY_TIMES = 1 << 16, 8

_Peers = list[tuple[Parameter, torch.dtype]]


def _peers(op: Operator, arguments: Sequence[Any], parameter: Parameter) -> _Peers:
    """The types of all that must agree with an input: itself, other tensors, a `dtype(T)`."""
    return [
        (p, item if p.kind == "dtype" else item.dtype)
        for p, value in zip(op.parameters, with_defaults(op, arguments), strict=False)
        if p is parameter or (p.variable and p.variable == parameter.variable)
        for item in flat([value])
        if item is not None
    ]


def _stays(op: Operator, parameter: Parameter) -> bool:
    return parameter.mut or parameter.kind == "dtype" or parameter.name in op.autocast_like


def _widest(peers: _Peers) -> list[torch.dtype]:
    return [functools.reduce(torch.promote_types, (t for _, t in peers))] if peers else []


def _candidates(op: Operator, peers: _Peers, low: torch.dtype) -> list[torch.dtype]:
    """The best first."""
    fixed = [dtype for p, dtype in peers if _stays(op, p)]
    if fixed or op.autocast == "none":
        return fixed[:1]
    preferred = {
        None: _widest([(p, dtype) for p, dtype in peers if p.strided]),
        "low": [low],
        "f32": [torch.float32],
        "widest": [],
    }
    return [*preferred[op.autocast], *_widest(peers), torch.float32]


def _device_of(arguments: Sequence[Any]) -> str:
    """Where the call runs. One on a GPU may have some tensors on the CPU."""
    types = (value.device.type for value in flat(arguments) if isinstance(value, torch.Tensor))
    return next((kind for kind in types if kind != "cpu"), "cpu")


def cast(op: Operator, arguments: Sequence[Any]) -> list[Any]:
    given, device = list(arguments), _device_of(arguments)
    if device not in KEYS or not torch.is_autocast_enabled(device):
        return given
    for i, (p, value) in enumerate(zip(op.inputs, arguments, strict=False)):
        if value is None or _stays(op, p):
            continue
        peers = _peers(op, arguments, p)
        if not peers or any(dtype not in _TYPES for _, dtype in peers):
            continue
        candidates = _candidates(op, peers, torch.get_autocast_dtype(device))
        dtype = next((dtype for dtype in candidates if _TYPES.get(dtype) in p.dtypes), None)
        if dtype is not None:
            (given[i],) = regrouped([tensor.to(dtype) for tensor in flat([value])], [value])
    return given


def _elements(groups: Sequence[Any]) -> int:
    tensors = (value for value in flat(groups) if isinstance(value, torch.Tensor))
    return sum(math.prod(max(example_of(size), 1) for size in t.shape) for t in tensors)


def _warn_of_copies(
    op: Operator, before: Sequence[Any], after: Sequence[Any], results: Any
) -> None:
    """An operator may read little of a large input, such as a cache, but a cast reads it all."""
    copied = {
        p.name: new
        for p, old, new in zip(op.inputs, before, after, strict=False)
        for source, result in zip(flat([old]), flat([new]), strict=True)
        if source is not result and _TYPES[source.dtype] in p.dtypes
    }
    count = _elements(list(copied.values()))
    if count >= _MANY_ELEMENTS and count >= _MANY_TIMES * (_elements([*after, *results]) - count):
        largest = max(copied, key=lambda name: _elements([copied[name]]))
        warnings.warn(
            f"{op.name}: autocast copies all of {largest} to another type in each call. To cast "
            f"the other inputs to its type instead, add 'autocast: like {largest}' to the "
            "operator; to keep the copy, add 'autocast: widest'",
            stacklevel=1,
        )


def _call(op: Operator, device: str, *arguments: Any) -> Any:
    given = cast(op, arguments) if device == _device_of(arguments) else arguments
    with _private.without_key(KEYS[device]):
        returned = overload(op)(*given)
    if op.autocast is None:
        _warn_of_copies(op, arguments, given, groups_of(op, returned))
    return returned


def register(registry: _private.Defaults, op: Operator) -> None:
    if op.autocast != "none" or op.autocast_like:
        for device, key in KEYS.items():
            registry.autocast(op.name, key, functools.partial(_call, op, device))
