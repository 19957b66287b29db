"""What libraries of every format take, as src/hosts/python/exports.h declares it."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NoReturn

from opwright._errors import Error, Refused

FORMAT = 2
UNKNOWN_RANK = -1
UNKNOWN = -(2**63)
MAX_SYMBOLS = 2**20

FOREIGN = 15  # any type that kernels cannot take. Those after it are unknown to format 1.

# As src/base/dtypes.h: the library's number, the name in ops.yaml, the name that NumPy and PyTorch
# share, ONNX's number, and the type to compute in.
_TYPES = (
    (0, "f16", "float16", 10, "f32"),
    (1, "bf16", "bfloat16", 16, "f32"),
    (2, "f32", "float32", 1, "f32"),
    (3, "f64", "float64", 11, "f64"),
    (4, "i8", "int8", 3, "i64"),
    (5, "i16", "int16", 5, "i64"),
    (6, "i32", "int32", 6, "i64"),
    (7, "i64", "int64", 7, "i64"),
    (8, "u8", "uint8", 2, "i64"),
    (9, "u16", "uint16", 4, "i64"),
    (10, "u32", "uint32", 12, "i64"),
    (11, "u64", "uint64", 13, "u64"),
    (12, "bool", "bool", 9, "i64"),
    (13, "c64", "complex64", 14, "c64"),
    (14, "c128", "complex128", 15, "c128"),
    (16, "f8e4m3", "float8_e4m3fn", 17, "f32"),
    (17, "f8e5m2", "float8_e5m2", 19, "f32"),
)
CODES = {name: code for code, *names, _, _ in _TYPES for name in names}
SHORT_DTYPES = {code: short for code, short, _, _, _ in _TYPES}
DTYPES = {code: name for code, _, name, _, _ in _TYPES}
ONNX_DTYPES = {code: onnx for code, _, _, onnx, _ in _TYPES}
ACC_DTYPES = {code: CODES[acc] for code, _, _, _, acc in _TYPES}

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


class Axis(ctypes.Structure):
    _fields_ = (
        ("width", ctypes.c_int32),
        ("is_run", ctypes.c_bool),
        ("is_batch", ctypes.c_bool),
        ("after", ctypes.c_int32 * 64),
    )


MAX_AXES = 64
LACKS_AXIS, ABSENT = -1, -2

Receive = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_int, ctypes.POINTER(Tensor), ctypes.c_bool, ctypes.c_char
)


class Pool(ctypes.Structure):
    """An opw_pool for opwright_parallel_for."""

    _fields_ = (("threads", ctypes.c_ssize_t), ("parallel_for", ctypes.c_void_p))


def fail(status: int, message: bytes) -> NoReturn:
    raise {1: Refused, 3: MemoryError}.get(status, Error)(message.decode(errors="replace"))


class Failure(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char * 1024),)

    def check(self, status: int) -> None:
        """Raises the exception for a status that is not OPW_OK."""
        if status:
            fail(status, self.message)


def sizes(values: Sequence[int]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(values))(*values)


def call(function: Any, *arguments: Any) -> None:
    """Calls a function whose last parameter is the error buffer."""
    failure = Failure()
    failure.check(function(*arguments, ctypes.byref(failure)))
