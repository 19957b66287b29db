"""Every host behind one call: NumPy arrays in; the outputs, then the `mut` inputs, out."""

import ctypes
import functools
import json

import ml_dtypes
import numpy as np
import onnx
import onnxruntime as ort
import torch
from onnx import helper
from support import opwright as command

import opwright.numpy
import opwright.torch

BF16 = np.dtype(ml_dtypes.bfloat16)


@functools.cache
def describe(library):
    return json.loads(command("show", "--json", library).stdout)


def signature(library, name):
    return next(op for op in describe(library)["ops"] if op["name"] == name)


def as_list(returned):
    return list(returned) if isinstance(returned, tuple) else [] if returned is None else [returned]


class InPlaceHost:
    def __init__(self, library):
        self.library = library
        self.ops = self.module.load(library)

    def __call__(self, name, *inputs, **attrs):
        given = [None if array is None else self.take(array) for array in inputs]
        results = as_list(getattr(self.ops, name)(*given, **attrs))
        declared = signature(self.library, name)["inputs"]
        results += [value for value, entry in zip(given, declared, strict=False) if entry["mut"]]
        return [self.give(result) for result in results if result is not None]


class NumPy(InPlaceHost):
    module = opwright.numpy
    take = give = staticmethod(np.array)


class PyTorch(InPlaceHost):
    module = opwright.torch

    @staticmethod
    def take(array):
        if array.dtype == BF16:
            return torch.from_numpy(np.array(array).view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(np.array(array))

    @staticmethod
    def give(tensor):
        if tensor.dtype == torch.bfloat16:
            return tensor.view(torch.int16).numpy().view(BF16)
        return tensor.numpy()


def session(model, library, threads=2):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.register_custom_ops_library(str(library))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def model_of(nodes, inputs, outputs, domain):
    graph = helper.make_graph(nodes, "test", inputs, outputs)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class OnnxRuntime:
    def __init__(self, library):
        self.library = library

    def __call__(self, name, *inputs, **attrs):
        op, domain = signature(self.library, name), describe(self.library)["library"]
        count = len(op["outputs"]) + sum(entry["mut"] for entry in op["inputs"])
        names = ["" if array is None else f"in{i}" for i, array in enumerate(inputs)]
        node = helper.make_node(name, names, [f"out{i}" for i in range(count)], domain=domain)
        for key, value in attrs.items():
            kind = onnx.AttributeProto.INTS if value == [] else None
            node.attribute.append(helper.make_attribute(key, value, attr_type=kind))
        feeds = {key: np.array(a, order="C") for key, a in zip(names, inputs, strict=True) if key}
        types = {key: helper.np_dtype_to_tensor_dtype(array.dtype) for key, array in feeds.items()}
        declared = [helper.make_tensor_value_info(k, types[k], a.shape) for k, a in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(key) for key in node.output]
        wrap = ort.OrtValue.ortvalue_from_numpy_with_onnx_type
        values = {key: wrap(array, types[key]) for key, array in feeds.items()}
        served = session(model_of([node], declared, outputs, domain), self.library)
        results = [self.give(value) for value in served.run_with_ort_values(None, values)]
        absent = [i for i, entry in enumerate(op["outputs"]) if entry["optional"]]
        return [r for i, r in enumerate(results) if not (i in absent and r.shape == (0,))]

    @staticmethod
    def give(value):
        if value.data_type() != "tensor(bfloat16)":
            return value.numpy().copy()
        size = 2 * int(np.prod(value.shape()))
        return np.frombuffer(ctypes.string_at(value.data_ptr(), size), BF16).reshape(value.shape())


HOSTS = {"numpy": NumPy, "torch": PyTorch, "onnxruntime": OnnxRuntime}
