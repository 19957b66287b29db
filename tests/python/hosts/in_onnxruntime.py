import ctypes
import re

import numpy as np
import onnx
import onnxruntime as ort
import pytest

from hosts.common import ADDED, flat
from hosts.nodes import OnnxHost

VERSION = tuple(map(int, ort.__version__.split(".")[:2]))
# 1.17 guesses the type of an output that is not fixed, so a model for it must declare them.
GUESSES_TYPES = VERSION == (1, 17)
TYPES = {"f32": 1, "u8": 2, "i32": 6, "i64": 7, "bool": 9, "f64": 11, "f8e4m3": 17, "f8e5m2": 19}
WRONG_GUESS = re.compile(r"output (\d+), for \w+, is (\w+) in this call")


def session(model, library, threads=2, provider="CPUExecutionProvider"):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    for path in flat(library):
        options.register_custom_ops_library(str(path))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=[provider])


class Host(OnnxHost):
    def session(self, model):
        return session(model, self.library)

    def run(self, model, feeds):
        for _ in model.graph.output if GUESSES_TYPES else ():
            try:
                return self.run_as_declared(model, feeds)
            except Exception as error:
                if not (found := WRONG_GUESS.search(str(error))):
                    raise
                model.graph.output[int(found[1])].type.tensor_type.elem_type = TYPES[found[2]]
        return self.run_as_declared(model, feeds)

    def run_as_declared(self, model, feeds):
        values = {key: self.take(array) for key, array in feeds.items()}
        try:
            served = self.session(model)
        except Exception as error:  # it drops what a shape function says, so have the kernel say it
            if "type inference failed" not in str(error):
                raise
            given = [port.type.tensor_type.elem_type for port in model.graph.input]
            first = given[0] if GUESSES_TYPES and given else TYPES["f32"]
            for port in model.graph.output:
                port.type.tensor_type.elem_type = port.type.tensor_type.elem_type or first
            served = self.session(model)
        return list(map(self.give, served.run_with_ort_values(None, values)))

    @staticmethod
    def take(array):
        if array.dtype.name not in ADDED:
            return ort.OrtValue.ortvalue_from_numpy(array)
        if not hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
            pytest.skip(f"this release's Python API cannot make a tensor of {array.dtype}")
        code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(
            array.view(f"u{array.itemsize}"), code
        )

    @staticmethod
    def give(value):
        added = {f"tensor({name.replace('_', '')})": dtype for name, dtype in ADDED.items()}
        if (dtype := added.get(value.data_type())) is None:
            return value.numpy().copy()
        size = dtype.itemsize * int(np.prod(value.shape()))
        return np.frombuffer(ctypes.string_at(value.data_ptr(), size), dtype).reshape(value.shape())
