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
    return list(items) if is_list else items[0]


def _chosen_size(bound: Any, _: Any) -> Any:
    size = torch.zeros((), dtype=torch.int64).add(0).item()
    torch._check(size >= 0)
    torch._check(size <= bound)
    return size


def add_node(op: Operator, arguments: Sequence[Any]) -> Any:
    given = with_defaults(op, arguments)
    inputs = given[: len(op.inputs)]
    attrs = {p.name: _attribute(p, v) for p, v in zip(op.attrs, given[len(inputs) :], strict=True)}
    results = infer(op, given, Algebra(torch.SymInt, {**OPERATIONS, "?": _chosen_size}))
    changed = [tensor for p, tensor in zip(op.inputs, inputs, strict=True) if p.mut]
    kinds = [result and (DTYPES[result.dtype], result.shape) for result in results]
    kinds += [None if tensor is None else (tensor.dtype, tensor.shape) for tensor in changed]
    made = torch.onnx.ops.symbolic_multi_out(
        f"{op.library.name}::{op.name}",
        inputs,
        {name: value for name, value in attrs.items() if value is not None},
        dtypes=[kind[0] if kind else torch.float32 for kind in kinds],
        shapes=[kind[1] if kind else [0] for kind in kinds],
        version=1,
    )
    for tensor, value in zip(changed, made[len(results) :], strict=True):
        if tensor is not None:
            tensor.copy_(value)
    return bare_or_tuple([result and value for result, value in zip(results, made, strict=False)])
