"""Attributes that are not plain numbers, which the dispatcher would quietly make into some.

That would cut off a fraction, lose a gradient, or fix what torch.jit.trace should follow.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from opwright._errors import Refused
from opwright._library import Operator, Parameter
from opwright._results import flat
from opwright.torch import _floats, _private
from opwright.torch._shapes import overload

is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]

_INTS = {type(None), bool, int, np.int32, np.int64}
PLAIN = {
    "bool": frozenset({type(None), bool, np.bool_}),
    "int": frozenset(_INTS),
    "float": frozenset({*_INTS, float, np.float32, np.float64}),
}
_CONVERSIONS = {"bool": bool, "int": int, "float": float}


def numeric(op: Operator) -> list[tuple[int, Parameter]]:
    """With their places among the arguments."""
    places = enumerate(op.attrs, len(op.inputs))
    return [(i, p) for i, p in places if p.kind.removesuffix("[]") in PLAIN]


def is_plain_list(plain: frozenset[type], value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple) and plain.issuperset(map(type, value)))


def _check(op: Operator, parameter: Parameter, item: Any) -> None:
    if isinstance(item, torch.Tensor):
        needs_gradient = item.requires_grad and torch.is_grad_enabled()
        if needs_gradient or forward_ad.unpack_dual(item).tangent is not None:
            raise Refused(
                f"{op.name} has no gradient for attribute {parameter.name}; pass it detached, or "
                "make it an input"
            )
        real, imaginary = item.is_floating_point(), item.is_complex()
    else:
        real, imaginary = (
            isinstance(item, float | np.floating | torch.SymFloat),
            isinstance(item, np.complexfloating),
        )
    if imaginary or (real and not parameter.kind.startswith("float")):
        got = getattr(item, "dtype", "float")
        raise Refused(f"{op.name}: attribute {parameter.name} must be {parameter.kind}, not {got}")


def _traced(parameter: Parameter, value: Any) -> tuple[Any, Any]:
    """The attribute as numbers, and the value in the trace that works those out."""
    kind, graph = parameter.kind.removesuffix("[]"), _private.traced_graph()
    with _private.outside_trace():
        numbers = [_CONVERSIONS[kind](item) for item in flat([value])]
    items = [
        graph.insert(f"aten::{kind.title()}", [_private.traced_value(item)])
        if isinstance(item, torch.Tensor)
        else graph.insertConstant(number)
        for item, number in zip(flat([value]), numbers, strict=True)
    ]
    if isinstance(value, list | tuple):
        return numbers, _private.traced_list(graph, items)
    return numbers[0], items[0]


def _call(
    op: Operator,
    attrs: Sequence[tuple[int, str, Parameter]],
    entry: Any,
    arguments: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    given, named, followed, symbolic = list(arguments), dict(named), {}, False
    for place, name, parameter in attrs:
        value = given[place] if place < len(given) else named.get(name)
        if type(value) in PLAIN[parameter.kind.removesuffix("[]")]:
            continue
        items = list(value.flat) if isinstance(value, np.ndarray) else flat([value])
        for item in items:
            _check(op, parameter, item)
            symbolic |= isinstance(item, torch.SymFloat | torch.SymInt)
        if is_tracing() and any(isinstance(item, torch.Tensor) for item in items):
            numbers, followed[place] = _traced(parameter, value)
            if place < len(given):
                given[place] = numbers
            else:
                named[name] = numbers
    returned = _floats.call(op, entry, given, named) if symbolic else entry(*given, **named)
    if followed:
        node = _private.traced_graph().return_node().prev()
        while node.kind() != overload(op).name():  # a list of results is unpacked after it
            node = node.prev()
        for place, value in followed.items():
            node.replaceInput(place, value)
    return returned


def register(op: Operator) -> None:
    names = [argument.name for argument in _private.schema_of(overload(op)).arguments]
    attrs = [(place, names[place], parameter) for place, parameter in numeric(op)]
    if attrs:
        _private.intercept(overload(op), functools.partial(_call, op, attrs))
