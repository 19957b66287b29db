import functools
import json

import ml_dtypes
import numpy as np
from support import COMMAND, ROOT, run

BF16 = np.dtype(ml_dtypes.bfloat16)
E4M3, E5M2 = np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)
# What NumPy itself lacks, by the name that the frameworks share.
ADDED = {dtype.name: dtype for dtype in (BF16, E4M3, E5M2)}


@functools.cache
def describe(library):
    command = COMMAND or ROOT / ".venv/bin/opwright"
    return json.loads(run(command, "show", "--json", library).stdout)


def signature(library, name):
    return next(op for op in describe(library)["ops"] if op["name"] == name)


def flat(value):
    if isinstance(value, list | tuple):
        return [item for part in value for item in flat(part)]
    return [value]


class PythonHost:
    """`_results` is only for hosts with nodes."""

    in_place = True

    def __init__(self, library):
        self.library = library
        self.ops = self.load(library)

    def load(self, library):
        return self.module.load(library)

    def carry(self, value):
        if isinstance(value, list):
            return [self.carry(item) for item in value]
        return self.take(value) if isinstance(value, np.ndarray | np.generic) else value

    def run(self, name, inputs, attrs):
        return flat(getattr(self.ops, name)(*inputs, **attrs))

    def __call__(self, name, /, *inputs, _results=None, **attrs):
        given = self.carry(list(inputs))
        attrs = {k: self.take(v) if isinstance(v, np.ndarray) else v for k, v in attrs.items()}
        results = self.run(name, given, attrs)
        declared = signature(self.library, name)["inputs"] if self.in_place else []
        results += flat([v for v, entry in zip(given, declared, strict=False) if entry["mut"]])
        return [self.give(result) for result in results if result is not None]
