"""Python values as a call's arguments. Whether they fit the operator is for the library to say."""

import ctypes
import numbers
from collections.abc import Sequence
from typing import Any

from opwright import _abi
from opwright._abi import Kind
from opwright._errors import Refused
from opwright._library import Operator


class Arguments:
    """The inputs and then the attributes. It owns the memory that they point to."""

    def __init__(self, op: Operator) -> None:
        self.op = op
        self.values = (_abi.Value * len(op.parameters))()
        self._kept: list[object] = []

    def set_tensor(
        self,
        index: int,
        dtype: int,
        shape: Sequence[int],
        data: int = 0,
        strides: Sequence[int] | None = None,
    ) -> None:
        steps = None if strides is None else _abi.sizes(strides)
        self.values[index].kind = Kind.TENSOR
        self.values[index].tensor = _abi.Tensor(data, _abi.sizes(shape), steps, len(shape), dtype)

    def set_attr(self, index: int, given: Any) -> None:
        value = self.values[index]
        declared = self.op.parameters[index].kind
        if hasattr(given, "tolist"):  # NumPy's scalars and arrays
            given = given.tolist()
        if given is None:
            value.kind = Kind.NONE
        elif isinstance(given, bool):
            value.kind, value.integer = Kind.FLAG, given
        elif isinstance(given, int) and declared != "float":
            value.kind, value.integer = Kind.INT, self._checked(index, given)
        elif isinstance(given, numbers.Real):
            value.kind, value.real = Kind.FLOAT, float(given)
        elif isinstance(given, str):
            text = given.encode()
            self._set_list(index, Kind.STRING, ctypes.create_string_buffer(text), len(text))
        elif not isinstance(given, Sequence) or not all(isinstance(v, numbers.Real) for v in given):
            raise self._refusal(index, f"must be {declared}, but got {given!r:.100}")
        elif declared != "float[]" and all(isinstance(v, numbers.Integral) for v in given):
            items = _abi.sizes([self._checked(index, int(v)) for v in given])
            self._set_list(index, Kind.INTS, items, len(given))
        else:
            self._set_list(index, Kind.FLOATS, (ctypes.c_double * len(given))(*given), len(given))

    def _set_list(self, index: int, kind: Kind, items: "ctypes.Array[Any]", count: int) -> None:
        self._kept.append(items)
        self.values[index].kind = kind
        self.values[index].list = _abi.List(ctypes.addressof(items), count)

    def _checked(self, index: int, number: int) -> int:
        if not -(2**63) <= number < 2**63:
            raise self._refusal(index, f"holds {number}, which does not fit in 64 bits")
        return number

    def _refusal(self, index: int, reason: str) -> Refused:
        return Refused(f"{self.op.name}: attribute {self.op.parameters[index].name} {reason}")
