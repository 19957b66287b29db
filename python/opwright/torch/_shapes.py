"""An operator's results as PyTorch's tracers need them: shapes and types, with no data."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright import _abi, _symbolic
from opwright._library import Operator
from opwright._namespace import bare_or_tuple
from opwright._symbolic import Algebra, Shaped

DTYPES: list[torch.dtype] = [getattr(torch, name) for name in _abi.DTYPES]


def overload(op: Operator, prefix: str = "") -> Any:
    return getattr(getattr(torch.ops, op.library.name), prefix + op.name).default


def with_defaults(op: Operator, arguments: Sequence[Any]) -> list[Any]:
    """The dispatcher drops trailing defaults, and None stands for those that it cannot spell."""
    given = [*arguments, *[None] * (len(op.parameters) - len(arguments))]
    return [p.default if v is None else v for p, v in zip(op.parameters, given, strict=True)]


def _require_equal(left: Any, right: Any) -> Any:
    torch._check(left == right)
    return left


def _chosen_size(bound: Any, _: Any) -> Any:
    if isinstance(bound, int) and bound == 0:
        return 0
    size = torch.library.get_ctx().new_dynamic_size()
    torch._check(size <= bound)
    return size


OPERATIONS: dict[str, Any] = {
    "<": torch.sym_min,
    ">": torch.sym_max,
    "=": _require_equal,
    "?": _chosen_size,
}


def _describe(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return Shaped(DTYPES.index(value.dtype) if value.dtype in DTYPES else _abi.FOREIGN, value.shape)


def _example(size: Any) -> Any:
    if not isinstance(size, torch.SymInt):
        return size
    return _abi.UNKNOWN if size.node.hint is None else int(size.node.hint)


def _fixed(size: Any) -> Any:
    return int(size) if isinstance(size, torch.SymInt) else size


def infer(op: Operator, arguments: Sequence[Any], algebra: Algebra) -> list[Shaped]:
    given = [_describe(value) for value in with_defaults(op, arguments)]
    # The example's own sizes give the better message.
    _symbolic.check(op, [_symbolic.map_sizes(value, _example) for value in given])
    # Where symbols leave a shape undecided, fix as few as will do: the attributes, then all.
    for first_fixed in (len(given), len(op.inputs)):
        given[first_fixed:] = [_symbolic.map_sizes(value, _fixed) for value in given[first_fixed:]]
        try:
            return _symbolic.infer(op, given, algebra)
        except _symbolic.UndecidedError:
            continue
    return _symbolic.infer(op, [_symbolic.map_sizes(value, _fixed) for value in given], algebra)


def fake_results(op: Operator, *arguments: Any) -> Any:
    devices = [value.device for value in arguments if isinstance(value, torch.Tensor)]
    device = next((device for device in devices if device.type != "cpu"), "cpu")
    return bare_or_tuple(
        [
            torch.empty(r.shape, dtype=DTYPES[r.dtype], device=device) if r.present else None
            for r in infer(op, arguments, Algebra(torch.SymInt, OPERATIONS))[: len(op.outputs)]
        ]
    )
