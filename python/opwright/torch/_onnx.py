"""An operator as a node of the graph that torch.onnx.export is making."""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch

from opwright._library import Operator, Parameter
from opwright._namespace import bare_or_tuple
from opwright._symbolic import Algebra
from opwright.torch._shapes import DTYPES, OPERATIONS, infer, with_defaults

_CONVERSIONS: dict[str, Any] = {"int": int, "float": float, "bool": int, "str": str}


def _attribute(parameter: Parameter, value: Any) -> Any:
    """None for one that the node is better without."""
    if value is None:
        return None
    convert = _CONVERSIONS[parameter.kind.removesuffix("[]")]
    is_list = parameter.kind.endswith("[]")
    items = tuple(map(convert, value if is_list else [value]))
    # ONNX keeps 32 bits of a float, and the library has all 64 of its default.
    rounds = convert is float and any(ctypes.c_float(item).value != item for item in items)
    if (rounds or not items) and parameter.default == (items if is_list else items[0]):
        return None
    if is_list:
        return list(items) or ""  # the exporter cannot write an empty list
    return items[0]


def _integer_from(kind: str, inputs: list[Any], attrs: dict[str, Any], shape: list[int]) -> Any:
    size: Any = torch.onnx.ops.symbolic(kind, inputs, attrs, dtype=torch.int64, shape=shape).item()
    torch._check(size >= 0)
    return size


class _ChosenSizes:
    """A node must be given its results' shapes before it exists, so a size that its kernel chooses
    is a placeholder at first. Then it is read from the result, for later nodes to compute with."""

    def __init__(self) -> None:
        self.placeholders: set[Any] = set()
        self.measured: dict[Any, Any] = {}

    def placeholder(self, *_: Any) -> Any:
        size = _integer_from("Constant", [], {"value_int": 0}, [])
        self.placeholders |= size.node.expr.free_symbols
        return size

    def measure(self, result: torch.Tensor) -> torch.Tensor:
        shape: list[Any] = list(result.shape)
        changed = False
        for axis, size in enumerate(shape):
            if isinstance(size, int) or not size.node.expr.free_symbols & self.placeholders:
                continue
            if size.node.expr not in self.measured:
                span = {"start": axis, "end": axis + 1}
                self.measured[size.node.expr] = _integer_from("Shape", [result], span, [1])
            shape[axis], changed = self.measured[size.node.expr], True
        if not changed:
            return result
        return torch.onnx.ops.symbolic("Identity", [result], dtype=result.dtype, shape=shape)


def add_node(op: Operator, arguments: Sequence[Any]) -> Any:
    given = with_defaults(op, arguments)
    inputs = given[: len(op.inputs)]
    attrs = {p.name: _attribute(p, v) for p, v in zip(op.attrs, given[len(inputs) :], strict=True)}
    chosen = _ChosenSizes()
    results = infer(op, given, Algebra(torch.SymInt, {**OPERATIONS, "?": chosen.placeholder}))
    made = torch.onnx.ops.symbolic_multi_out(
        f"{op.library.name}::{op.name}",
        inputs,
        {name: value for name, value in attrs.items() if value is not None},
        dtypes=[DTYPES[r.dtype] for r in results],
        shapes=[r.shape if r.present else [0] for r in results],
        version=1,
    )
    changed = [tensor for p, tensor in zip(op.inputs, inputs, strict=True) if p.mut]
    count = len(op.outputs)
    for tensor, value in zip(changed, made[count:], strict=True):
        if tensor is not None:
            tensor.copy_(value)
    return bare_or_tuple(
        [
            chosen.measure(v) if r.present else None
            for r, v in zip(results[:count], made, strict=False)
        ]
    )
