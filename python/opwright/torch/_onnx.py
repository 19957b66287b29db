"""An operator as a node of the graph that torch.onnx.export is making."""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _abi
from opwright._arguments import dtype_code
from opwright._errors import Refused
from opwright._library import Operator, Parameter
from opwright._results import flat, regrouped
from opwright._symbolic import Algebra
from opwright.torch._shapes import DTYPES, OPERATIONS, infer, with_defaults
from opwright.torch._values import from_groups


def _tensor_text(tensor: torch.Tensor) -> str:
    """The exporter cannot write a tensor attribute, so it is a TensorProto in hexadecimal."""
    from onnx import TensorProto  # which the exporter needs too
    from torch.utils._python_dispatch import _disable_current_modes

    real = getattr(tensor, "constant", tensor)
    if real is None:
        raise Refused(
            "in ONNX a tensor attribute is a constant, and not a module's own or an input"
        )
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        data = bytes(real.detach().contiguous().reshape(-1).view(torch.uint8).tolist())
    kind = _abi.ONNX_DTYPES[dtype_code(real.dtype)]
    return str(
        TensorProto(dims=real.shape, data_type=kind, raw_data=data).SerializeToString().hex()
    )


_CONVERSIONS: dict[str, Any] = {
    **{"int": int, "float": float, "bool": int, "str": str, "graph": str, "tensor": _tensor_text},
    "dtype": lambda dtype: _abi.ONNX_DTYPES[dtype_code(dtype)],
}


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
    count = len(op.inputs)
    attrs = {
        p.name: _attribute(p, v) for p, v in zip(op.carried[count:], given[count:], strict=True)
    }
    chosen = _ChosenSizes()
    results = infer(op, given, Algebra(torch.SymInt, {**OPERATIONS, "?": chosen.placeholder}))
    views = flat(results.groups)
    outputs = flat(results.groups[: len(op.outputs)])
    changed = [tensor for p, tensor in zip(op.inputs, given, strict=False) if p.mut]
    made = torch.onnx.ops.symbolic_multi_out(
        f"{op.library.name}::{op.name}",
        flat(given[:count]),
        {name: value for name, value in attrs.items() if value is not None},
        dtypes=[DTYPES[view.dtype] for view in views],
        shapes=[view.shape for view in views],
        version=1,
    )
    for tensor, value in zip(changed, made[len(outputs) :], strict=True):
        if tensor is not None:
            tensor.copy_(value)
    kept = [
        chosen.measure(v) if view.present else None for view, v in zip(outputs, made, strict=False)
    ]
    return from_groups(op, regrouped(kept, results.groups[: len(op.outputs)]), results.kinds)
