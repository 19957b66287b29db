"""Library format 1, as src/hosts/python/exports.h declares it."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from opwright._errors import Error, Refused

FORMAT = 2
UNKNOWN_RANK = -1
UNKNOWN = -(2**63)
MAX_SYMBOLS = 2**20

# In the library's order, under the names that NumPy and PyTorch share.
DTYPES = (
    *("float16", "bfloat16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("bool", "complex64", "complex128"),
)
SHORT_DTYPES = (
    *("f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"),
    *("bool", "c64", "c128"),
)
ONNX_DTYPES = (10, 16, 1, 11, 3, 5, 6, 7, 2, 4, 12, 13, 9, 14, 15)
FOREIGN = len(DTYPES)

Sizes = ctypes.POINTER(ctypes.c_int64)


class Kind(IntEnum):
    NONE = 0
    TENSOR = 1
    INT = 2
    FLOAT = 3
    FLAG = 4
    STRING = 5
    INTS = 6
    FLOATS = 7
    LIST = 8
    DTYPE = 9


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", Sizes),
        ("strides", Sizes),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("device", ctypes.c_int32 * 2),
        ("owner", ctypes.c_void_p),
    )


class List(ctypes.Structure):
    _fields_ = (("items", ctypes.c_void_p), ("count", ctypes.c_int64))


class Payload(ctypes.Union):
    _fields_ = (
        ("tensor", Tensor),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
        ("list", List),
    )


class Value(ctypes.Structure):
    _anonymous_ = ("payload",)
    _fields_ = (("kind", ctypes.c_int32), ("payload", Payload))


class Term(ctypes.Structure):
    _fields_ = (("op", ctypes.c_int64), ("left", ctypes.c_int64), ("right", ctypes.c_int64))


class Trace(ctypes.Structure):
    _fields_ = (
        ("terms", ctypes.POINTER(Term)),
        ("room", ctypes.c_int64),
        ("count", ctypes.c_int64),
        ("given", ctypes.c_int64),
    )


Receive = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_int, ctypes.POINTER(Tensor), ctypes.c_bool, ctypes.c_char
)


class Failure(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char * 1024),)

    def check(self, status: int) -> None:
        """Raises the exception for a status that is not OPW_OK."""
        if status:
            exception = {1: Refused, 3: MemoryError}.get(status, Error)
            raise exception(self.message.decode(errors="replace"))


def sizes(values: Sequence[int]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(values))(*values)


def call(function: Any, *arguments: Any) -> None:
    """Calls a function whose last parameter is the error buffer."""
    failure = Failure()
    failure.check(function(*arguments, ctypes.byref(failure)))
