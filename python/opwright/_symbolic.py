"""Output shapes from a host's symbolic sizes.

The library's own interpreter records its arithmetic on the symbols, and it is replayed here.
"""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opwright import _abi
from opwright._arguments import Arguments, View
from opwright._errors import Error
from opwright._library import Operator, Parameter
from opwright._results import Results, flat

_TRACE_ROOM = 4096
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a // b,
    "%": lambda a, b: a % b,
    "^": lambda a, b: -(-a // b) if isinstance(b, int) and b < 0 else (a + b - 1) // b,
}


@dataclass(frozen=True)
class Algebra:
    """What a host's symbols do beyond Python's operators."""

    symbol_type: type
    # For "<" (min), ">" (max), "=" (must be equal), "~" (broadcast together) and "?" (chosen by
    # the kernel, up to the left, which may be None).
    operations: Mapping[str, Callable[[Any, Any], Any]]


class UndecidedError(Error):
    """A result's type or shape cannot be told from what is known."""


def map_sizes(value: Any, change: Callable[[Any], Any]) -> Any:
    """An argument, with `change` applied to every number in it."""
    if isinstance(value, View):
        return replace(value, shape=[change(size) for size in value.shape])
    if isinstance(value, list | tuple):
        return [map_sizes(item, change) for item in value]
    return change(value)


def _copy(tensor: _abi.Tensor, present: bool) -> View:
    if tensor.rank == _abi.UNKNOWN_RANK:
        return View(tensor.dtype, [], ranked=False)
    return View(tensor.dtype, tensor.shape[: tensor.rank], present=present)


def _trace(op: Operator, given: Sequence[Any], symbols: int) -> tuple[list[Any], Results]:
    arguments = Arguments(op, given)
    room = _TRACE_ROOM + 2 * symbols  # a long list has a product or a comparison for each size
    terms = (_abi.Term * room)()
    trace = _abi.Trace(terms, room, 0, symbols)
    infer = op.library.native.opwright_infer
    results = Results(op.results, _copy).gather(
        infer, op.index, arguments.values, ctypes.byref(trace)
    )
    return terms[: trace.count], results


def check(op: Operator, given: Sequence[Any]) -> Results:
    """Raises what a call would. A size, given or returned, is concrete, or negative if unknown."""
    return _trace(op, given, 0)[1]


def undecided(op: Operator, output: Parameter) -> UndecidedError:
    advice = "; give it 'like', or an infer callback" if output.kind == "any" else ""
    return UndecidedError(
        f"{op.name}: this host needs to know {output.name} before the call{advice}"
    )


def _check_decided(op: Operator, output: Parameter, view: View) -> None:
    """Only a callback may leave a size open: it may depend on the inputs' values."""
    by_callback = output.shape is not None or output.kind == "any"
    if (
        view.dtype == _abi.FOREIGN
        or not view.ranked
        or (_abi.UNKNOWN in view.shape and not by_callback)
    ):
        raise undecided(op, output)


def infer(op: Operator, given: Sequence[Any], algebra: Algebra) -> Results:
    """Results whose tensors are Views: the outputs, and then the `mut` inputs."""
    symbols: list[Any] = []

    def encode(size: Any) -> Any:
        if not isinstance(size, algebra.symbol_type):
            return size
        symbols.append(size)
        return _abi.UNKNOWN + len(symbols)

    def decode(code: int) -> Any:
        if code == _abi.UNKNOWN:
            return algebra.operations["?"](None, None)
        return symbols[code - _abi.UNKNOWN - 1] if code < _abi.UNKNOWN + _abi.MAX_SYMBOLS else code

    encoded = [map_sizes(value, encode) for value in given]
    terms, results = _trace(op, encoded, len(symbols))
    for output, group in zip(op.outputs, results.groups, strict=False):
        for view in filter(None, flat([group])):
            _check_decided(op, output, view)
    operations = {**_ARITHMETIC, **algebra.operations}
    for term in terms:
        symbols.append(operations[chr(term.op)](decode(term.left), decode(term.right)))
    results.groups = map_sizes(results.groups, decode)
    return results
