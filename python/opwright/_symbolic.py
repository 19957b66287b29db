"""Output shapes from a host's symbolic sizes.

The library's own interpreter records its arithmetic on the symbols, and it is replayed here.
"""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opwright import _abi
from opwright._arguments import Arguments
from opwright._library import Operator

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
class Shaped:
    """A tensor without its data. A size is an int, or one of the host's symbols."""

    dtype: int
    shape: Sequence[Any]
    present: bool = True  # false for an output that this call does not have


@dataclass(frozen=True)
class Algebra:
    """What a host's symbols do beyond Python's operators."""

    symbol_type: type
    # For "<" (min), ">" (max), "=" (must be equal) and "?" (chosen by the kernel, up to the left).
    operations: Mapping[str, Callable[[Any, Any], Any]]


class UndecidedError(Exception):
    """A shape depends on a comparison of symbols."""


def map_sizes(value: Any, change: Callable[[Any], Any]) -> Any:
    """An argument, with `change` applied to every number in it."""
    if isinstance(value, Shaped):
        return Shaped(value.dtype, [change(size) for size in value.shape])
    return [change(item) for item in value] if isinstance(value, list | tuple) else change(value)


def _trace(op: Operator, given: Sequence[Any], symbols: int) -> tuple[list[Any], list[Any]]:
    arguments = Arguments(op)
    for index, value in enumerate(given):
        if isinstance(value, Shaped):
            arguments.set_tensor(index, value.dtype, value.shape)
        else:
            arguments.set_attr(index, value)
    terms = (_abi.Term * _TRACE_ROOM)()
    trace = _abi.Trace(terms, _TRACE_ROOM, 0, symbols)
    results = (_abi.Result * (len(op.outputs) + sum(p.mut for p in op.inputs)))()
    op.library.call("opwright_infer", op.index, arguments.values, ctypes.byref(trace), results)
    return terms[: trace.count], results[:]


def check(op: Operator, given: Sequence[Any]) -> None:
    """Raises what a call with these concrete sizes would."""
    _trace(op, given, 0)


def infer(op: Operator, given: Sequence[Any], algebra: Algebra) -> list[Shaped]:
    """One item for each output, and then for each `mut` input."""
    symbols: list[Any] = []

    def encode(size: Any) -> Any:
        if not isinstance(size, algebra.symbol_type):
            return size
        symbols.append(size)
        return _abi.UNKNOWN + len(symbols)

    def decode(code: int) -> Any:
        return symbols[code - _abi.UNKNOWN - 1] if code < _abi.UNKNOWN + _abi.MAX_SYMBOLS else code

    encoded = [map_sizes(value, encode) for value in given]
    terms, results = _trace(op, encoded, len(symbols))
    if any(r.rank == _abi.UNKNOWN_RANK or _abi.UNKNOWN in r.shape[: r.rank] for r in results):
        raise UndecidedError(op.name)
    operations = {**_ARITHMETIC, **algebra.operations}
    for term in terms:
        symbols.append(operations[chr(term.op)](decode(term.left), decode(term.right)))
    return [Shaped(r.dtype, list(map(decode, r.shape[: r.rank])), r.present != 0) for r in results]
