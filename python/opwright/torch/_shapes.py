"""An operator's results as PyTorch's tracers need them: shapes and types, with no data."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _abi, _kinds, _symbolic
from opwright._arguments import View, dtype_code
from opwright._library import Operator, Parameter
from opwright._results import Results, bare_or_tuple, flat, regrouped
from opwright._symbolic import Algebra
from opwright.torch import _caches, _devices, _layouts, _private

DTYPES: dict[int, torch.dtype] = {code: getattr(torch, name) for code, name in _abi.DTYPES.items()}


def overload(op: Operator, prefix: str = "") -> Any:
    return getattr(getattr(torch.ops, op.library.name), prefix + op.name).default


def _default(parameter: Parameter) -> Any:
    is_dtype = parameter.kind == "dtype" and parameter.default is not None
    return DTYPES[dtype_code(parameter.default)] if is_dtype else parameter.default


def with_defaults(op: Operator, arguments: Sequence[Any]) -> list[Any]:
    """The dispatcher drops trailing defaults, and None stands for those that it cannot spell."""
    given = [*arguments, *[None] * (len(op.carried) - len(arguments))]
    return [_default(p) if v is None else v for p, v in zip(op.carried, given, strict=True)]


def groups_of(op: Operator, returned: Any) -> list[Any]:
    """What the dispatcher returned: one item for each output, and then the kinds of `any`."""
    return [returned] if len(op.outputs) + op.gives_any == 1 else list(returned or ())


def _require_equal(left: Any, right: Any) -> Any:
    _private.check(left == right)
    return left


def _chosen_size(bound: Any, _: Any) -> Any:
    if isinstance(bound, int) and bound == 0:
        return 0
    size = torch.library.get_ctx().new_dynamic_size()
    if bound is not None:
        _private.check(size <= bound)
    return size


OPERATIONS: dict[str, Any] = {
    "<": torch.sym_min,
    ">": torch.sym_max,
    "=": _require_equal,
    "~": lambda left, right: torch.broadcast_shapes((left,), (right,))[0],
    "?": _chosen_size,
}


def _describe(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return View(dtype_code(value.dtype), value.shape) if isinstance(value, torch.Tensor) else value


def example_of(size: Any) -> Any:
    if not isinstance(size, torch.SymInt):
        return size
    hint = _private.hint_of(size)
    return _abi.UNKNOWN if hint is None else hint


def _fixed(size: Any) -> Any:
    return int(size) if isinstance(size, torch.SymInt) else size


def infer(op: Operator, arguments: Sequence[Any], algebra: Algebra) -> Results:
    given = [_describe(value) for value in with_defaults(op, arguments)]
    # The example's own sizes give the better message.
    _symbolic.check(op, [_symbolic.map_sizes(value, example_of) for value in given])
    # Where symbols leave a shape undecided, fix as few as will do: the attributes, then all.
    for first_fixed in (len(given), len(op.inputs)):
        given[first_fixed:] = [_symbolic.map_sizes(value, _fixed) for value in given[first_fixed:]]
        try:
            return _symbolic.infer(op, given, algebra)
        except _symbolic.UndecidedError:
            continue
    return _symbolic.infer(op, [_symbolic.map_sizes(value, _fixed) for value in given], algebra)


def fake_results(op: Operator, *arguments: Any) -> Any:
    results = infer(op, arguments, Algebra(torch.SymInt, OPERATIONS))
    given = with_defaults(op, arguments)
    _caches.note_results(op, given, results)
    _caches.note_call(op, given)
    outputs = results.groups[: len(op.outputs)]
    devices = _devices.of_outputs(op, given, outputs)
    made = [
        _layouts.new_output(op, given, v.shape, dtype=DTYPES[v.dtype], device=device)
        if v.present
        else None
        for v, device in zip(flat(outputs), devices, strict=True)
    ]
    return returned_for(op, made, results)


def returned_for(op: Operator, tensors: Sequence[Any], results: Results) -> Any:
    """What the dispatcher returns, from a tensor or None for each output's view."""
    groups = regrouped(tensors, results.groups[: len(op.outputs)])
    if op.gives_any:
        ranks = [_kinds.ALPHABET.index(letter) + 1 for letter in results.kinds]
        groups.append([torch.empty([0] * rank, dtype=torch.uint8) for rank in ranks])
    return bare_or_tuple(groups)


def register(registry: _private.Defaults, op: Operator) -> None:
    def note(*arguments: Any) -> None:
        _caches.note_call(op, with_defaults(op, arguments))

    registry.fake(op.name, functools.partial(fake_results, op), note)
    if any(p.lends_layout for p in op.inputs):  # whatever Inductor's default has been set to
        _private.add_tags(overload(op), torch.Tag.needs_exact_strides)
