"""Builds the C++ that `gen` writes for Ascend with a stand-in for its API, and calls it."""

import ctypes
import json

import ml_dtypes
import numpy as np
from support import ROOT, run
from support import opwright as command

VENDOR = ROOT / "tests/vendors/ascend"
CXX = ["c++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-isystem", VENDOR / "include"]
AICPU = ["-c", "aicpu"]
ASCEND_C = ["-c", "ai_core-ascend910b1", "-lan", "cpp"]
NUMBERS = {
    np.dtype(name): number
    for names, numbers in [
        (["f4", "f2", "f8", "c8", "c16", "?"], [0, 1, 11, 16, 17, 12]),
        (["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"], [2, 6, 3, 9, 4, 7, 8, 10]),
        ([ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn], [27, 35, 36]),
    ]
    for name, number in zip(names, numbers, strict=True)
}
TYPES = {number: dtype for dtype, number in NUMBERS.items()}
UNDEFINED = 28


def generate(source, out, framework, unit):
    command("gen", "-i", source, "-f", framework, *unit, "-out", out)
    return out


def one_file(path, sources):
    """The headers take most of the compiler's time, so they are read once."""
    lines = []
    for source in sources:  # an operator's rules are in several of its files
        rules = source.stem.removesuffix("_kernels") + "_rules"
        lines += f"#define {rules} {source.stem}_own", f'#include "{source}"', f"#undef {rules}"
    path.write_text("\n".join(lines) + "\n")
    return path


def sources_of(project, *patterns):
    return sorted(path for pattern in patterns for path in project.glob(pattern))


def compile_driver(folder, sources, c_sources, library, more=()):
    units = [one_file(folder / f"unit{i}.cc", unit) for i, unit in enumerate(sources)]
    if c_sources:
        run("cc", "-std=gnu11", "-fPIC", "-c", *c_sources, cwd=folder)
    # Each library keeps its own registry.
    flags = ["-shared", "-fPIC", "-fno-gnu-unique", "-Wl,-Bsymbolic,-z,defs"]
    run(*CXX, *flags, *more, *units, *folder.glob("*.o"), "-o", library)
    return library


class Driver:
    def __init__(self, library):
        self.library = ctypes.CDLL(str(library))

    def __call__(self, job, name, inputs, outputs, attrs):
        """An operand is None, a tensor or a list; a tensor is an array or (type, dims)."""
        self.library.begin_node()
        for side, operands in enumerate([inputs, outputs]):
            for operand in operands:
                self.library.add_operand(side)
                for tensor in flat([operand]):
                    self.add_tensor(side, tensor)
        for key, value in attrs.items():
            self.add_attribute(key, value)
        function = getattr(self.library, job)
        function.restype = ctypes.c_char_p
        return json.loads(function(name.encode()))

    def add_tensor(self, side, tensor):
        if isinstance(tensor, tuple):
            number, dims, data, size = *tensor, None, 0
        else:
            number, dims, size = NUMBERS[tensor.dtype], tensor.shape, tensor.nbytes
            data = tensor.ctypes.data if size else None
        array = (ctypes.c_int64 * len(dims))(*dims)
        data, size = ctypes.c_void_p(data), ctypes.c_uint64(size)
        self.library.add_tensor(side, number, len(dims), array, data, size)

    def add_attribute(self, key, value):
        if isinstance(value, str):
            kind, numbers = "s", []
        elif isinstance(value, np.dtype):
            kind, numbers = "t", [NUMBERS[value]]
        elif isinstance(value, range):  # as many names
            kind, numbers = "S", value
        elif isinstance(value, list):
            kind, numbers = "F" if value and isinstance(value[0], float) else "I", value
        elif isinstance(value, np.ndarray):  # floats, even if there are none
            kind, numbers = "F", value
        else:
            kind, numbers = type(value).__name__[0], [value]
        array = ((ctypes.c_double if kind in "fF" else ctypes.c_int64) * len(numbers))(*numbers)
        self.library.add_attribute(key.encode(), ord(kind), str(value).encode(), len(array), array)


def flat(operands):
    return [t for o in operands if o is not None for t in (o if isinstance(o, list) else [o])]
