"""Where an operator's results will be, for PyTorch's tracers."""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _abi, _symbolic
from opwright import _native_graph as native
from opwright._arguments import Arguments, View, dtype_code
from opwright._errors import Error
from opwright._library import Operator
from opwright._results import flat

_CUDA = 2  # OPW_CUDA


def _without_data(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return View(dtype_code(value.dtype), [int(size) for size in value.shape])
    return _symbolic.map_sizes(value, lambda n: int(n) if isinstance(n, torch.SymInt) else n)


def _untraceable(op: Operator, reason: str) -> Error:
    return Error(f"{op.name}: its devices: callback cannot be traced, as {reason}")


def _by_callback(
    op: Operator, arguments: Sequence[Any], results: Sequence[str], device: torch.device
) -> list[bool]:
    """Whether each result is on the host. The callback is shown the node that a call shows it."""
    count = len(op.inputs)
    attrs = [_without_data(value) for value in arguments[count:]]
    has_tensors = any(isinstance(value, View) for value in attrs)
    export = "opwright_torch_devices" + "_by_shapes" * has_tensors
    place = getattr(op.library.native, export, None)
    if place is None:
        raise _untraceable(op, "its library is too old; build that again")
    place.restype = ctypes.c_bool if has_tensors else None
    held = Arguments(op, [None] * count + attrs)
    inputs = [
        b"" if tensor is None else p.name.encode()
        for p, group in zip(op.inputs, arguments, strict=False)
        for tensor in flat([group])
    ]
    values = zip(op.attrs, held.values[count:], strict=False)
    named = [native.Named(p.name.encode(), value) for p, value in values if value.kind]
    counts = _abi.sizes([len(flat([group])) for group in arguments[:count]])
    if op.needs_counts:
        named.append(native.counts_attribute(counts, count))
    node = native.Node(
        op.name.encode(),
        native.Names(inputs),
        native.Names([name.encode() for name in results]),
        native.Attrs(named),
        device=(_CUDA, device.index or 0),
    )
    of_inputs, of_results = ((ctypes.c_int32 * 2 * len(side))() for side in (inputs, results))
    if place(op.index, ctypes.byref(node), of_inputs, of_results) is False:
        raise _untraceable(op, "it reads a tensor attribute's values; use 'on host' instead")
    return [not where[0] for where in of_results]


def of_outputs(op: Operator, arguments: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
    """One for each item of `flat(outputs)`."""
    devices = [value.device for value in flat(arguments) if isinstance(value, torch.Tensor)]
    device = next((device for device in devices if device.type != "cpu"), torch.device("cpu"))
    owners = [p for p, group in zip(op.outputs, outputs, strict=True) for _ in flat([group])]
    on_host = [p.on_host for p in owners]
    if device.type == "cuda" and "devices" in op.callbacks:
        given = zip(op.inputs, arguments, strict=False)
        names = [p.name for p in owners] + [p.name for p, v in given if p.mut for _ in flat([v])]
        on_host = _by_callback(op, arguments, names, device)[: len(owners)]
    return ["cpu" if stays else device for stays in on_host]
