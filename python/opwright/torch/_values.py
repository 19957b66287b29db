"""Python's values as what the dispatcher carries, and back."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright import _kinds
from opwright._arguments import dtype_code
from opwright._errors import Refused
from opwright._graph import text_of
from opwright._library import Operator, Parameter
from opwright._results import spread_any
from opwright.torch import _private
from opwright.torch._attributes import is_tracing
from opwright.torch._shapes import DTYPES, groups_of

_DTYPES = {letter: getattr(torch, name) for letter, name in _kinds.DTYPES.items()}
_SYMBOLS = (("i", torch.SymInt), ("f", torch.SymFloat), ("b", torch.SymBool))


def _sources(value: Any, seen: set[int]) -> set[str]:
    """The kinds of the nodes at which a traced value's arithmetic starts."""
    node = value.node()
    if value.unique() in seen or node.kind() == "prim::Constant":
        return set()
    seen.add(value.unique())
    if node.kind() == "prim::NumToTensor" or not node.inputsSize():
        return {node.kind()}
    return set().union(*(_sources(source, seen) for source in node.inputs()))


def _traced_letter(value: torch.Tensor) -> str:
    """Under torch.jit.trace a size is a tensor, as is whatever is worked out from sizes alone."""
    traced = None if value.dim() else _private.traced_value(value)
    if traced is None or _sources(traced, set()) != {"prim::NumToTensor"}:
        return "t"
    return "b" if value.dtype == torch.bool else "f" if value.is_floating_point() else "i"


def _without_numpy(value: Any) -> Any:
    """From NumPy 2.6's scalars, torch.tensor wraps an integer that it would refuse from Python."""
    return value.item() if type(value).__module__ == "numpy" and not value.ndim else value


def _letter_of(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return _traced_letter(value) if is_tracing() else "t"
    for letter, kind in _SYMBOLS:
        if isinstance(value, kind):
            return letter
    return _kinds.plain_letter(_without_numpy(value))


def _tensor_for(letter: str, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value if letter == "t" else value.to(_DTYPES[letter])
    if letter == "t":
        raise Refused(
            f"an argument is a {type(value).__name__}; pass tensors, numbers, text or lists"
        )
    value = _without_numpy(value)
    if not is_tracing():
        try:
            return torch.tensor(value, dtype=_DTYPES[letter], device="cpu")
        except ValueError:
            raise Refused(f"the argument {value!r:.100} does not fit in 64 bits") from None
    # That tracer would warn of a constant, and lose a size in a list.
    if letter in "ifb":
        return torch.full((), int(value) if letter == "b" else value, dtype=_DTYPES[letter])
    items = [_tensor_for("f" if letter == "F" else "i", item) for item in value]
    return (torch.stack(items) if items else torch.empty(0)).to(_DTYPES[letter])


def _attribute(parameter: Parameter, value: Any) -> Any:
    if parameter.kind == "dtype" and value is not None and not isinstance(value, torch.dtype):
        if dtype_code(value) not in DTYPES:
            raise Refused(f"attribute {parameter.name} is {value!r}, which kernels cannot take")
        return DTYPES[dtype_code(value)]
    return text_of(value) if parameter.kind == "graph" else value


def carried(op: Operator, arguments: Sequence[Any]) -> list[Any]:
    inputs = list(arguments[: len(op.inputs)])
    attrs = [_attribute(p, v) for p, v in zip(op.attrs, arguments[len(inputs) :], strict=True)]
    if op.takes_any:
        inputs[-1], kinds = _kinds.to_tensors(inputs[-1], _letter_of, _tensor_for)
        attrs.append(kinds)
    return inputs + attrs


def _read(letter: str, tensor: torch.Tensor) -> Any:
    """A tracer must not take a result for a constant, so what it cannot follow stays a tensor."""
    if is_tracing() or (letter == "s" and torch.compiler.is_compiling()):
        return tensor
    return tensor.item() if letter in "ifb" else _kinds.plain_value(letter, tensor)


def from_groups(op: Operator, groups: Sequence[Any], kinds: str) -> Any:
    return spread_any(op, groups, kinds, _read)


def from_dispatcher(op: Operator, returned: Any) -> Any:
    if not op.gives_any:
        return returned
    *groups, tags = groups_of(op, returned)
    return from_groups(op, groups, "".join(_kinds.ALPHABET[tag.dim() - 1] for tag in tags))
