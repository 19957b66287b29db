"""Every host behind one call: NumPy arrays in; the outputs, then the `mut` inputs, out."""

import ctypes
import functools
import json
import tempfile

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


def flat(value):
    if isinstance(value, list | tuple):
        return [item for part in value for item in flat(part)]
    return [value]


class InPlaceHost:
    def __init__(self, library):
        self.library = library
        self.ops = self.module.load(library)

    def carry(self, value):
        if isinstance(value, list):
            return [self.carry(item) for item in value]
        return self.take(value) if isinstance(value, np.ndarray | np.generic) else value

    def __call__(self, name, *inputs, _results=None, **attrs):
        given = self.carry(list(inputs))
        attrs = {k: self.take(v) if isinstance(v, np.ndarray) else v for k, v in attrs.items()}
        results = flat(getattr(self.ops, name)(*given, **attrs))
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
    for path in flat(library):
        options.register_custom_ops_library(str(path))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def model_of(nodes, inputs, outputs, domain):
    graph = helper.make_graph(nodes, "test", inputs, outputs)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def onnx_attribute(key, value):
    if isinstance(value, np.ndarray):
        value = onnx.numpy_helper.from_array(value)
    elif isinstance(value, np.dtype):
        value = helper.np_dtype_to_tensor_dtype(value)
    kind = onnx.AttributeProto.INTS if isinstance(value, list) and not value else None
    return helper.make_attribute(key, value, attr_type=kind)


class OnnxHost:
    """`_results` is the node's count of outputs, where one is variadic."""

    def __init__(self, library):
        self.library = library

    def __call__(self, name, *inputs, _results=None, **attrs):
        op, domain = signature(self.library, name), describe(self.library)["library"]
        count = _results or len(op["outputs"]) + sum(entry["mut"] for entry in op["inputs"])
        inputs = flat(inputs)
        names = ["" if array is None else f"in{i}" for i, array in enumerate(inputs)]
        node = helper.make_node(name, names, [f"out{i}" for i in range(count)], domain=domain)
        node.attribute.extend(onnx_attribute(key, value) for key, value in attrs.items())
        feeds = {key: np.array(a, order="C") for key, a in zip(names, inputs, strict=True) if key}
        types = {key: helper.np_dtype_to_tensor_dtype(array.dtype) for key, array in feeds.items()}
        declared = [helper.make_tensor_value_info(k, types[k], a.shape) for k, a in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(key) for key in node.output]
        results = self.run(model_of([node], declared, outputs, domain), feeds)
        absent = [i for i, entry in enumerate(op["outputs"]) if entry["optional"]]
        return [r for i, r in enumerate(results) if not (i in absent and r.shape == (0,))]


class Command(OnnxHost):
    """`opwright run`."""

    def run(self, model, feeds):
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, f"{folder}/model.onnx")
            for key, array in feeds.items():
                np.save(f"{folder}/{key}.npy", array)
            inputs = [f"--input={key}={key}.npy" for key in feeds]
            command("run", "model.onnx", "--lib", self.library, *inputs, "-o", "out", cwd=folder)
            results = [np.load(f"{folder}/out/{port.name}.npy") for port in model.graph.output]
        return [r.view(BF16) if r.dtype.kind == "V" else r for r in results]


class OnnxRuntime(OnnxHost):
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
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, onnx.TensorProto.BFLOAT16)

    @staticmethod
    def give(value):
        if value.data_type() != "tensor(bfloat16)":
            return value.numpy().copy()
        size = 2 * int(np.prod(value.shape()))
        return np.frombuffer(ctypes.string_at(value.data_ptr(), size), BF16).reshape(value.shape())


HOSTS = {"numpy": NumPy, "torch": PyTorch, "onnxruntime": OnnxRuntime, "run": Command}
