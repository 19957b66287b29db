"""What the hosts that run ONNX nodes share."""

import numpy as np
import onnx
from onnx import helper

from hosts.common import describe, flat, signature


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


def exact_digits(attrs):
    for key, value in attrs.items():
        reals = value if isinstance(value, list) else [value]
        if any(isinstance(real, float) for real in reals):
            yield helper.make_attribute(f"opw_exact_{key}", np.array(reals, ">f8").tobytes().hex())


class OnnxHost:
    """`_results` is the node's count of outputs, where one is variadic."""

    def __init__(self, library):
        self.library = library

    def __call__(self, name, /, *inputs, _results=None, **attrs):
        op, domain = signature(self.library, name), describe(self.library)["library"]
        counts = [len(flat(value)) for value in inputs]
        counts += [0] * (len(op["inputs"]) - len(counts))
        given = zip([*inputs, *[None] * len(counts)], op["inputs"], strict=False)
        written = flat([value for value, entry in given if entry["mut"]])
        count = _results or len(op["outputs"]) + len(written)
        if op.get("needs_counts"):
            attrs["opw_counts"] = counts
        inputs = flat(inputs)
        names = ["" if array is None else f"in{i}" for i, array in enumerate(inputs)]
        node = helper.make_node(name, names, [f"out{i}" for i in range(count)], domain=domain)
        node.attribute.extend(onnx_attribute(key, value) for key, value in attrs.items())
        node.attribute.extend(exact_digits(attrs))
        feeds = {key: np.array(a, order="C") for key, a in zip(names, inputs, strict=True) if key}
        types = {key: helper.np_dtype_to_tensor_dtype(array.dtype) for key, array in feeds.items()}
        declared = [helper.make_tensor_value_info(k, types[k], a.shape) for k, a in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(key) for key in node.output]
        for port, array in zip(outputs[::-1], written[::-1], strict=False):
            if array is not None and not array.ndim:  # no type is inferred for a scalar
                port.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        results = self.run(model_of([node], declared, outputs, domain), feeds)
        absent = [i for i, entry in enumerate(op["outputs"]) if entry["optional"]]
        return [r for i, r in enumerate(results) if not (i in absent and r.shape == (0,))]
