"""An operator as a node of the graph that torch.onnx.export is making."""

import ctypes
import functools
import itertools
import math
import struct
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _abi, _process
from opwright._arguments import dtype_code
from opwright._errors import Refused
from opwright._library import COUNTS, Operator, Parameter
from opwright._results import flat, node_groups
from opwright._symbolic import Algebra
from opwright.torch import _overlaps, _private, _stateful
from opwright.torch._shapes import DTYPES, OPERATIONS, infer, overload, returned_for, with_defaults

_stateful_calls = itertools.count()


def _tensor_text(tensor: torch.Tensor) -> str:
    """The exporter cannot write a tensor attribute, so it is a TensorProto in hexadecimal."""
    from onnx import TensorProto  # which the exporter needs too

    real = _private.constant_of(tensor)
    if real is None:
        raise Refused(
            "in ONNX a tensor attribute is a constant, and not a parameter, a buffer, an input or "
            "a result"
        )
    with _private.outside_export():
        data = bytes(real.detach().contiguous().reshape(-1).view(torch.uint8).tolist())
    kind = _abi.ONNX_DTYPES[dtype_code(real.dtype)]
    return str(
        TensorProto(dims=real.shape, data_type=kind, raw_data=data).SerializeToString().hex()
    )


_CONVERSIONS: dict[str, Any] = {
    **{"int": int, "float": float, "bool": int, "str": str, "graph": str, "tensor": _tensor_text},
    "dtype": lambda dtype: _abi.ONNX_DTYPES[dtype_code(dtype)],
}


def _attributes(parameter: Parameter, value: Any) -> dict[str, Any]:
    """What the node has for one of the operator's attributes."""
    if value is None:
        return {}
    convert = _CONVERSIONS[parameter.kind.removesuffix("[]")]
    is_list = parameter.kind.endswith("[]")
    items = tuple(map(convert, value if is_list else [value]))
    # ONNX keeps 32 bits of a float. The rest go beside it, as src/base/exact.h says.
    kept = [ctypes.c_float(item).value if convert is float else item for item in items]
    rounds = any(a != b and not math.isnan(a) for a, b in zip(kept, items, strict=True))
    # A stored library may not read those, but it has all 64 bits of its default.
    if (rounds or not items) and parameter.default == (items if is_list else items[0]):
        return {}
    # The exporter cannot write an empty list.
    written = {parameter.name: (kept or "") if is_list else kept[0]}
    if rounds:
        written[f"opw_exact_{parameter.name}"] = struct.pack(f">{len(items)}d", *items).hex()
    return written


def _integer_from(kind: str, inputs: list[Any], attrs: dict[str, Any], shape: list[int]) -> Any:
    size: Any = torch.onnx.ops.symbolic(kind, inputs, attrs, dtype=torch.int64, shape=shape).item()
    _private.check(size >= 0)
    return size


class _ChosenSizes:
    """A node must be given its results' shapes before it exists, so a size that its kernel chooses
    is a placeholder at first. Then it is read from the result, for later nodes to compute with."""

    def __init__(self) -> None:
        self.placeholders: set[Any] = set()
        self.measured: dict[Any, Any] = {}

    def placeholder(self, *_: Any) -> Any:
        size = _integer_from("Constant", [], {"value_int": 0}, [])
        self.placeholders |= _private.expression_of(size).free_symbols
        return size

    def measure(self, result: torch.Tensor) -> torch.Tensor:
        shape: list[Any] = list(result.shape)
        changed = False
        for axis, size in enumerate(shape):
            formula = None if isinstance(size, int) else _private.expression_of(size)
            if formula is None or not formula.free_symbols & self.placeholders:
                continue
            if formula not in self.measured:
                span = {"start": axis, "end": axis + 1}
                self.measured[formula] = _integer_from("Shape", [result], span, [1])
            shape[axis], changed = self.measured[formula], True
        if not changed:
            return result
        return torch.onnx.ops.symbolic("Identity", [result], dtype=result.dtype, shape=shape)


def _keep_stateful_nodes() -> None:
    """ONNX has no word for an effect, and the exporter has no hook. So its pass that drops unused
    nodes is shown the results of stateful ones as outputs of the model."""
    from onnx_ir.passes.common import RemoveUnusedNodesPass  # which the exporter needs too

    remove_unused = RemoveUnusedNodesPass.call

    @functools.wraps(remove_unused)
    def call(self: Any, model: Any) -> Any:
        outputs = model.graph.outputs
        kept = [v for node in model.graph if "opw_call" in node.attributes for v in node.outputs]
        outputs.extend(kept)
        try:
            return remove_unused(self, model)
        finally:
            for _ in kept:
                outputs.pop()

    RemoveUnusedNodesPass.call = call  # type: ignore[method-assign]
    _private.keep_onnx_nodes()


def _add_node(op: Operator, arguments: Sequence[Any]) -> Any:
    given = with_defaults(op, arguments)
    count = len(op.inputs)
    attrs: dict[str, Any] = {}
    for parameter, value in zip(op.carried[count:], given[count:], strict=True):
        attrs |= _attributes(parameter, value)
    row = node_groups(op, given)
    if op.needs_counts:
        attrs[COUNTS] = list(map(len, row))
    if _stateful.is_stateful(op, given):
        attrs["opw_call"] = next(_stateful_calls)  # the exporter merges nodes that are equal
        _process.once("keep stateful ONNX nodes", _keep_stateful_nodes)
    _overlaps.refuse_shared(op, given)
    chosen = _ChosenSizes()
    results = infer(op, given, Algebra(torch.SymInt, {**OPERATIONS, "?": chosen.placeholder}))
    views = flat(results.groups)
    outputs = flat(results.groups[: len(op.outputs)])
    changed = flat([value for p, value in zip(op.inputs, given, strict=False) if p.mut])
    made = torch.onnx.ops.symbolic_multi_out(
        f"{op.library.declared_name}::{op.name}",
        flat(row),
        attrs,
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
    return returned_for(op, kept, results)


def register(op: Operator) -> None:
    _private.on_onnx_export(overload(op), functools.partial(_add_node, op))
