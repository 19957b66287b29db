import ctypes

import numpy as np
import onnx
import onnxruntime as ort
import pytest

from hosts.common import BF16, flat
from hosts.nodes import OnnxHost


def session(model, library, threads=2):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    for path in flat(library):
        options.register_custom_ops_library(str(path))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


class Host(OnnxHost):
    def run(self, model, feeds):
        values = {key: self.take(array) for key, array in feeds.items()}
        try:
            served = session(model, self.library)
        except Exception as error:  # it drops what a shape function says, so have the kernel say it
            if "type inference failed" not in str(error):
                raise
            for port in model.graph.output:
                port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
            served = session(model, self.library)
        return list(map(self.give, served.run_with_ort_values(None, values)))

    @staticmethod
    def take(array):
        if array.dtype != BF16:
            return ort.OrtValue.ortvalue_from_numpy(array)
        if not hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
            pytest.skip("this release's Python API cannot make a bf16 tensor")
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, onnx.TensorProto.BFLOAT16)

    @staticmethod
    def give(value):
        if value.data_type() != "tensor(bfloat16)":
            return value.numpy().copy()
        size = 2 * int(np.prod(value.shape()))
        return np.frombuffer(ctypes.string_at(value.data_ptr(), size), BF16).reshape(value.shape())
