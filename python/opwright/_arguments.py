"""Python values as a call's arguments. Whether they fit the operator is for the library to say."""

import ctypes
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opwright import _abi
from opwright._abi import Kind
from opwright._errors import Refused
from opwright._library import Operator, Parameter


@dataclass(frozen=True)
class View:
    """A tensor, with or without its data. A size is an int, or one of a host's symbols."""

    dtype: int
    shape: Sequence[Any]
    ranked: bool = field(default=True, kw_only=True)
    data: int = 0
    strides: Sequence[int] | None = None
    owner: Any = None
    present: bool = True  # false for a result that this call does not have


def dtype_code(dtype: Any) -> int:
    """Of a name as ops.yaml spells it, or of any host's own type."""
    name = np.dtype(dtype).name if isinstance(dtype, np.dtype | type) else str(dtype)
    return _abi.CODES.get(name.lower().removeprefix("torch."), _abi.FOREIGN)


class Arguments:
    """One value for each that the operator carries. It owns the memory that they point to."""

    def __init__(self, op: Operator, given: Sequence[Any]) -> None:
        self.op = op
        self.values = (_abi.Value * len(op.carried))()
        self._kept: list[object] = [given]
        for value, parameter, argument in zip(self.values, op.carried, given, strict=True):
            self._set(value, parameter, argument)

    def _set(self, value: _abi.Value, parameter: Parameter, given: Any) -> None:
        if given is None:
            value.kind = Kind.NONE
        elif isinstance(given, View):
            set_tensor(value, given)
            value.tensor.dtype = self._known(parameter, given.dtype)
        elif parameter.kind == "dtype":
            value.kind, value.integer = Kind.DTYPE, self._known(parameter, dtype_code(given))
        elif parameter.several and isinstance(given, list | tuple):
            items = (_abi.Value * len(given))()
            for item, tensor in zip(items, given, strict=True):
                self._set(item, parameter, tensor)
            self._set_list(value, Kind.LIST, items, len(given))
        else:  # tolist is for NumPy's scalars and arrays
            self._set_plain(value, parameter, given.tolist() if hasattr(given, "tolist") else given)

    def _known(self, parameter: Parameter, code: int) -> int:
        """A library is never given the number of a type that is newer than it is."""
        if code < self.op.library.type_count:
            return code
        if parameter.dtypes:  # the library will say which it takes
            return _abi.FOREIGN
        name = _abi.SHORT_DTYPES[code]
        raise Refused(
            f"{self.op.name}: its library was built before opwright had {name}; rebuild it"
        )

    def _set_plain(self, value: _abi.Value, parameter: Parameter, given: Any) -> None:
        declared = parameter.kind
        if isinstance(given, bool):
            value.kind, value.integer = Kind.FLAG, given
        elif isinstance(given, int) and declared != "float":
            value.kind, value.integer = Kind.INT, self._checked(parameter, given)
        elif isinstance(given, numbers.Real):
            value.kind, value.real = Kind.FLOAT, float(given)
        elif isinstance(given, str):
            text = given.encode()
            self._set_list(value, Kind.STRING, ctypes.create_string_buffer(text), len(text))
        elif not isinstance(given, Sequence) or not all(isinstance(v, numbers.Real) for v in given):
            raise self._refusal(parameter, f"must be {declared}, but got {given!r:.100}")
        elif declared != "float[]" and all(isinstance(v, numbers.Integral) for v in given):
            items = _abi.sizes([self._checked(parameter, int(v)) for v in given])
            self._set_list(value, Kind.INTS, items, len(given))
        else:
            self._set_list(value, Kind.FLOATS, (ctypes.c_double * len(given))(*given), len(given))

    def _set_list(
        self, value: _abi.Value, kind: Kind, items: "ctypes.Array[Any]", count: int
    ) -> None:
        self._kept.append(items)
        value.kind = kind
        value.list = _abi.List(ctypes.addressof(items), count)

    def _checked(self, parameter: Parameter, number: int) -> int:
        if not -(2**63) <= number < 2**63:
            raise self._refusal(parameter, f"holds {number}, which does not fit in 64 bits")
        return number

    def _refusal(self, parameter: Parameter, reason: str) -> Refused:
        return Refused(f"{self.op.name}: attribute {parameter.name} {reason}")


def set_tensor(value: _abi.Value, view: View) -> None:
    steps = None if view.strides is None else _abi.sizes(view.strides)
    value.kind = Kind.TENSOR
    value.tensor = _abi.Tensor(
        view.data,
        _abi.sizes(view.shape),
        steps,
        len(view.shape) if view.ranked else _abi.UNKNOWN_RANK,
        view.dtype,
    )
